"""How far each growing transcript has been learned from, as a file for each.

A place only saves time, and holds no prompt, command or output. It is good while the database has
its `stamp`, so one that a kill or a recovery has left behind is passed over.
"""

from __future__ import annotations

import marshal
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import oncebitten
from oncebitten.core import bounded
from oncebitten.core.digest import digest
from oncebitten.core.files import home_folder, write_whole
from oncebitten.core.step import Step

FOLDER = "places"
_SAMPLES, _SAMPLE_BYTES, _TAIL_BYTES = 64, 2048, 1 << 18


class SessionPlace(NamedTuple):
    #: Empty for one that was not stored, and so is analysed whole each time.
    id: str
    #: The folder whose settings it was read under.
    folder: str
    #: The `mark_of` each step from number `first` on. Those before `final` can no longer change.
    marks: list[int]
    first: int
    final: int
    #: Its turns, and all else that changes when what is stored of the session itself does.
    totals: tuple[object, ...]
    #: The fields of an `Earlier`.
    earlier: dict[str, Any]
    #: A call with a lower number may fix a failure.
    open_before: int = 0
    #: So may a call of one of these programs, each by its `program_mark` and with such a number.
    open_programs: tuple[tuple[int, int], ...] = ()

    def knows(self, step: Step) -> bool:
        """Whether the step was there, as it is now, when this place was made."""
        index = step.number - self.first
        return 0 <= index < len(self.marks) and self.marks[index] == mark_of(step)


class Place(NamedTuple):
    #: The file's own stamp, and the row of `sources` that says that this reading was stored.
    file_stamp: str
    source: str
    stamp: str
    #: With the `checksum` of so many bytes. That is None for a file that its client rewrites.
    size: int
    checksum: int | None
    #: Its size when it was last analysed from its start.
    whole_size: int
    #: The fields of a `Checkpoint`.
    checkpoint: tuple[Any, ...]
    sessions: list[SessionPlace]

    def fits(self, file: Path) -> bool:
        """For a file whose stamp has changed: whether it has only been added to."""
        try:
            has_grown = file.stat().st_size > self.size
            return self.checksum is None or (
                has_grown and checksum(file, self.size) == self.checksum
            )
        except OSError:
            return False


def mark_of(step: Step) -> int:
    """Of the texts only their lengths, so that no password can be tested against it."""
    shape = step.call_id, step.status, step.exit_code, len(step.command), len(step.output)
    return crc32(ascii(shape).encode())


def program_mark(name: str) -> int:
    """Too short to give away a password that was typed in a program's place."""
    return crc32(ascii(name).encode()) & 0xFFF


def checksum(file: Path, size: int) -> int:
    """Of the file's identity, and of the start, the end and samples of its first `size` bytes."""
    with bounded.open_file(file) as opened:
        number, tail = opened.fileno(), max(0, size - _TAIL_BYTES)
        found = crc32(b"%d" % os.fstat(number).st_ino)
        for offset in range(0, tail, max(_SAMPLE_BYTES, tail // _SAMPLES)):
            found = crc32(os.pread(number, _SAMPLE_BYTES, offset), found)
        return crc32(os.pread(number, size - tail, tail), found)


def name_of(file: Path, only_session: str = "") -> str:
    return digest(ascii((str(file), only_session)))[:32]


def names() -> set[str]:
    with suppress(OSError):
        return set(os.listdir(os.path.join(home_folder(), FOLDER)))
    return set()


def load(name: str) -> Place | None:
    """None also for one that is damaged, or that another version wrote."""
    with suppress(OSError, EOFError, ValueError, TypeError):
        data = Path(_path(name)).read_bytes()
        if int.from_bytes(data[:4]) == crc32(data[4:], _build()):
            *fields, sessions = marshal.loads(data[4:])
            return Place._make((*fields, list(map(SessionPlace._make, sessions))))
    return None


def save(name: str, place: Place) -> None:
    data = marshal.dumps((*place[:-1], list(map(tuple, place.sessions))))
    with suppress(OSError):
        write_whole(_path(name), [crc32(data, _build()).to_bytes(4), data])


def drop_all() -> None:
    for name in names():
        with suppress(FileNotFoundError):
            os.unlink(_path(name))


def _path(name: str) -> str:
    return os.path.join(home_folder(), FOLDER, name)


def _build() -> int:
    installed_at = os.stat(oncebitten.__path__[0] + "/__init__.py").st_mtime_ns
    return crc32(f"{oncebitten.__version__} {installed_at}".encode())
