"""A tally of the lines, or a database's rows, that could not be read."""

from __future__ import annotations

from collections.abc import Iterator

#: The most that is held at once: one line, one row, or a file that is a single JSON value.
MAX_RECORD_MIB = 32
MAX_RECORD_BYTES = MAX_RECORD_MIB * 1024 * 1024

TOO_LONG = f"longer than {MAX_RECORD_MIB} MiB"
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
