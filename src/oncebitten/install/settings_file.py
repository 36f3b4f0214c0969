"""Read and replace a file of the user's, keeping its link, mode and owner, and a backup."""

from __future__ import annotations

import errno
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from oncebitten.clients.settings.protocol import MAX_SETTINGS_BYTES
from oncebitten.core import bounded
from oncebitten.core.digest import digest
from oncebitten.core.durable_files import write_durably
from oncebitten.core.files import home_folder


@dataclass(frozen=True, slots=True)
class Original:
    """How things were before our entry went in."""

    #: None where there was no file.
    text: str | None
    missing_folders: int


class SettingsFile:
    """Text stands for the exact bytes, valid UTF-8 or not; None stands for no file."""

    def __init__(self, path: Path, entry: tuple[str, ...] = ()) -> None:
        """`entry` separates the backups of two of our entries that are in one file."""
        self.path = path
        self._real = Path(os.path.realpath(path))
        name = f"{digest(ascii(str(self._real)) + ''.join(map(ascii, entry)))[:12]}-{path.name}"
        self.backup = Path(home_folder(), "backups", name)
        self._record = self.backup.with_name(f"{name}.original")

    def read(self) -> str | None:
        try:
            return bounded.read_file(self.path, MAX_SETTINGS_BYTES).decode(errors="surrogateescape")
        except FileNotFoundError:
            return None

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

    def installed_at(self) -> float:
        """When our entry went in. The file's own time moves whenever its client saves it."""
        return os.path.getmtime(self._record if self._record.exists() else self.path)

    def remember_original(self, text: str | None) -> None:
        missing = sum(not folder.exists() for folder in self._real.parents)
        if earlier := self.original():  # of a run that was killed once it had made them
            missing = max(missing, earlier.missing_folders)
        write_durably(str(self._record), json.dumps(asdict(Original(text, missing))).encode())

    def forget_original(self) -> None:
        """Remove the saved original, and the folders made for the file if they are empty."""
        original = self.original()
        for folder in self._real.parents[: original.missing_folders if original else 0]:
            with suppress(OSError):
                folder.rmdir()
        with suppress(OSError):
            self._record.unlink()

    def replace(self, before: str | None, after: str | None) -> None:
        def check_unchanged() -> None:
            if self.read() != before:
                raise OSError(errno.EBUSY, "Another program changed it just now", str(self.path))

        if before is not None:
            write_durably(str(self.backup), _encoded(before))
        if after is None:
            check_unchanged()
            self._real.unlink()
        else:
            self._real.parent.mkdir(parents=True, exist_ok=True)
            write_durably(str(self._real), _encoded(after), last_check=check_unchanged)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
