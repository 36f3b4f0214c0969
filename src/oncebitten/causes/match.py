"""Find the known cause of a failure. Light."""

from __future__ import annotations

from oncebitten.causes import agent_tools, missing, sandboxes, shells, system_tools, tools, windows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.causes.cause import Cause

#: A shell's mistake comes first, since it also breaks programs that are not at fault.
CAUSES = (
    *shells.CAUSES,
    *windows.CAUSES,
    *system_tools.CAUSES,
    *missing.CAUSES,
    *tools.CAUSES,
    *sandboxes.CAUSES,
    *agent_tools.CAUSES,
)

#: Of a longer command, this much is read at each end. The middle is a here-document's text.
_COMMAND_END_CHARS = 6000


def cause_of(command: str, output: str, *, is_shell: bool = True) -> Cause | None:
    """The first cause that a failed call shows a sign of.

    For a tool that is no shell, `command` is its name and arguments, or a script's source.
    """
    if len(command) > 2 * _COMMAND_END_CHARS:
        command = f"{command[:_COMMAND_END_CHARS]}\n{command[-_COMMAND_END_CHARS:]}"
    for cause in CAUSES:
        for sign in cause.signs:
            if sign.is_shell == is_shell and sign.is_in(command, output):
                return cause
    return None


def named(name: str) -> Cause | None:
    return next((cause for cause in CAUSES if cause.name == name), None)


def cues_of(name: str) -> tuple[str, ...]:
    """Plain text, some of which is in any output that the cause matches."""
    cause = named(name)
    return tuple({cue: None for sign in cause.signs for cue in sign.cues}) if cause else ()
