"""Change our block in a file, and keep its other bytes, its link, its mode and its owner."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import suppress
from typing import Literal

from oncebitten.store import marked_block
from oncebitten.store.documents import UnreadableError, encoding_of
from oncebitten.store.files import make_folder

Change = Literal["created", "updated", "removed", "unchanged"]
_MAX_BYTES = 16 << 20


class MarkedFile:
    """A file as it was when it was read. Raises UnreadableError or OSError."""

    def __init__(self, path: str, *, is_private: bool = False) -> None:
        self._path, self.real = path, os.path.realpath(path)
        self._is_private = is_private
        self._content = self._read()
        self._encoding = encoding_of(self._content or b"")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        try:
            self._text = (self._content or b"").decode(self._encoding, self._errors)
        except UnicodeError:
            raise UnreadableError("it is not whole UTF-16") from None
        if "\0" in self._text:
            raise UnreadableError("it is not text in UTF-8, or in UTF-16 with a byte order mark")
        self.has_block = marked_block.has_block(self._text)

    def put(self, body: str) -> Change:
        text = marked_block.with_block(self._text, body)
        if text == self._text:
            return "unchanged"
        self._replace(text)
        return "created" if self._content is None else "updated"

    def clear(self) -> Change:
        """Take the block out, and delete the file if that was all of it and it is no link."""
        if not self.has_block:
            return "unchanged"
        text = marked_block.without_block(self._text)
        if marked_block.is_blank(text) and not os.path.islink(self._path):
            self._check_may_replace()
            os.unlink(self.real)
            return "removed"
        self._replace(text)
        return "updated"

    def _read(self) -> bytes | None:
        try:
            status = os.stat(self.real)
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("it is not a plain file")
        if status.st_size > _MAX_BYTES:
            raise UnreadableError(f"it is larger than {_MAX_BYTES >> 20} MB")
        with open(self.real, "rb") as file:
            return file.read()

    def _check_may_replace(self) -> None:
        if self._read() != self._content:
            raise OSError(errno.EBUSY, "another program changed it just now")
        # Renaming over a file takes no permission on the file itself.
        if self._content is not None and not (
            os.access(self.real, os.W_OK) and os.stat(self.real).st_mode & 0o222
        ):
            raise OSError(errno.EACCES, "it is read-only")

    def _replace(self, text: str) -> None:
        folder = os.path.dirname(self.real)
        if self._is_private:
            make_folder(folder)
        else:
            os.makedirs(folder, exist_ok=True)
        draft = os.path.join(folder, f".oncebitten-{os.urandom(4).hex()}.tmp")
        mode = 0o666 if self._content is None and not self._is_private else 0o600
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(text.encode(self._encoding, self._errors))
                if self._content is not None:
                    status = os.stat(self.real)
                    with suppress(PermissionError):
                        os.chown(draft, status.st_uid, status.st_gid)
                    os.chmod(draft, stat.S_IMODE(status.st_mode))
                if self._content is not None and not self._is_private:  # ours can be made again
                    file.flush()
                    os.fsync(file.fileno())
            self._check_may_replace()
            os.replace(draft, self.real)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
