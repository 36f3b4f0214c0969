"""A session's steps, reduced to what pairing needs. Only failures keep their output."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from oncebitten.core.programs import base_name, launched, once_per_stage, program
from oncebitten.core.shell import MAX_GUARDED_CHARS, Part, Stage, split
from oncebitten.core.step import Step
from oncebitten.core.text import clean
from oncebitten.diagnose.noise import edge_complaints, without_lines
from oncebitten.diagnose.steps import arguments, diagnose
from oncebitten.diagnose.verdict import judge
from oncebitten.redact import Redactor

#: The rest is a here-document, or a message.
_MAX_COMMAND_CHARS = 1500
_LOSSES = ("Overwriting", "Overwrote", "overwriting", "Deleted ", "Dropped ", "Destroyed ")
WAITING_OPTIONS = ("run_in_background", "is_background", "timeout", "timeout_ms")
SANDBOX_OPTIONS = ("dangerouslyDisableSandbox", "sandbox_permissions", "with_escalated_permissions")
_OPTIONS = frozenset((*WAITING_OPTIONS, *SANDBOX_OPTIONS, "tty"))


@dataclass(eq=False)
class Run:
    """One simple command of a shell call, redacted."""

    stage: Stage
    part: Part
    #: Its part's place in the chain, from 1.
    position: int
    #: Where it ran, after the `cd`s before it.
    folder: str
    follows_cd: bool
    #: The assignments that reach it: its own, and those exported before it.
    assignments: tuple[str, ...]
    #: Gives the same assignments, with the values that a fix may keep.
    keeping_values: Callable[[], tuple[str, ...]]

    def __post_init__(self) -> None:
        self.words, self.known = self.stage.words, self.stage.known
        self.program = program(self.stage)
        self.tool = self.program.partition(" ")[0]

    @cached_property
    @once_per_stage
    def first_names(self) -> list[str]:
        """Those of its words that may name a program, each without its folder."""
        return [base_name(word) for word in self.words[:5]]

    @cached_property
    @once_per_stage
    def launcher(self) -> list[str]:
        """The words before the program, such as `uv run` or `python -m`."""
        return self.words[: len(self.words) - len(launched(self.stage))]

    @cached_property
    @once_per_stage
    def arguments(self) -> list[str]:
        """What follows the program and its subcommand, with `--flag=value` as two words."""
        subcommands, found = self.program.split()[1:], []
        for word in launched(self.stage)[1:]:
            if subcommands[:1] == [word]:
                del subcommands[0]
            else:
                found += word.split("=", 1) if is_flag(word) else [word]
        return found

    @cached_property
    @once_per_stage
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not is_flag(word)]

    @cached_property
    @once_per_stage
    def flags(self) -> list[str]:
        return [word for word in self.arguments if is_flag(word)]


class Action:
    """A step that has been judged. What it offers to pairing is redacted when first asked for."""

    def __init__(self, step: Step, redactor: Redactor) -> None:
        self.step = step
        self.kind = step.kind
        self._redactor = redactor
        is_shell = step.kind == "shell"
        #: The lines at the ends of its output that sound like errors. Not redacted.
        self.complaints = edge_complaints(step.output) if is_shell and step.status == "ok" else ()
        #: It began by saying that it overwrote or deleted something.
        self.told_of_loss = is_shell and any(map(step.output[:400].__contains__, _LOSSES))
        self._judge()
        #: How the client was told to run a command: in the background, say, or with no sandbox.
        self.options = {
            name: str(value).lower()
            for name, value in (step.input.items() if is_shell else ())
            if value and name in _OPTIONS
        }
        if step.kind in ("shell", "edit"):
            step.input = {}

    def _judge(self) -> None:
        step, verdict = self.step, judge(self.step)
        self.diagnosis = diagnose(step, self._redactor, verdict) if verdict.failed else None
        #: It was seen to end, and with no error.
        self.worked = (step.status == "ok" or verdict.is_success) and not verdict.failed
        self.was_silent = not step.output.strip()
        step.output = ""

    def leave_out(self, noise: Container[int]) -> None:
        """Judge a failed command again, without the lines that have these ids."""
        if self.diagnosis and self.kind == "shell":
            output = without_lines(self.diagnosis.output, noise)
            if output != self.diagnosis.output:
                self.step.output = output
                self._judge()

    def ignore_if(self, ignores: Callable[[str], bool]) -> None:
        """Make a failure of an ignored command neither a failure nor a sign that one is gone."""
        failed = self.diagnosis
        if failed and any(map(ignores, (self.step.command, failed.failed_command or ""))):
            self.diagnosis, self.step.status = None, "cancelled"

    @cached_property
    def cwd(self) -> str:
        return _redacted_path(self.step.cwd, self._redactor)

    @cached_property
    def paths(self) -> list[str]:
        return [_redacted_path(path, self._redactor) for path in self.step.paths]

    @cached_property
    def given(self) -> dict[str, str]:
        """The short arguments of a tool that is no shell."""
        return {} if self.kind == "shell" else arguments(self.step, self._redactor)

    @cached_property
    def parts(self) -> list[Part]:
        if self.kind != "shell":
            return []
        if self.diagnosis:
            return split(self.diagnosis.command)
        return split(self._redactor.command(clean(self.step.command)))

    @cached_property
    def runs(self) -> list[Run]:
        found, folder = list[Run](), self.cwd
        assignments = iter(_assignments(self.parts))
        for position, part in enumerate(self.parts, 1):
            outer_folder = folder
            for stage in _commands(part):
                follows_cd = "cd" in [run.tool for run in found[-8:]]
                given = next(assignments)
                kept = partial(_with_values, self.step.command, self._redactor, len(found), given)
                found.append(Run(stage, part, position, folder, follows_cd, given, kept))
                if stage.words[0] in ("cd", "pushd") and len(stage.words) > 1:
                    folder = entered(folder, stage.words[-1])
            if part.text.startswith("("):
                folder = outer_folder
        return found


def entered(folder: str, target: str) -> str:
    """Where `cd` goes. A home folder is known only from a path inside it."""
    first, _, rest = target.replace("\\", "/").partition("/")
    if first in ("~", "$HOME") and folder.startswith(("/Users/", "/home/")):
        return posixpath.normpath(posixpath.join("/".join(folder.split("/")[:3]), rest))
    is_elsewhere = first[:1] in "~$" or first[1:] == ":"
    return posixpath.normpath(
        posixpath.join("" if is_elsewhere else folder, target.replace("\\", "/"))
    )


def _commands(part: Part) -> list[Stage]:
    return [stage for stage in part.leaves(substituted=True) if stage.words]


def _assignments(parts: list[Part]) -> list[tuple[str, ...]]:
    """Those that reach each command of a chain."""
    found, exported = [], list[str]()
    for stage in (stage for part in parts for stage in _commands(part)):
        name = stage.words[0]
        given = [w for w in stage.written[1:] if "=" in w] if name in ("export", "env") else []
        exported += given if name == "export" else ()
        found.append((*exported, *stage.assignments, *(given if name == "env" else ())))
    return found


def _with_values(
    command: str, redactor: Redactor, place: int, redacted: tuple[str, ...]
) -> tuple[str, ...]:
    each = _assignments(split(redactor.for_advice().command(command))) if redacted else []
    return each[place] if place < len(each) and len(each[place]) == len(redacted) else redacted


@lru_cache(maxsize=4096)
def _redacted_path(path: str, redactor: Redactor) -> str:
    return redactor.text(clean(path)).replace("\\", "/")


def is_flag(word: str) -> bool:
    return word[:1] == "-" and len(word) > 1 and not word[1:].isdigit() and not _has_blank(word)


def _has_blank(word: str) -> bool:
    return any(map(str.isspace, word.partition("=")[0]))


# What a session ran, kept just long enough to tell which advice it used.


class ExecutedCommand(NamedTuple):
    at: float
    call_id: str
    #: Not redacted: it is compared, and never stored or shown.
    text: str
    worked: bool
    #: Of its error, if it failed.
    fingerprint: str
    #: The client's name for its shell tool. Empty for any other tool.
    shell_tool: str = ""
    cwd: str = ""
    #: It ran as far as a fault in the code.
    met_bug: bool = False
    #: More of a long command, as far as the guard reads.
    rest: str = ""


class ExecutedCommands:
    def __init__(self, actions: Sequence[Action] = (), started_at: float = 0.0) -> None:
        self._deeds = [
            ExecutedCommand(
                action.step.at or started_at,
                action.step.call_id,
                action.step.command[:_MAX_COMMAND_CHARS]
                or " ".join((action.step.tool, *action.step.paths)),
                action.worked,
                action.diagnosis.problem.fingerprint
                if action.diagnosis and action.diagnosis.problem
                else "",
                action.step.tool if action.kind == "shell" else "",
                action.step.cwd,
                bool(
                    action.diagnosis
                    and action.diagnosis.problem
                    and action.diagnosis.problem.cause == "code"
                ),
                action.step.command[_MAX_COMMAND_CHARS : MAX_GUARDED_CHARS + 1],
            )
            for action in actions
            if action.step.status != "cancelled"
        ]

    def __iter__(self) -> Iterator[ExecutedCommand]:
        return iter(self._deeds)
