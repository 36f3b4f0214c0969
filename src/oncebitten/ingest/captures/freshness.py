"""Which capture files differ from what was last indexed. Imports nothing slow.

A full look takes every file's size and time. A quick one does so only in a small folder. In a large
one it takes those of the few files that matter most, and lists the names if the folder has changed.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from oncebitten.store.captures.folders import Folder, Folders
from oncebitten.store.captures.stamps import names_in, stamp_of
from oncebitten.store.fast.capture_files import IndexedFile, KnownFolder

#: A folder with more files is a large one.
SMALL = 2000
#: How many of the newest files a quick look checks. Names sort by time.
_LATEST_WATCHED = 100
_FULL_LOOK_EVERY_S = 3600
#: A second change within this long may not alter a folder's time: on a file system with
#: whole-second times, and on others.
_COARSE_TICK_NS, _FINE_TICK_NS = 2_100_000_000, 50_000_000


class Seen(NamedTuple):
    """A large folder, when it was last indexed."""

    #: When each of its files was last looked at.
    fully_at: int
    #: Empty if it has to be listed again.
    stamp: str

    @staticmethod
    def of(note: str) -> Seen | None:
        at, _, stamp = note.partition(" ")
        return Seen(int(at), stamp) if at.isdecimal() else None

    @property
    def note(self) -> str:
        return f"{self.fully_at} {self.stamp}"

    @property
    def is_due(self) -> bool:
        return not 0 <= time.time() - self.fully_at < _FULL_LOOK_EVERY_S


@dataclass(slots=True)
class Differences:
    folder: Folder
    #: The names of the files that are not indexed.
    new: list[str] = field(default_factory=list)
    edited: list[IndexedFile] = field(default_factory=list)
    gone: list[IndexedFile] = field(default_factory=list)
    #: The files that were looked at. None for all.
    watched: list[str] | None = None
    #: The folder's stored note, and the note to store once these changes are indexed.
    before: Seen | None = None
    after: Seen | None = None


def differences(
    folder: Folder, known: KnownFolder, *, is_quick: bool, catches_up: bool = False
) -> Differences:
    """Compare a folder with the index. Raises `OSError`.

    With `catches_up`, a quick look becomes a full one when that is due.
    """
    seen, stamp = Seen.of(known.note()), _folder_stamp(folder.path)
    found = Differences(folder, before=seen, after=seen)
    if seen and is_quick and not (catches_up and seen.is_due):
        found.watched = [*known.last_by_name(_LATEST_WATCHED), *known.corrected()]
        if stamp and stamp == seen.stamp:
            _compare(known.files(found.watched), found)
            return found
    names = set(names_in(folder.path))
    if len(names) <= SMALL:
        found.after = found.watched = None
    else:
        is_on_time = seen and (found.watched is not None or not seen.is_due)
        found.after = Seen(seen.fully_at if seen and is_on_time else int(time.time()), stamp)
    indexed = known.names()
    found.new = sorted(names - indexed)
    has_all = len(indexed) + len(found.new) == len(names)
    missing = set() if has_all else {os.path.join(folder.path, one) for one in indexed - names}
    found.gone += known.files(sorted(missing))
    watched = None if found.watched is None else dict.fromkeys(found.watched)
    _compare((file for file in known.files(watched) if file.path not in missing), found)
    return found


def has_changed_as_a_whole(folder: Folder, known: KnownFolder) -> bool:
    """Whether a large folder has gained or lost a name, told without listing it."""
    seen = Seen.of(known.note())
    return bool(seen and not (seen.stamp and seen.stamp == _folder_stamp(folder.path)))


def trust_changes(
    folders: Folders, folder: Folder, advising: dict[str, tuple[str, bool]]
) -> dict[str, bool]:
    """For each failure whose file has gained or lost trust, whether it now has it."""
    untrusted = folders.untrusted(folder, list(advising))
    return {one: not was for path, (one, was) in advising.items() if was == (path in untrusted)}


def are_as_indexed(
    folders: Folders, folder: Folder, known: KnownFolder, paths: Sequence[str]
) -> bool:
    """Whether those of `paths` that are in the folder are unchanged, in stamp and in trust."""
    if not any(map(known.holds, paths)) or not os.path.isdir(folder.path):
        return True
    if any(stamp_of(file.path) != file.stamp for file in known.files(paths)):
        return False
    return not (folder.project and trust_changes(folders, folder, known.advising(paths)))


def _compare(files: Iterable[IndexedFile], found: Differences) -> None:
    for file in files:
        if (stamp := stamp_of(file.path)) != file.stamp:
            (found.gone if stamp is None else found.edited).append(file)


def _folder_stamp(path: str) -> str:
    """The folder's inode and times. Empty if so recent that another change might not show."""
    now_ns, status = time.time_ns(), os.stat(path)
    tick_ns = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
    if now_ns - status.st_ctime_ns < tick_ns:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_ctime_ns}"
