"""Commands that change the machine or the checkout, and which of them bear on an error."""

from __future__ import annotations

from enum import IntEnum

from oncebitten.diagnose import signs
from oncebitten.diagnose.programs import does_work, names, writes_file
from oncebitten.learn.actions import Run
from oncebitten.learn.phrasing import code, is_plain, listing, relative, variable, variables
from oncebitten.learn.retries import asks_for_help, job
from oncebitten.model.diagnosis import Diagnosis, Problem
from oncebitten.model.remedy import Remedy
from oncebitten.text.regex import regex

_WORDS = regex(r"[a-z]{1,20}")
#: The end of a name such as mktemp makes.
_RANDOM_END = regex(r"(?<=[-_.])(?=[a-z]{0,30}[A-Z0-9])(?=[A-Z0-9]{0,30}[a-z])[A-Za-z0-9]{6,30}/?$")
_REPAIRS = names("autocorrect, black, fix, fmt, format, gofmt, goimports, isort, rustfmt")
_REPAIR_FLAGS = names("--apply, --fix, --write")
_CHECK_FLAGS = names("--check, --diff, --dry-run, --no-fix")
_INSTALLS = names("activate, bootstrap, download, install, restore, setup, sync, tidy, venv")
_INSTALLERS = names("bun add, cargo add, go get, npm ci, npm i, pnpm add, pnpm i, uv add, yarn add")
_MAKES = names("build, codegen, compile, configure, generate, migrate, rebuild, seed")
_STARTS = names("restart, start, up")
_FILE_COMMANDS = names("chmod, chown, cp, ln, mkdir, mv, rm, touch")
#: They record work or look at it, and put nothing right.
_BOOKKEEPING = names("git add, git branch, git commit, git push, git remote, git tag")
_MAX_STEPS = 3


class Bearing(IntEnum):
    NONE = 0
    #: The failing tool itself was told to do something.
    SAME_TOOL = 1
    #: It is the sort of step that clears this sort of error.
    LIKELY = 2
    #: It acts on just what the error names.
    PLAIN = 3


def is_repair(run: Run) -> bool:
    """Whether it runs a formatter, or a linter's own fixes."""
    if not does_work(run.stage) or run.tool in ("git", "gh") or _CHECK_FLAGS & set(run.flags):
        return False
    if _REPAIR_FLAGS & set(run.flags):
        return True
    verbs = _verbs(run)
    only_lists = "-w" not in run.flags and bool({"-l", "-d"} & set(run.flags))
    return bool(verbs & _REPAIRS) and "check" not in verbs and not only_lists


def edits_files(run: Run) -> bool:
    """Whether it changes files by hand, as `sed -i` or a throwaway script does."""
    if run.tool in ("python", "python3", "node", "ruby", "perl") and run.stage.heredoc:
        return "write" in run.stage.heredoc
    return writes_file(run.stage) and (run.tool == "perl" or not does_work(run.stage))


def changes_state(run: Run) -> bool:
    if run.tool in ("source", ".", "unset") or is_repair(run):
        return True
    if run.program in ("git branch", "git remote", "git tag") and not run.operands:
        return False
    return does_work(run.stage) and not asks_for_help(run) and job(run) in ("", "build")


def bearing(run: Run, failed: Run, diagnosis: Diagnosis) -> Bearing:
    """How plainly a command answers an error."""
    problem = diagnosis.problem
    assert problem
    if is_repair(run):
        repairs = {"format", "lint"} if job(run) == "lint" else {"format"}
        return Bearing.PLAIN if repairs & set(problem.tags) else Bearing.NONE
    is_named = any(_names_same(word, name) for word in run.operands for name in problem.subjects)
    if run.tool in _FILE_COMMANDS and (run.tool == "rm" or problem.cause != "code"):
        targets = (word.strip("./*") for word in run.operands)
        is_shown = any("/" in target and target in diagnosis.output for target in targets)
        return Bearing.PLAIN if is_named or is_shown else Bearing.NONE
    if run.program == failed.program and _verbs(run) == _verbs(failed):
        return Bearing.NONE
    if _suits(run, problem) or _is_proposed(run, failed, diagnosis):
        return Bearing.PLAIN if is_named else Bearing.LIKELY
    if run.tool != failed.tool or job(run) or job(failed) or problem.cause == "code":
        return Bearing.NONE
    if run.program in _BOOKKEEPING and run.operands[:1] not in (["set-url"], ["add"]):
        return Bearing.NONE
    return Bearing.SAME_TOOL


