"""Is a later command another try at what failed? Coming next is no evidence; likeness is."""

from __future__ import annotations

from difflib import SequenceMatcher
from enum import IntEnum
from itertools import islice

from oncebitten.core.diagnosis import Diagnosis, Problem
from oncebitten.core.programs import (
    does_work,
    is_glue,
    is_viewer,
    launched,
    names,
    once_per_stage,
    program,
)
from oncebitten.core.regex import regex
from oncebitten.core.shell import Stage
from oncebitten.fixes.actions import Run, is_flag

_PIECES = regex(r"[\w.-]{3,200}|\d\d")
_JOB_WORDS = regex(r"[a-z]{3,20}")
_JOBS = {
    "build": ("build", "compile", "tsc", "typecheck", "vet", "mypy", "pyright", "javac", "gcc"),
    "lint": ("lint", "biome", "clippy", "eslint", "flake", "rubocop", "ruff", "check"),
    "test": ("test", "tests", "pytest", "jest", "vitest", "mocha", "rspec", "unittest", "tox"),
}
_INTERPRETERS = names("bash, bun, node, python, python2, python3, sh, ts-node, tsx, zsh")
ASKS_FOR_HELP = ("--help", "-help", "help", "--version", "--dry-run")


class Likeness(IntEnum):
    NONE = 0
    #: Another program, aimed at the same thing.
    SAME_TARGET = 1
    #: Another way to run the same build, lint or tests.
    SAME_JOB = 2
    #: The same program with other arguments, or behind another prefix.
    VARIANT = 3
    SAME = 4


def likeness(failed: Run, later: Run, diagnosis: Diagnosis) -> Likeness:
    problem = diagnosis.problem
    assert problem
    if failed.words == later.words:
        return Likeness.SAME
    if is_glue(later.stage) and later.tool != failed.tool:
        return Likeness.NONE
    if asks_for_help(later) and not asks_for_help(failed):
        return Likeness.NONE
    if prefix(failed, later) or prefix(later, failed) or is_relaunched(failed, later):
        return Likeness.VARIANT
    if job(failed) and problem.cause != "usage":
        if not _covers(failed, later, diagnosis.output):
            return Likeness.NONE
        if later.program == failed.program:
            return Likeness.VARIANT
        # Every kind of check compiles the code, but only a linter lints and only tests test.
        fails_to_compile = problem.cause == "code" and not {"test", "lint"} & set(problem.tags)
        if job(later) == job(failed) or (job(later) and fails_to_compile):
            return Likeness.SAME_JOB
    if later.program == failed.program:
        is_like = _has_like_aim(failed, later) or bool(renamed(failed, later, problem))
        # With a quote left open, the words of the one that failed are not those that were meant.
        is_like |= (
            problem.error_class == "shell"
            and "syntax" in problem.tags
            and resembles(failed.stage.text, later.stage.text)
        )
        return Likeness.VARIANT if is_like else Likeness.NONE
    return Likeness.SAME_TARGET if _can_stand_in(failed, later, problem) else Likeness.NONE


@once_per_stage
def asks_for_help(run: Run) -> bool:
    return any(map(run.words.__contains__, ASKS_FOR_HELP))


def prefix(longer: Run, shorter: Run) -> list[str]:
    """The words that `longer` has in front of `shorter`'s command, as with `uv run`."""
    if shorter.first_names[0] not in longer.first_names:
        return []
    name, *others = longer.first_names
    if name == shorter.first_names[0]:
        return []
    head = [shorter.first_names[0], *shorter.program.split()[1:2]]
    for start, name in enumerate(others, 1):
        rest = [name, *longer.words[start + 1 :]]
        if name == head[0] and does_work(longer.stage):
            if rest[1:] == shorter.words[1:] or (len(head) > 1 and rest[:2] == head):
                return longer.words[:start]
            if set(longer.operands) & set(shorter.operands):
                return longer.words[:start]
    return []


def is_relaunched(failed: Run, later: Run) -> bool:
    """Whether the same program is started in another way: `uv run` for `python -m`."""
    if failed.program != later.program or failed.launcher == later.launcher:
        return False
    return not failed.operands or bool(set(failed.operands) & set(later.operands))


def renamed(failed: Run, later: Run, problem: Problem) -> tuple[str, str] | None:
    """The name that the error refused and the one given for it, if nothing else differs."""
    pairs = [pair for pair in zip(failed.words, later.words, strict=False) if pair[0] != pair[1]]
    if len(pairs) != 1 or len(failed.words) != len(later.words) or is_viewer(failed.stage):
        return None
    is_name = all(word.replace("-", "").replace("_", "").isalpha() for word in pairs[0])
    return pairs[0] if is_name and pairs[0][0] in problem.subjects else None


@once_per_stage
def job(run: Run) -> str:
    return job_of(run.stage)


def job_of(stage: Stage) -> str:
    """ "build", "lint" or "test" for a command that checks the code."""
    name = program(stage)
    if not does_work(stage) or name.partition(" ")[0] in ("git", "gh"):
        return ""
    rest = (word for word in launched(stage)[1:] if not is_flag(word) and word not in name.split())
    words = _JOB_WORDS.findall(" ".join([name, *islice(rest, 2)]).partition("/")[0])
    return next((name for word in words for name, signs in _JOBS.items() if word in signs), "")


