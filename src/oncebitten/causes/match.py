"""Find the known cause of a failure. Light."""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.core.sieve import Sieves

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from oncebitten.causes.cause import Cause

#: A shell's mistake comes first, since it also breaks programs that are not at fault.
_SHELL_FAMILIES = ("shells", "windows", "system_tools", "missing", "tools", "sandboxes")
_TOOL_FAMILIES = ("agent_tools",)

#: Of a longer command, this much is read at each end. The middle is a here-document's text.
_COMMAND_END_CHARS = 6000
_SIEVES = Sieves()


def cause_of(command: str, output: str, *, is_shell: bool = True) -> Cause | None:
    """The first cause that a failed call shows a sign of.

    For a tool that is no shell, `command` is its name and arguments, or a script's source.
    """
    if len(command) > 2 * _COMMAND_END_CHARS:
        command = f"{command[:_COMMAND_END_CHARS]}\n{command[-_COMMAND_END_CHARS:]}"
    for family in _SHELL_FAMILIES if is_shell else _TOOL_FAMILIES:
        for cause in _sieve_of(family)(output):
            for sign in cause.signs:
                if sign.is_in(command, output):
                    return cause
    return None


@cached
def named(name: str) -> Cause | None:
    return next((cause for cause in all_causes() if cause.name == name), None)


def cues_of(name: str) -> tuple[str, ...]:
    """Plain text, some of which is in any output that the cause matches."""
    cause = named(name)
    return _cues(cause) if cause else ()


def all_causes() -> Iterator[Cause]:
    for family in _SHELL_FAMILIES + _TOOL_FAMILIES:
        yield from _causes_in(family)


def _cues(cause: Cause) -> tuple[str, ...]:
    return tuple({cue: None for sign in cause.signs for cue in sign.cues})


@cached
def _sieve_of(family: str) -> Callable[[str], Sequence[Cause]]:
    return _SIEVES.add(_causes_in(family), _cues)


def _causes_in(family: str) -> Sequence[Cause]:
    """Each family is imported only when it is reached, since that costs more than matching it."""
    causes: Sequence[Cause] = __import__(f"oncebitten.causes.{family}", fromlist=("CAUSES",)).CAUSES
    return causes
