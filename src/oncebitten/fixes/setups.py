"""The steps between a failure and its retry, and which of them bear on the error."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from oncebitten.core.diagnosis import Diagnosis, Problem
from oncebitten.core.programs import does_work, is_plumbing, names, once_per_stage, writes_file
from oncebitten.core.regex import regex
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import split
from oncebitten.diagnose.chain import failing_stage
from oncebitten.diagnose.words import is_blamed
from oncebitten.fixes.actions import Action, Run
from oncebitten.fixes.retries import asks_for_help, job
from oncebitten.fixes.wording import is_plain, quotable, relative, runs_code, variables, worded

_WORDS = regex(r"[a-z]{1,20}")
#: The end of a name such as mktemp makes.
_RANDOM_END = regex(r"(?<=[-_.])(?=[a-z]{0,30}[A-Z0-9])(?=[A-Z0-9]{0,30}[a-z])[A-Za-z0-9]{6,30}/?$")
#: A commit, a long id, a shell variable or a temporary file.
_PASSING = regex(
    r"(?=[a-f]{0,6}\d)[0-9a-f]{7}|\$(?!PWD|HOME)|^/(?:private/)?(?:tmp|var)/|/\d{2,9}\b"
)
_REPAIRS = names("autocorrect, black, fix, fmt, format, gofmt, goimports, isort, rustfmt")
_REPAIR_FLAGS = names("--apply, --fix, --write")
_CHECK_FLAGS = names("--check, --diff, --dry-run, --no-fix")
_INSTALLS = names("activate, bootstrap, download, install, restore, setup, sync, tidy, venv")
_INSTALLERS = names("bun add, cargo add, go get, npm ci, npm i, pnpm add, pnpm i, uv add, yarn add")
_MAKES = names("build, codegen, compile, configure, generate, migrate, rebuild, seed")
_PREPARES = names("create, deps, fetch, init, login, prepare, submodule, use")
_STARTS = names("restart, start, up")
#: The first letters of the words for what free text may ask to be done again and again.
_RECURRING = {word[:6] for word in _MAKES | {"format", "login", "regenerate", "restart", "start"}}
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


@once_per_stage
def is_repair(run: Run) -> bool:
    """Whether it runs a formatter, or a linter's own fixes."""
    if not does_work(run.stage) or run.tool in ("git", "gh") or _CHECK_FLAGS & set(run.flags):
        return False
    if _REPAIR_FLAGS & set(run.flags):
        return True
    verbs = _verbs(run)
    only_lists = "-w" not in run.flags and bool({"-l", "-d"} & set(run.flags))
    return bool(verbs & _REPAIRS) and "check" not in verbs and not only_lists


def is_repair_command(command: str) -> bool:
    stages = ((stage, part) for part in split(command) for stage in part.leaves() if stage.words)
    return any(is_repair(Run(*found, 1, "", False, (), tuple)) for found in stages)


def is_needed_again(remedy: Remedy) -> bool:
    """Whether its steps mend a state that comes back. Installing a named package is done once."""
    stages = ((stage, part) for one in remedy.new for part in split(one) for stage in part.leaves())
    for run in (Run(*found, 1, "", False, (), tuple) for found in stages if found[0].words):
        is_install = run.program in _INSTALLERS or "install" in _verbs(run)
        if is_install and run.operands and not {"-r", "-e"} & set(run.flags):
            continue
        said = {word[:6] for word in _WORDS.findall(run.stage.text.lower())}
        is_repairing = is_repair(run) and run.tool != "fix"
        if remedy.kind == "step" or is_install or is_repairing or said & _RECURRING:
            return True
    return False


@once_per_stage
def edits_files(run: Run) -> bool:
    """Whether it changes files by hand, as `sed -i` or a throwaway script does."""
    if run.tool in ("python", "python3", "node", "ruby", "perl") and run.stage.heredoc:
        return "write" in run.stage.heredoc
    return writes_file(run.stage) and (run.tool == "perl" or not does_work(run.stage))


@once_per_stage
def changes_state(run: Run) -> bool:
    if run.tool in ("source", ".", "unset") or is_repair(run):
        return True
    if run.program in ("git branch", "git remote", "git tag") and not run.operands:
        return False
    is_check = bool(_CHECK_FLAGS & set(run.flags) or _verbs(run) & _REPAIRS) or asks_for_help(run)
    return (
        does_work(run.stage) and not (is_check or "lint" in run.tool) and job(run) in ("", "build")
    )


