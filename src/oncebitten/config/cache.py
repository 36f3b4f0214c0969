"""Compiled settings, which hold for as long as nothing that they came from changes. Light."""

from __future__ import annotations

import _sre  # type: ignore[import-not-found]
import marshal
import os
import sys

from oncebitten import __version__
from oncebitten.core.digest import digest
from oncebitten.core.regex import PRECOMPILED
from oncebitten.core.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from typing import Any

    from oncebitten.config.places import Places

    Stamp = tuple[int, ...]
    Programs = dict[str, tuple[Any, ...]]

_SEAL_BYTES = 64
_programs: Programs = {}


def read(places: Places) -> Settings | None:
    """The cached settings. None if the cache is missing, damaged or out of date."""
    try:
        with open(_path(places), "rb", buffering=0) as file:
            content = file.read()
        body = content[_SEAL_BYTES:]
        if content[:_SEAL_BYTES] != _seal(places, body):
            return None
        stamps, real_paths, values, programs = marshal.loads(body)
        settings = Settings(**values)
    except (EOFError, OSError, TypeError, ValueError):
        return None
    if any(stamp_of(path) != stamp for path, stamp in stamps.items()):
        return None
    if any(os.path.realpath(path) != real for path, real in real_paths.items()):
        return None
    _programs.update(programs)
    return settings


def write(
    places: Places,
    settings: Settings,
    stamps: dict[str, Stamp],
    real_paths: dict[str, str],
    programs: Programs,
) -> None:
    from oncebitten.core.files import write_whole

    body = marshal.dumps((stamps, real_paths, vars(settings), programs))
    try:
        write_whole(_path(places), _seal(places, body) + body)
    except OSError:
        pass


def stamp_of(path: str) -> Stamp:
    """A file's times, size and inode. The ctime comes first: unlike the mtime, it can't be set."""
    try:
        status = os.stat(path)
    except OSError as error:
        return 0, error.errno or 0, os.path.islink(path)
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _path(places: Places) -> str:
    name = digest(ascii(places.root) + places.lessons)[:32]
    return os.path.join(places.home, "cache", f"settings-{name}")


def _seal(places: Places, body: bytes) -> bytes:
    """A checksum of the body, and of what else the settings depend on."""
    context = (sys.version, __version__, os.environ.get("HOME"), vars(places))
    return digest(ascii(context) + body.decode("latin-1")).encode()


def _compiled(pattern: str) -> re.Pattern[str] | None:
    program = _programs.get(pattern)
    return _sre.compile(pattern, *program) if program else None


PRECOMPILED.append(_compiled)
