"""Read and replace a file of the user's, keeping its link, mode and owner, and a backup."""

from __future__ import annotations

import errno
import json
import os
import stat
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from oncebitten.store.files import write_whole
from oncebitten.store.home import home_folder
from oncebitten.text.digest import digest


@dataclass(frozen=True, slots=True)
class Original:
    """How things were before our entry went in."""

    #: None where there was no file.
    text: str | None
    missing_folders: int


class SettingsFile:
    """Text stands for the exact bytes, valid UTF-8 or not; None stands for no file."""

    def __init__(self, path: Path, entry: tuple[str, ...] = ()) -> None:
        """`entry` keeps apart the records of two things of ours that are in one file."""
        self.path = path
        self._real = Path(os.path.realpath(path))
        name = f"{digest(ascii(str(self._real)) + ''.join(map(ascii, entry)))[:12]}-{path.name}"
        self.backup = Path(home_folder(), "backups", name)
        self._record = self.backup.with_name(f"{name}.original")

    def read(self) -> str | None:
        try:
            if not stat.S_ISREG(self.path.stat().st_mode):
                raise OSError(errno.EINVAL, "Not a regular file", str(self.path))
        except FileNotFoundError:
            return None
        return self.path.read_bytes().decode(errors="surrogateescape")

    def check_writable(self) -> None:
        folder = next(folder for folder in self._real.parents if folder.exists())
        for place in (folder, self._real):
            if place.exists() and not os.access(place, os.W_OK):
                raise OSError(errno.EACCES, "Not writable", str(self.path))

    def original(self) -> Original | None:
        try:
            return Original(**json.loads(self._record.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def remember_original(self, text: str | None) -> None:
        missing = sum(not folder.exists() for folder in self._real.parents)
        write_whole(str(self._record), json.dumps(asdict(Original(text, missing))).encode())

    def forget_original(self) -> None:
        """Also removes the folders that were made for the file, if nothing else is in them."""
        original = self.original()
        with suppress(OSError):
            self._record.unlink()
            for folder in self._real.parents[: original.missing_folders if original else 0]:
                folder.rmdir()

    def replace(self, before: str | None, after: str | None) -> None:
        if before is not None:
            write_whole(str(self.backup), _encoded(before))
        if self.read() != before:
            raise OSError(errno.EBUSY, "Another program changed it just now", str(self.path))
        if after is None:
            self._real.unlink()
        else:
            self._write(_encoded(after))

    def _write(self, content: bytes) -> None:
        self._real.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(prefix=f".{self._real.name}.", dir=self._real.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
                if self._real.exists():
                    status = self._real.stat()
                    with suppress(PermissionError):
                        os.fchown(descriptor, status.st_uid, status.st_gid)
                    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, self._real)
        finally:
            Path(draft).unlink(missing_ok=True)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