def remedy_of(
    steps: list[Run], failed: Run, problem: Problem, root: str, *, tentative: bool = False
) -> Remedy | None:
    """Advice to run these first. None if a step can't be quoted whole."""
    if any(run.part.leaves()[0] is not run.stage and run.launcher for run in steps):
        return None  # it was fed by a pipe, as `xargs` is
    worded = {tuple(_words(run, root)): run for run in steps}
    if len(worded) > _MAX_STEPS or not all(is_plain(word) for words in worded for word in words):
        return None
    shown = [
        code(words) + _place(run, failed, root) + _setting(run, failed, root)
        for words, run in worded.items()
    ]
    # Which packages a build was narrowed to varies from session to session.
    gists = [
        [run.program]
        if job(run) == "build"
        else [w for w in words if w[:1] != "-" and w != "FILES"]
        for words, run in worded.items()
    ]
    return Remedy(
        tentative=tentative,
        portable="stale-build" in problem.tags and all(job(run) == "build" for run in steps),
        sign=signs.inside(gists[0][-1]) if steps[0].tool == "rm" and len(steps) == 1 else "",
        key="first: " + "; ".join(" ".join(gist) for gist in gists),
        advice=f"Run {', then '.join(shown)} first.",
        lacks=tuple(word for words in worded for word in words if word != "FILES"),
        commands=tuple(" ".join((*run.keeping_values(), *words)) for words, run in worded.items()),
    )


def _is_proposed(run: Run, failed: Run, diagnosis: Diagnosis) -> bool:
    """Whether the error says to do this. It is still learned only from the agent's doing it."""
    assert diagnosis.problem
    if " " not in run.program or diagnosis.problem.cause == "code":
        return False
    if "usage" in diagnosis.problem.tags and run.tool == failed.tool:
        return False  # a usage text lists every subcommand
    said = set(_WORDS.findall(diagnosis.problem.headline.lower()))
    return run.program in diagnosis.output or (run.program == "git push" and "push" in said)


def _suits(run: Run, problem: Problem) -> bool:
    verbs = _verbs(run)
    if run.tool == "git" or "vcs" in problem.tags:
        return False
    if problem.category == "infra:network":
        return bool(verbs & _STARTS)
    if problem.category == "api:auth":
        return bool(verbs & {"auth", "login"})
    if "test" in problem.tags and problem.cause == "code":
        return False
    lacks_files = problem.category == "runtime:import" or "missing-file" in problem.tags
    if run.program in _INSTALLERS or verbs & _INSTALLS:
        return lacks_files or problem.category == "runtime:type" or "environment" in problem.tags
    if verbs & _MAKES:
        return lacks_files or problem.category == "runtime:type" or "schema" in problem.tags
    return problem.cause == "setup" and run.tool in ("unset", "kill", "pkill")


def _words(run: Run, root: str) -> list[str]:
    """The command without what belonged to that session alone."""
    found: list[str] = []
    words = list(run.stage.written)
    if words[1:2] == ["-C"]:
        del words[1:3]
    for word in (relative(word, root) for word in words):
        if found and is_repair(run) and word[:1] != "-" and ("/" in word or "." in word[1:]):
            word = "FILES"
        elif found and run.tool == "rm" and "/" in word:
            word = _RANDOM_END.sub("*", word)
        if word not in found[1:]:
            found.append(word)
    return found


def _place(run: Run, failed: Run, root: str) -> str:
    if run.folder == failed.folder or not f"{run.folder}/".startswith(f"{root}/"):
        return ""
    if run.folder == root:
        return " in the project root"
    return f" in {code([relative(run.folder, root)])}"


def _setting(run: Run, failed: Run, root: str) -> str:
    """Without its variables a step may do something else, such as migrate another database."""
    shared = {word.partition("=")[0] for word in failed.assignments}
    own = [word for name, word in variables(run, root).items() if name not in shared]
    return f" (set {listing(map(variable, own))} for it)" if own else ""


def _verbs(run: Run) -> set[str]:
    """The words that say what it does."""
    if run.tool in ("source", ".", "bash", "sh", "node", "php", "python", "python3", "ruby"):
        script = " ".join(
            word.rpartition("/")[2] for word in run.operands[:2] if not set(word) & set(" (")
        )
        return set(_WORDS.findall(script))
    return set(_WORDS.findall(run.program))


def _names_same(word: str, subject: str) -> bool:
    word, subject = word.lower().strip("./"), subject.lower().strip("./")
    return min(len(word), len(subject)) > 2 and (word in subject or subject in word)
