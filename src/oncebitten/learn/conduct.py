"""What a session ran, kept just long enough to tell which advice it used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncebitten.learn.actions import Action

#: The rest is a here-document, or a message.
_MAX_COMMAND_CHARS = 1500


class Deed(NamedTuple):
    at: float
    call_id: str
    #: Not redacted: it is compared, and never stored or shown.
    text: str
    worked: bool
    #: Of its error, if it failed.
    fingerprint: str


class Conduct:
    def __init__(self, actions: Sequence[Action] = (), started_at: float = 0.0) -> None:
        self._deeds = [
            Deed(
                action.step.at or started_at,
                action.step.call_id,
                action.step.command[:_MAX_COMMAND_CHARS]
                or " ".join((action.step.tool, *action.step.paths)),
                action.worked,
                action.diagnosis.problem.fingerprint
                if action.diagnosis and action.diagnosis.problem
                else "",
            )
            for action in actions
            if action.step.status != "cancelled"
        ]

    def __iter__(self) -> Iterator[Deed]:
        return iter(self._deeds)
