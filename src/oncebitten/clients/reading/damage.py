"""A tally of the lines, or a database's rows, that could not be read."""

from __future__ import annotations

from collections.abc import Iterator

from oncebitten.text.bounded import size_in_words

#: One line, or one row. No model's API takes a larger message, images and all.
MAX_RECORD_BYTES = 32 << 20
#: A file that is one JSON value holds a whole session, and is read at once.
MAX_DOCUMENT_BYTES = 256 << 20

TOO_LONG = f"longer than {size_in_words(MAX_RECORD_BYTES)}"
CORRUPT = "with no readable record"
CUT_SHORT = "cut short"
MISFIT = "with a field of the wrong type"


class UnreadableError(Exception):
    """The rest of a file can't be read. The message is the reason, and quotes no content."""


class Damage:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._tally: dict[str, tuple[int, int]] = {}

    def note(self, kind: str, number: int) -> None:
        count, first = self._tally.get(kind, (0, number))
        self._tally[kind] = (count + 1, first)

    def reasons(self) -> Iterator[str]:
        """One for each kind of damage."""
        unit = self._unit
        for kind, (count, first) in self._tally.items():
            if count == 1:
                yield f"1 {unit} {kind} ({unit} {first})"
            else:
                yield f"{count} {unit}s {kind} (first at {unit} {first})"
