"""How far a transcript has been searched for a compaction that its client does not announce."""

from __future__ import annotations

import os

from oncebitten.core.digest import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_KEPT_S = 30 * 86400
_PLACE_BYTES = 8


def start(home: str, transcript: str, now: float) -> None:
    """Watch the transcript from its present end."""
    from oncebitten.core.files import write_whole

    path = _path(home, transcript)
    folder = os.path.dirname(path)
    size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        try:
            if entry.stat().st_mtime < now - _KEPT_S:
                os.unlink(entry.path)
        except FileNotFoundError:
            continue  # another session's hook was first
    write_whole(path, size.to_bytes(_PLACE_BYTES))


def is_compacted(home: str, transcript: str, look: Callable[[str, int], tuple[bool, int]]) -> bool:
    """Search what was added since the last time. False for a transcript that is not watched."""
    try:
        with open(_path(home, transcript), "r+b", buffering=0) as file:
            is_found, place = look(transcript, int.from_bytes(file.read(_PLACE_BYTES)))
            os.pwrite(file.fileno(), place.to_bytes(_PLACE_BYTES), 0)
    except OSError:
        return False
    return is_found


def _path(home: str, transcript: str) -> str:
    return os.path.join(home, "bookmarks", digest(transcript)[:32])
