"""Stop reading a file of lines where no call is open, and carry on from there in a later process.

A checkpoint holds what the format's reader knew at that line: ids, counts, times and folders. It
holds no prompt, command or output.
"""

from __future__ import annotations

import marshal
import pickle
from collections.abc import Hashable, Iterator
from typing import IO, Any, NamedTuple

from oncebitten.core import bounded
from oncebitten.core.session import Session, Tokens, Usage

#: Stands for the task of a session that was carried on from a checkpoint.
EARLIER_TASK = "\0"


class CannotResumeError(Exception):
    """What was kept does not fit the file, or is not enough. It must be read from its start."""


class Checkpoint(NamedTuple):
    offset: int = 0
    lines: int = 0
    state: bytes = b""
    #: Apart, since it is slow to load and only costs need it.
    usage: bytes = b""


class Rest(NamedTuple):
    """The start of a line before which every call had ended."""

    offset: int
    #: How many steps each builder had handed on.
    steps: tuple[int, ...]


START = Checkpoint()


class Progress:
    """One pass over a file, from a checkpoint to the end or to the rest at `stop`."""

    def __init__(
        self, start: Checkpoint = START, stop: int | None = None, *, with_usage: bool = True
    ) -> None:
        self.start, self._stop = start, stop
        #: What the format keeps in order to tell which session a line is of.
        self.kept: Any = None
        #: Each `SessionBuilder`, by the format's key for its session.
        self.builders: dict[Hashable, Any] = {}
        if start.offset:
            self._restore(start, with_usage=with_usage)
        self.rests: list[Rest] = []
        #: The steps that each builder had handed on at the start, and after the last whole line.
        self.first = self.final = self._steps()
        #: The checkpoint at `stop`, and the folders that it names.
        self.reached: Checkpoint | None = None
        self.folders: set[str] = set()

    def lines(self, file: IO[bytes], max_bytes: int) -> Iterator[bytes]:
        """As `bounded.lines`. Each line has been taken in by the time that the next is wanted."""
        file.seek(self.start.offset)
        for number, line in enumerate(bounded.lines(file, max_bytes), self.start.lines + 1):
            yield line
            if not line.endswith(b"\n"):
                continue
            self.final = self._steps()
            if self._stop is not None and file.tell() >= self._stop:
                if file.tell() == self._stop and self._is_at_rest():
                    self.reached = self._save(self._stop, number)
                return
            if not (self.rests and self.rests[-1].steps == self.final) and self._is_at_rest():
                self.rests.append(Rest(file.tell(), self.final))

    def index_of(self, session: Session) -> int | None:
        """Its builder's place in `first`, `final` and the rests, which may be too short for it."""
        sessions = (builder.session for builder in self.builders.values())
        return next((index for index, one in enumerate(sessions) if one is session), None)

    def _steps(self) -> tuple[int, ...]:
        return tuple([builder.calls.taken for builder in self.builders.values()])

    def _is_at_rest(self) -> bool:
        return all(builder.is_at_rest() for builder in self.builders.values())

    def _save(self, offset: int, lines: int) -> Checkpoint:
        usage = []
        for builder in self.builders.values():
            usage.append({key: (*one.tokens, *one[1:]) for key, one in builder.usage.items()})
            builder.usage = {}
            builder.drop_texts()
            self.folders |= {builder.cwd, builder.session.cwd}
        state = pickle.dumps((self.kept, self.builders))
        return Checkpoint(offset, lines, state, marshal.dumps(usage))

    def _restore(self, start: Checkpoint, *, with_usage: bool) -> None:
        try:
            self.kept, self.builders = pickle.loads(start.state)
            usage = marshal.loads(start.usage) if with_usage else ()
            for builder, rows in zip(self.builders.values(), usage, strict=False):
                builder.usage = {
                    key: Usage(Tokens._make(row[:4]), *row[4:]) for key, row in rows.items()
                }
        except Exception as error:  # another version's classes can fail in any way
            raise CannotResumeError from error
