"""Which program a command runs, and what sort of program that is."""

from __future__ import annotations

from oncebitten.core.cache import cached

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol, TypeVar

    from oncebitten.core.shell import Part, Stage

    class _HasStage(Protocol):
        @property
        def known(self) -> dict[str, Any]: ...

    Asked = TypeVar("Asked", bound=_HasStage)
    Answer = TypeVar("Answer")


def names(text: str) -> frozenset[str]:
    """A set of program names from a list with commas."""
    return frozenset(name.strip() for name in text.split(","))


_LAUNCHERS = names(
    "builtin, bunx, command, env, exec, gtimeout, nice, nohup, npx, stdbuf, sudo, time, timeout,"
    "uvx, xargs, bun x, bundle exec, npm exec, pdm run, pipenv run, pipx run, pnpm dlx, pnpm exec,"
    "poetry run, python -m, python3 -m, uv run, yarn dlx"
)
_LAUNCHER_NAMES = _LAUNCHERS.union(name.partition(" ")[0] for name in _LAUNCHERS)
#: Options that take a value and may stand before a subcommand or a launched program.
_VALUE_OPTIONS = names(
    "-C, -I, -R, -c, -h, -n, -u, --context, --cwd, --directory, --extra, --filter, --git-dir,"
    "--group, --host, --namespace, --prefix, --profile, --project, --python, --region, --repo,"
    "--with, --work-tree, --workspace"
)
_TWO_LEVELS = names("aws, az, gcloud, gh, glab")
_SCRIPT_RUNNERS = names("bun, npm, pnpm, yarn")
_GROUP_WORDS = names("compose, mod, pip, run, stash, tool, workspace, worktree")

#: They print what is in files, logs or listings, so error text in their output is not their own.
_VIEWERS = names(
    "awk, base64, basename, bat, cat, cmp, column, comm, cut, date, df, diff, dirname, dmesg, du,"
    "echo, egrep, env, fd, fgrep, file, find, grep, head, hexdump, history, journalctl, jq, less,"
    "ls, lsof, man, more, nl, od, paste, pgrep, printenv, printf, ps, pwd, readlink, realpath, rg,"
    "sed, sort, stat, strings, tac, tail, tee, tr, tree, type, uniq, wc, which, whoami, xxd, yq,"
    "zcat, zgrep, command -v, compare-object, format-list, format-table, get-childitem,"
    "get-command, get-content, get-item, get-location, measure-object, resolve-path,"
    "select-object, select-string, sort-object, test-path, where-object, write-host, write-output,"
    "git blame, git cat-file, git diff, git grep, git log, git ls-files, git ls-tree, git reflog,"
    "git rev-parse, git show, git status, git stash list, git stash show, git worktree list,"
    "go doc, tmux"
)
#: Subcommands with which any tool shows text that it did not write.
_VIEWING_VERBS = names(
    "capture, cat, cat-file, checks, describe, diff, help, info, inspect, list, log, logs, ls, ps,"
    "show, status, view"
)
#: They arrange the shell, and do none of the work.
_GLUE = names(
    ":, [, [[, ., cd, declare, exit, export, false, local, popd, pushd, read, set, sleep, source,"
    "test, trap, true, unset, wait, foreach, pop-location, push-location, set-location,"
    "start-sleep, throw"
)
_FILE_TOOLS = names("chmod, chown, cp, kill, ln, mkdir, mktemp, mv, pkill, rm, rmdir, touch")
_INTERPRETERS = names(
    "bash, cc, clang, curl, gcc, java, node, perl, php, pytest, python, python3, ruby, sh, tar, zsh"
)


def once_per_stage(question: Callable[[Asked], Answer]) -> Callable[[Asked], Answer]:
    """Keep on a stage an answer that depends on it alone. Callers share it: none may change it."""
    name = f"{question.__module__}.{question.__name__}"

    def answer(asked: Asked) -> Answer:
        found: Answer | None = asked.known.get(name)
        if found is None:
            found = asked.known[name] = question(asked)
        return found

    return answer


