"""A known cause, and the signs by which it is recognised. Light."""

from __future__ import annotations

from oncebitten.core.regex import regex

#: How many times one cue is followed up in one output.
_MAX_CUE_HITS = 12
_OPENERS = {"ticked": "`", "interpolated": "${"}

#: The `fact` of a cause that no agent could avoid: the state of one file, or a passing fault.
NEVER_BRIEFED = ""

#: The start of zsh's own complaints, also in a function. Those of start-up files begin with a path.
ZSH = r"(?:(?:/usr)?(?:/bin/)?zsh|\(eval\)|[\w-]{1,40}(?=:\d))(?::[a-z.\[]{1,12})?(?::\d{1,5})?: "
#: The same for bash, dash and ash, also in a script. Claude Code's shell snapshot is start-up.
SH = (
    r"(?:(?:\S{0,80}/|-)?(?:ba|da|a)?sh(?:\.exe)?|environment|(?!\S{0,200}snapshot-)\S{1,200}\.sh)"
    r": (?:(?:-c|eval): )?(?:(?:line )?\d{1,5}: )?(?:eval: )?"
)
SHELL = f"(?:{ZSH}|{SH})"
#: PowerShell 5 puts the command before a message, and 7 does that or draws a margin.
POWERSHELL = r"(?: {1,8}\| |\S{1,200} ?: )?"
#: In a command line, where a program's name may begin.
START = r"(?:^|[\s;&|(`'\"/])"
#: In a command line, more of the same simple command.
ARGUMENTS = r"[^\n|;&]{0,400}?"


class Sign:
    """One row of the table: a line of output, and what must be true of the command.

    `cues` are plain text, and `line` is tried only at the start of a line that holds one. Without
    `line`, the line must start with the cue. If `line` captures a group, that text must be one of
    `subjects`, or without those must occur in the command: after its opener, if the group is
    named in `_OPENERS`.

    The command must hold one of `uses`, match `command` and not match `unless`. The output must
    also hold one of `also`, anywhere.
    """

    __slots__ = ("also", "command", "cues", "line", "subjects", "unless", "uses")

    def __init__(
        self,
        cues: tuple[str, ...],
        line: str = "",
        uses: tuple[str, ...] = (),
        command: str = "",
        *,
        unless: str = "",
        also: tuple[str, ...] = (),
        subjects: tuple[str, ...] = (),
    ) -> None:
        self.cues = cues
        self.line = regex("(?m)" + line) if line else None
        self.uses = uses
        self.command = regex(command) if command else None
        self.unless = regex(unless) if unless else None
        self.also = also
        self.subjects = subjects

    def is_in(self, command: str, output: str) -> bool:
        if self.uses and not _holds_any(command, self.uses):
            return False
        for cue in self.cues:
            if cue in output and self._has_line(cue, command, output):
                return (
                    (not self.also or _holds_any(output, self.also))
                    and (self.command is None or bool(self.command.search(command)))
                    and not (self.unless is not None and self.unless.search(command))
                )
        return False

    def _has_line(self, cue: str, command: str, output: str) -> bool:
        at = -1
        for _ in range(_MAX_CUE_HITS):
            at = output.find(cue, at + 1)
            if at < 0:
                break
            start = output.rfind("\n", 0, at) + 1
            if self.line is None:
                if start == at:
                    return True
            elif found := self.line.match(output, start):
                if not found.lastindex:
                    return True
                subject = _OPENERS.get(found.lastgroup or "", "") + found[found.lastindex]
                if subject in (self.subjects or command):
                    return True
        return False


def _holds_any(text: str, pieces: tuple[str, ...]) -> bool:
    for piece in pieces:  # noqa: SIM110 - a generator would double the time of a match
        if piece in text:
            return True
    return False


class Cause:
    """One reason for failure, in all its wordings, with the advice for it."""

    __slots__ = ("advice", "fact", "is_for_any_task", "is_of_machine", "name", "signs")

    def __init__(
        self,
        name: str,
        advice: str,
        *signs: Sign,
        is_of_machine: bool = True,
        fact: str | None = None,
    ) -> None:
        #: Stores keep it, so it never changes.
        self.name = name
        self.advice = advice
        #: The same as a standing fact, for an agent that has no failure before it. May be empty.
        self.fact = advice if fact is None else fact
        self.signs = signs
        #: True for a shell, a system or a sandbox. A tool's own interface is the same anywhere.
        self.is_of_machine = is_of_machine
        #: See `for_any_task`.
        self.is_for_any_task = False

    def __repr__(self) -> str:
        return f"Cause({self.name!r})"


def misuse(name: str, advice: str, *signs: Sign, fact: str | None = None) -> Cause:
    """A cause that lies in a tool's own interface, and so holds on any machine."""
    return Cause(name, advice, *signs, is_of_machine=False, fact=fact)


def for_any_task(*causes: Cause) -> tuple[Cause, ...]:
    """Mark causes that an agent may meet in any project, whatever it was asked to do.

    They are those of the shell, of everyday programs and of the client's own tools, and not those
    of one language or service.
    """
    for cause in causes:
        cause.is_for_any_task = True
    return causes
