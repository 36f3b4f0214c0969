"""The steps between a failure and its retry, and which of them bear on the error."""

from __future__ import annotations

from enum import IntEnum

from oncebitten.core.diagnosis import Diagnosis, Problem
from oncebitten.core.programs import does_work, is_plumbing, names, writes_file
from oncebitten.core.regex import regex
from oncebitten.core.remedy import Remedy
from oncebitten.diagnose import signs
from oncebitten.diagnose.chain import failing_stage
from oncebitten.fixes.actions import Action, Run
from oncebitten.fixes.phrases import code, is_plain, listing, relative, variable, variables
from oncebitten.fixes.retries import asks_for_help, job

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

_FRESH_CALLS = 4


# Commands that change the machine or the checkout, and which of them bear on an error.


class Relevance(IntEnum):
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


def bearing(run: Run, failed: Run, diagnosis: Diagnosis) -> Relevance:
    """How plainly a command answers an error."""
    problem = diagnosis.problem
    assert problem
    if is_repair(run):
        repairs = {"format", "lint"} if job(run) == "lint" else {"format"}
        return Relevance.PLAIN if repairs & set(problem.tags) else Relevance.NONE
    is_named = any(_names_same(word, name) for word in run.operands for name in problem.subjects)
    if run.tool in _FILE_COMMANDS and (run.tool == "rm" or problem.cause != "code"):
        targets = (word.strip("./*") for word in run.operands)
        is_shown = any("/" in target and target in diagnosis.output for target in targets)
        return Relevance.PLAIN if is_named or is_shown else Relevance.NONE
    if run.program == failed.program and _verbs(run) == _verbs(failed):
        return Relevance.NONE
    if _suits(run, problem) or _is_proposed(run, failed, diagnosis):
        return Relevance.PLAIN if is_named else Relevance.LIKELY
    if run.tool != failed.tool or job(run) or job(failed) or problem.cause == "code":
        return Relevance.NONE
    if run.program in _BOOKKEEPING and run.operands[:1] not in (["set-url"], ["add"]):
        return Relevance.NONE
    return Relevance.SAME_TOOL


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


# A failed shell command, and what has been changed since it last failed.


class Trail:
    def __init__(self, failed: Action, root: str) -> None:
        assert failed.diagnosis
        assert failed.diagnosis.problem
        self.failed, self.root = failed, root
        self.diagnosis, self.problem = failed.diagnosis, failed.diagnosis.problem
        self.suspects = self._suspects()
        self.edits: list[Action] = []
        self.setups: list[tuple[Action, Run]] = []
        self.put_in_front: set[Run] = set()
        #: The last call that met the error, and how many calls have followed it.
        self.last, self.distance = failed, 0
        self.edited_since_last = False
        self.unseen_hands = False

    def _suspects(self) -> list[Run]:
        """The command that failed, or all that may have."""
        position, runs = self.diagnosis.position, self.failed.runs
        if position is None:
            return [run for run in runs if does_work(run.stage) and not is_plumbing(run.tool)][-4:]
        stage = failing_stage(self.failed.parts[position - 1], self.problem.headline)
        return [run for run in runs if run.stage is stage]

    @property
    def is_fresh(self) -> bool:
        """Whether the agent is still answering the error."""
        return self.distance <= _FRESH_CALLS

    def note_edit(self, action: Action) -> None:
        if action not in self.edits:
            self.edits.append(action)
        self.edited_since_last = True

    def telling_setups(self) -> list[tuple[Action, Run]]:
        """The set-up steps that bear most plainly on the error."""
        scores = [self.bearing(run) for _, run in self.setups]
        best = max(scores, default=0)
        steps = [step for step, score in zip(self.setups, scores, strict=True) if score == best]
        return [] if not best else steps[-1:] if best == Relevance.SAME_TOOL else steps

    def bearing(self, run: Run) -> Relevance:
        is_tied = run in self.put_in_front or self._is_only_step(run)
        least = Relevance.LIKELY if is_tied else Relevance.NONE
        return max(least, bearing(run, self.suspects[-1], self.diagnosis))

    def _is_only_step(self, run: Run) -> bool:
        """Whether nothing else was done about an error that does not pass by itself."""
        if len(self.setups) > 1 or self.edits or not self.is_fresh or run.tool == "git":
            return False
        if self.problem.cause == "setup" or "missing-file" in self.problem.tags:
            return run.program != self.suspects[-1].program or run.tool == run.program
        return self.problem.cause == "unknown" and run.tool != self.suspects[-1].tool

    def advice(self, steps: list[Run]) -> Remedy | None:
        failed, bearing = self.suspects[-1], self.bearing(steps[0])
        # git's own commands change only what git then complains of; another tool's may be idle.
        is_tied = bearing > Relevance.SAME_TOOL or (
            bearing == Relevance.SAME_TOOL
            and failed.tool == "git"
            and self.problem.cause != "transient"
        )
        return remedy_of(steps, failed, self.problem, self.root, tentative=not is_tied)

    def repairs(self, run: Run) -> bool:
        return is_repair(run) and not any(map(is_repair, self.suspects))