def resembles(one: str, other: str) -> bool:
    """Whether two arguments name the same thing, one of them wrongly."""
    ends = [word.rstrip("/").rpartition("/")[2] for word in (one, other)]
    if len(ends[0]) > 2 and ends[0] == ends[1]:
        return True
    pair = SequenceMatcher(None, one[:300], other[:300])
    return all(ratio() >= 0.75 for ratio in (pair.real_quick_ratio, pair.quick_ratio, pair.ratio))


def _covers(failed: Run, later: Run, output: str) -> bool:
    """Whether a later check takes in what failed: it is no narrower, or narrowed to just that."""
    for word in later.operands:
        name = word.strip("./$^*").rpartition("/")[2]
        if (
            word in (*failed.operands, "/dev/null")
            or len(name) < 4
            or word.endswith("...")
            or word[:1].isdigit()
        ):
            continue
        if word.strip("./") in " ".join(failed.words) or name in _JOB_WORDS.findall(later.program):
            continue
        if not any(piece.strip("()$^.*") in output for piece in name.split("|")):
            return False
    return True


def _has_like_aim(failed: Run, later: Run) -> bool:
    if _fields(failed) and not _fields(failed) & _fields(later):
        return False  # a request without the data is a look around, not another try
    if not failed.operands or not later.operands:
        return True
    if is_viewer(failed.stage):
        # One `sed -n 1,80p` is much like another, so the thing read must be the same too.
        new = [word for word in later.operands if word not in failed.operands]
        gone = [word for word in failed.operands if word not in later.operands]
        if new and gone:
            named = [old for old in gone if not old[:1].isdigit()]
            return any(resembles(old, word) for old in named for word in new)
    return any(resembles(old, new) for old in failed.operands[:12] for new in later.operands[:12])


def _fields(run: Run) -> set[str]:
    starts = (word.partition("=")[0] for word in run.operands if "=" in word)
    return {name for name in starts if name.isidentifier()}


def _can_stand_in(failed: Run, later: Run, problem: Problem) -> bool:
    """Whether another program was given the same work, because the first could not do it."""
    if is_viewer(later.stage) != is_viewer(failed.stage):
        return False
    if _runs_same_script(failed, later):
        return True
    blamed = {subject.strip("-./").rpartition("/")[2] for subject in problem.subjects}
    is_missing = bool(blamed & set(failed.program.split()))
    if is_missing and later.words[1:] == failed.words[1:]:
        return bool(failed.words[1:]) or resembles(failed.words[0], later.words[0])
    if is_missing and (_is_respelt(failed, later) or job(failed) == job(later) != ""):
        return True
    # Another package manager, given the same words.
    if failed.words[1:] == later.words[1:] and " " in failed.program:
        return problem.cause in ("setup", "usage")
    mine, shared = pieces(failed), pieces(failed) & pieces(later)
    if not shared or 2 * len(shared) < len(mine):
        return False
    verbs = [run.program.partition(" ")[2].rpartition(" ")[2] for run in (failed, later)]
    if is_missing or verbs[0] == verbs[1] != "" or "deprecat" in problem.headline:
        return True
    lacks_flag = later.tool != failed.tool and any(f.strip("-") in blamed for f in failed.flags)
    if "exists" in problem.tags and later.tool == failed.tool and len(shared) == len(mine):
        return True  # what could not be created is updated
    return problem.cause == "usage" and (len(shared) > 1 or lacks_flag)


def _runs_same_script(failed: Run, later: Run) -> bool:
    if failed.tool not in _INTERPRETERS or not failed.operands or "." not in failed.operands[0]:
        return False
    script = failed.operands[0].removeprefix("./")
    if later.launcher[-1:] == ["-m"]:
        return later.tool == script.removesuffix(".py").replace("/", ".").lower()
    return later.program in _INTERPRETERS and later.operands[:1] == failed.operands[:1]


def _is_respelt(failed: Run, later: Run) -> bool:
    """As `type-check` for `typecheck`, or `test:unit` for `test`."""
    if failed.flags != later.flags:
        return False
    was, now = (run.program.replace("-", " ").split() for run in (failed, later))
    shared = next(
        (n for n, pair in enumerate(zip(was, now, strict=False)) if pair[0] != pair[1]), 0
    )
    old, new = "".join(was[shared:]), "".join(now[shared:])
    return bool(old and new) and (resembles(old, new) or new.startswith(f"{old}:"))


@once_per_stage
def pieces(run: Run) -> set[str]:
    """The names at which a command is aimed: the last piece of each plain operand."""
    plain = [word for word in run.operands if " " not in word or "$(" in word]
    texts = {word.partition("=")[2] or word for word in run.operands if word not in plain}
    return texts | {
        piece
        for word in plain
        for piece in _PIECES.findall(word[:1] + word[1:].partition("@")[0])[-1:]
    }