@once_per_stage
def launched(stage: Stage) -> list[str]:
    """The words of a command without `sudo`, `timeout 60`, `uv run` and the like."""
    words, start = stage.words, 0
    while start + 1 < len(words) and words[start : start + 2] != ["command", "-v"]:
        if (name := base_name(words[start])) not in _LAUNCHER_NAMES:
            break
        skip = 2 if f"{name} {words[start + 1]}" in _LAUNCHERS else int(name in _LAUNCHERS)
        at = _past_options(words, start + skip) if skip else len(words)
        is_timed = name.endswith("timeout")
        while at < len(words) and ("=" in words[at] or (is_timed and words[at][:1].isdigit())):
            at += 1
        if at >= len(words):
            break
        start = at
    return words[start:]


@cached
def base_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


@once_per_stage
def program(stage: Stage) -> str:
    """The program with its subcommand, as in "go test" or "gh pr view"."""
    words = launched(stage)
    if not words:
        return ""
    if words[:2] == ["command", "-v"]:
        return "command -v"
    found = [base_name(words[0])]
    if found[0] in _VIEWERS or is_plumbing(found[0]) or found[0] in _INTERPRETERS:
        return found[0]
    if "." in found[0]:  # a script
        return found[0]
    rest = _without_leading_options(words[1:])
    while rest and len(found) < 3 and _is_subcommand(rest[0]):
        found.append(rest[0])
        if found[0] not in _TWO_LEVELS and rest[0] not in _GROUP_WORDS:
            break
        # A script's name may follow options, as in `pnpm run --filter web test`.
        rest = _without_leading_options(rest[1:]) if found[0] in _SCRIPT_RUNNERS else rest[1:]
    return " ".join(found)


def is_plumbing(name: str) -> bool:
    """Whether it prints nothing when it works, and its own name when it does not."""
    return name in _GLUE or name in _FILE_TOOLS


@once_per_stage
def is_ours(stage: Stage) -> bool:
    return program(stage).partition(" ")[0] == "oncebitten"


@once_per_stage
def is_glue(stage: Stage) -> bool:
    return program(stage) in _GLUE or not stage.words


@once_per_stage
def writes_file(stage: Stage) -> bool:
    """Whether a command that otherwise only shows text is here used to change a file."""
    words = launched(stage)
    if program(stage) in ("sed", "perl"):
        return any(word.startswith(("-i", "-pi", "-0pi", "--in-place")) for word in words)
    return any(
        operator in (">", ">>") and not target.startswith("/dev/")
        for operator, target in stage.redirects
    )


def drops_errors(stage: Stage) -> bool:
    return any(op in ("2>", "&>") and target == "/dev/null" for op, target in stage.redirects)


@once_per_stage
def is_viewer(stage: Stage) -> bool:
    """Whether it only shows text."""
    name = program(stage)
    if name in _VIEWERS or " ".join(name.split()[:2]) in _VIEWERS or is_ours(stage):
        return True
    return name.partition(" ")[2].rpartition(" ")[2] in _VIEWING_VERBS


def signs_errors(stage: Stage) -> bool:
    """Whether it is a small tool, whose errors start with its name."""
    name = program(stage)
    return is_plumbing(name) or (name in _VIEWERS and name != "yq")


@once_per_stage
def does_work(stage: Stage) -> bool:
    """Whether it is neither glue nor a viewer."""
    return not is_glue(stage) and not is_viewer(stage)


def lead(part: Part) -> Stage | None:
    """The command that a part is there for: `make` in `(cd app; make) | tail`."""
    stages = part.leaves(substituted=True)
    for wanted in (does_work, is_viewer):
        for stage in stages:
            if wanted(stage):
                return stage
    return stages[0] if stages else None


def _without_leading_options(words: list[str]) -> list[str]:
    return words[_past_options(words, 0) :]


def _past_options(words: list[str], at: int) -> int:
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _VALUE_OPTIONS else 1
    return at


def _is_subcommand(word: str) -> bool:
    letters = word.replace("-", "").replace(":", "").replace("_", "")
    return word[:1].isalpha() and letters.isalnum() and word.islower() and len(word) <= 32