def bearing(run: Run, failed: Run, diagnosis: Diagnosis) -> Relevance:
    """How plainly a command answers an error."""
    problem = diagnosis.problem
    assert problem
    if is_repair(run):
        repairs = {"format", "lint"} if job(run) == "lint" else {"format"}
        is_among = "lint" in problem.tags and "format" in diagnosis.output.lower()
        return Relevance.PLAIN if is_among or repairs & set(problem.tags) else Relevance.NONE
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


def is_file_command(run: Run) -> bool:
    return run.tool in _FILE_COMMANDS


def is_constructive(run: Run) -> bool:
    """Whether its name says that it installs, makes or starts something."""
    verbs = _verbs(run) | {*_WORDS.findall("".join(run.operands[:1]).rpartition("/")[2])}
    return run.program in _INSTALLERS or bool(verbs & (_INSTALLS | _MAKES | _STARTS | _PREPARES))


def is_preparation(run: Run) -> bool:
    """Whether it is the sort of command that is run for the sake of another."""
    is_installer = run.program in _INSTALLERS or bool(_verbs(run) & _INSTALLS)
    return is_installer or is_file_command(run) or run.program in _BOOKKEEPING


def remedy_of(steps: Sequence[Run], failed: Run, problem: Problem, root: str) -> Remedy | None:
    """Advice to run these first. None if a step could not be followed as it would be written."""
    if any(run.part.leaves()[0] is not run.stage or _needs_more(run) for run in steps):
        return None
    said = {tuple(_words(run, problem, root)): run for run in steps}
    words = [word for some in said for word in some]
    if len(said) > _MAX_STEPS or not all(map(is_plain, words)) or any(map(_PASSING.search, words)):
        return None
    if any(word[0] == "/" for some in said for word in some[1:] if some[0] not in ("source", ".")):
        return None  # a path outside the project
    folders = {run.folder for run in steps}
    folder = folders.pop()
    if folders or (folder != failed.folder and not f"{folder}/".startswith(f"{root}/")):
        return None
    # Without its variables a step may do something else, such as migrate another database.
    shared = {word.partition("=")[0] for word in failed.assignments}
    own = {n: w for run in steps for n, w in variables(run, root).items() if n not in shared}
    if any(map(runs_code, own.values())):
        return None
    # Which packages a build was narrowed to varies from session to session.
    gists = [
        [run.program] if job(run) == "build" else [w for w in some if w[:1] != "-" and w != "FILES"]
        for some, run in said.items()
    ]
    shared_files = (word for run in steps for word in run.operands if word in failed.operands)
    shared_files = (w for w in shared_files if w in words and ("/" in w or "." in w[1:]))
    # Where a pipe fed it, the fault may be that of the command before.
    first, *fed = failed.part.stages
    feeder = first.words[:1] if any(map(does_work, fed)) else []
    remedy = Remedy(
        key="first: " + "; ".join(" ".join(gist) for gist in gists),
        advice="",
        kind="step",
        new=tuple(map(quotable, said)),
        folder="" if folder == failed.folder else "." if folder == root else relative(folder, root),
        variables=tuple(own.values()),
        failed=relative(failed.part.text, root),
        commands=tuple(" ".join((*run.keeping_values(), *some)) for some, run in said.items()),
        needs=(*feeder, *shared_files),
        lacks=() if {*words} <= {*failed.words, "FILES"} else tuple(dict.fromkeys(words)),
    )
    return worded(remedy)


def _needs_more(run: Run) -> bool:
    """Whether it was given input, or wrote a file, in a way that its words don't show."""
    targets = [target for sign, target in run.stage.redirects if sign in (">", ">>", "<")]
    kept = [one for one in targets if not one.startswith(("/dev/", "/tmp/"))]
    return bool(run.stage.heredoc or kept)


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


def _words(run: Run, problem: Problem, root: str) -> list[str]:
    """The command without what belonged to that session alone."""
    found: list[str] = []
    words = list(run.stage.written)
    if words[1:2] == ["-C"]:
        del words[1:3]
    if run.tool == "cp" and "missing-file" in problem.tags and is_blamed(words[-1], problem):
        words.insert(1, "-n")  # it made a file, and must never replace one
    takes_files = is_repair(run) or run.program == "git add"
    for word in (relative(word, root) for word in words):
        is_file = word[:1] != "-" and ("/" in word or "." in word[1:])
        if len(found) > len(run.launcher) and takes_files and is_file:
            word = "FILES"
        elif found and run.tool == "rm" and "/" in word:
            word = _RANDOM_END.sub("*", word)
        if word not in found[1:]:
            found.append(word)
    return found


@once_per_stage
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
        if not runs:
            return []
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

    def repairs(self, run: Run) -> bool:
        return is_repair(run) and not any(map(is_repair, self.suspects))
