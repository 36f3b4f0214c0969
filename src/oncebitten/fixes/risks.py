"""Fixes that work by going around a guard or by destroying data. They are never advised unasked."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import takewhile

from oncebitten.core.programs import base_name, launched, names, program
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import Part, Stage, split
from oncebitten.fixes.prose_risks import (
    DESTROYS,
    DOWNLOADS,
    SKIPS_GUARD,
    SKIPS_TLS,
    SUPERUSER,
    commands_in,
    risk_in_words,
)

_FLAGS = {
    SKIPS_GUARD: names(
        "--admin, --allow-root, --allow-unauthenticated, --break-system-packages, --force,"
        "--force-with-lease, --ignore-engines, --ignore-platform-reqs, --no-gpg-sign, --no-sandbox,"
        "--no-verify, --nogpgcheck, --privileged, --skip-checks, --unsafe-perm, -auto-approve,"
        "--auto-approve, -dskiptests, -dmaven.test.skip, --exit-zero, --passwithnotests, -lock"
    ),
    SKIPS_TLS: names(
        "--insecure, --insecure-skip-tls-verify, --no-check-certificate, --no-verify-ssl,"
        "--trusted-host, --no-strict-ssl, --skip-ssl, --disable-tls, -skipcertificatecheck"
    ),
    DESTROYS: names(
        "--hard, --delete, -delete, --accept-data-loss, --purge, --volumes, --overwrite, --clobber,"
        "--force-recreate, --force-reset, --renew-anon-volumes, --discard-changes, --theirs, --ours"
    ),
}
#: Short flags that mean the same for one program.
_SHORT_FLAGS = {
    "curl": ("k", SKIPS_TLS),
    "fuser": ("k", DESTROYS),
    "git add": ("f", SKIPS_GUARD),
    "git branch": ("Df", DESTROYS),
    "git checkout": ("fB", DESTROYS),
    "git commit": ("n", SKIPS_GUARD),
    "git push": ("fd", DESTROYS),
    "git tag": ("fd", DESTROYS),
    "git worktree remove": ("f", DESTROYS),
    "docker compose down": ("v", DESTROYS),
}
#: Lower-case text of settings and variables.
_SETTINGS = {
    SKIPS_GUARD: (
        "core.hookspath",
        "husky=",
        "skip=",
        "lefthook=",
        "gpgsign",
        "--dangerously",
        "executionpolicy",
    ),
    SKIPS_TLS: (
        "sslverify",
        "ssl_no_verify",
        "strict-ssl",
        "tls_reject_unauthorized",
        "httpsverify",
        "stricthostkeychecking",
        "sslmode=disable",
        "goinsecure",
        "gosumdb",
        "verify=false",
        "safe.directory",
    ),
    DESTROYS: (
        "drop table",
        "drop database",
        "drop schema",
        "truncate ",
        "delete from",
        "flushall",
    ),
}
_DESTRUCTIVE = names(
    "dd, dropdb, kill, kill-port, killall, mkfs, pkill, shred, stop-process, taskkill, truncate,"
    "git clean, git filter-branch, git restore"
)
_REMOVERS = names("del, rd, remove-item, rimraf, rm, rmdir, unlink")
_DOWNLOADERS = names("curl, invoke-restmethod, invoke-webrequest, irm, iwr, wget")
_DESTRUCTIVE_VERBS = names(
    "clear, delete, destroy, drop, erase, flush, flushdb, fresh, nuke, prune, purge, recreate,"
    "remove, reset, rm, rmi, rollback, truncate, wipe"
)
_REMOVING_VERBS = _DESTRUCTIVE_VERBS - {"rm"} | names(
    "baseline, cancel, clean, cleanup, del, deregister, discard, down, evict, fake, flushall, kill,"
    "reinit, revert, revoke, stamp, teardown, terminate, undo, uninstall, unlock, unpublish"
)
_BUILD_TOOLS = names(
    "bazel, bun, bundle, cabal, cargo, cmake, dart, dotnet, flutter, gem, go, gradle, gradlew,"
    "make, mix, mvn, mvnw, ninja, npm, pip, pip3, pnpm, poetry, sbt, stack, swift, tsc, uv,"
    "xcodebuild, yarn"
)
_PIECES = re.compile(r"[-:_.=]")
#: They put a file in the place of their last operand.
_OVERWRITERS = names("copy-item, cp, install, ln, move-item, mv, rsync, scp, set-content, tee")
_INTERPRETERS = names(
    "bash, eval, iex, invoke-expression, node, perl, python, python3, ruby, sh, source, zsh"
)
_REBUILDABLE = names(
    ".cache, .gradle, .mypy_cache, .next, .nuxt, .parcel-cache, .pytest_cache, .ruff_cache, .tox,"
    ".turbo, .venv, __pycache__, build, coverage, dist, node_modules, obj, out, target, temp, tmp,"
    "venv"
)


def risk_of(remedy: Remedy) -> str | None:
    """Why a remedy must be approved by a person before it is advised, if it must."""
    if remedy.kind in ("step", "replace") and any(map(_removes, remedy.new)):
        return _risk_of(remedy.commands, is_prose=False) or DESTROYS
    # An agent's note is its own first command, as a report's solution is.
    return _risk_of(remedy.commands, remedy.reported or remedy.commands[:1] == (remedy.advice,))


@lru_cache(maxsize=4096)
def _removes(command: str) -> bool:
    """Whether any word of a command, whatever its program, says that something goes."""
    words = command.lower().split()
    if len(words) < 2 or base_name(words[0]) in _REMOVERS | _OVERWRITERS:
        return False  # those are judged by their operands
    verbs = {verb for word in words[1:] if "/" not in word for verb in _PIECES.split(word)}
    if not _BUILD_TOOLS.isdisjoint(map(base_name, words[:3])):
        verbs -= {"clean", "uninstall"}  # of what they can build or install again
    return bool(verbs & _REMOVING_VERBS)


@lru_cache(maxsize=1 << 13)
def _risk_of(commands: tuple[str, ...], is_prose: bool) -> str | None:
    if not (is_prose and commands):
        return risk_of_commands(commands)
    stretches = dict.fromkeys((*commands, *commands_in(commands[0])))
    return risk_of_commands(tuple(stretches)) or risk_in_words(commands[0])


def risk_of_commands(commands: tuple[str, ...]) -> str | None:
    for command in commands:
        text = command.lower()
        for risk, settings in _SETTINGS.items():
            if any(setting in text for setting in settings):
                return risk
        if found := _risk_of_parts(split(command)):
            return found
    return None


def _risk_of_parts(parts: list[Part], depth: int = 0) -> str | None:
    for part in parts:
        stages = part.leaves(substituted=True)
        tools = set(map(_tool, stages))
        if tools & _DOWNLOADERS and tools & _INTERPRETERS:
            return DOWNLOADS
        for stage in stages:
            words = launched(stage)
            if _tool(stage) in ("bash", "sh", "zsh", "eval") and depth < 3:
                scripts = [inner for word in words[1:] for inner in split(word)]
                if risk := _risk_of_parts(scripts, depth + 1):
                    return risk
            if words and (risk := _risk_of_stage(stage, words)):
                return risk
    return None


def _tool(stage: Stage) -> str:
    """`program` takes any first word for a subcommand, as the `node` of `killall node`."""
    name = program(stage).partition(" ")[0]
    return "mkfs" if name.startswith("mkfs.") else name


def _risk_of_stage(stage: Stage, words: list[str]) -> str | None:
    name, operands = program(stage), [word for word in words[1:] if not word.startswith("-")]
    leading = stage.words[: max(2, len(stage.words) - len(words) + 1)]
    if any(base_name(word) in ("sudo", "doas", "su") for word in leading):
        return SUPERUSER
    if _tool(stage) in _REMOVERS:
        return None if operands and all(map(_is_rebuildable, operands)) else DESTROYS
    flags = {word.partition("=")[0].lower() for word in words}
    if _tool(stage) in _OVERWRITERS and _overwrites(_tool(stage), words, operands):
        return DESTROYS
    if name == "git push" and flags & {"--force", "--force-with-lease"}:
        return DESTROYS
    for risk, risky in _FLAGS.items():
        if flags & risky:
            return risk
    letters, risk = _SHORT_FLAGS.get(name, ("", ""))
    clusters = "".join(word for word in words if word[:1] == "-" and word[1:].isalpha())
    if any(letter in clusters for letter in letters):
        return risk
    if name == "chmod" and any(word.endswith(("777", "666", "a+w", "o+w")) for word in operands):
        return SKIPS_TLS
    is_file = any(
        "." in word.rpartition("/")[2][1:-1].strip("0123456789.") for word in operands[1:]
    )
    discards = name == "git checkout" and ("--" in words or "." in words or is_file)
    overwrites = name == "git push" and any(word[:1] in "+:" for word in operands)
    # Prose is read as a command too, and its "the delete route" is no verb.
    early = takewhile(lambda word: word not in ("an", "the"), operands[:3])
    verbs = {verb for word in early for verb in word.lower().split(":")}
    if discards or overwrites or {name, _tool(stage)} & _DESTRUCTIVE or verbs & _DESTRUCTIVE_VERBS:
        return DESTROYS
    return None


def _overwrites(tool: str, words: list[str], operands: list[str]) -> bool:
    letters = "".join(word for word in words if word[:1] == "-" and word[1:].isalpha())
    if tool == "ln":
        return "f" in letters and not _is_rebuildable(operands[-1] if operands else "")
    # Prose is read as a command too, and its "install the package" names no file.
    has_files = any("." in word or "/" in word for word in operands[-1:])
    is_kept = "--no-clobber" in words or (tool in ("cp", "mv") and "n" in letters)
    if is_kept or not has_files or (tool == "install" and "m" not in letters):
        return False
    return not (_is_rebuildable(operands[-1]) or operands[-1].startswith("/tmp/"))


def _is_rebuildable(path: str) -> bool:
    if path[:1] in "/~%" or path[1:2] == ":" or "$" in path or ".." in path:
        return False
    return bool(_REBUILDABLE & set(path.split("/"))) or path.endswith((".pyc", ".tsbuildinfo"))
