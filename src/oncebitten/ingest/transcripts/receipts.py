"""Find in a call the note that an agent could not store, since the store was read-only to it.

`correct` and `invalidate` then print a receipt. A note needs both halves: its words come only from
the agent's own command, and the receipt shows that this ran, was accepted, and stored nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from oncebitten.core.digest import short_id
from oncebitten.core.programs import is_ours, launched, program
from oncebitten.core.shell import split
from oncebitten.core.step import Step
from oncebitten.core.text import clean

_LEAD = "oncebitten receipt: "
_RECEIPT = re.compile(rf"{_LEAD}(\S{{1,200}}) (\d{{1,14}}) ([0-9a-f]{{16}}|-) ([0-9a-f]{{16}})")
#: For each command, the option that holds the agent's words.
_OPTIONS = {"correct": "--correction", "invalidate": "--reason"}
_SHELLS = ("sh", "bash", "zsh")
_MAX_IN_ONE_CALL = 100


class Note(NamedTuple):
    command: str
    failure_id: str
    at_ms: int
    #: Not redacted.
    text: str
    #: The id of the advice that it calls wrong. A later fix for the error is not meant.
    disputed: str = "-"

    @property
    def seal(self) -> str:
        """Ties the receipt to the words, and is the note's id in every copy of the transcript."""
        return short_id(*(clean(str(part)).strip() for part in self))

    @property
    def receipt(self) -> str:
        return f"{_LEAD}{self.failure_id} {self.at_ms} {self.disputed} {self.seal}"


def notes_in(step: Step) -> list[Note]:
    if step.kind != "shell" or "oncebitten" not in step.command or _LEAD not in step.output:
        return []
    said = list(_said_in(step.command))[:_MAX_IN_ONE_CALL]
    return [
        note
        for failure_id, at_ms, disputed, seal in _RECEIPT.findall(step.output)[-_MAX_IN_ONE_CALL:]
        for command, text in said
        if (note := Note(command, failure_id, int(at_ms), text, disputed)).seal == seal
    ]


def _said_in(command_line: str) -> Iterator[tuple[str, str]]:
    stages = (stage for part in split(command_line) for stage in part.leaves(substituted=True))
    for stage in stages:
        words = launched(stage)
        if program(stage) in _SHELLS and len(words) > 2 and words[1] in ("-c", "-lc"):
            yield from _said_in(words[2])
        elif is_ours(stage) and (command := next(filter(_OPTIONS.get, words), None)):
            option, text = _OPTIONS[command], ""
            for word, following in zip(words, [*words[1:], ""], strict=True):
                if word.partition("=")[0] == option:
                    text = following if word == option else word.partition("=")[2]
            yield command, text
