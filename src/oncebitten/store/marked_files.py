"""Change our block in a file, and keep its other bytes, its link, its mode and its owner."""

from __future__ import annotations

import errno
import os
from typing import Literal

from oncebitten.store import marked_block
from oncebitten.store.documents import UnreadableError, read_bytes
from oncebitten.store.durable_files import write_durably
from oncebitten.store.files import write_whole
from oncebitten.text.decoding import encoding_of

Change = Literal["created", "updated", "removed", "unchanged"]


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
            raise UnreadableError("it is not text in UTF-8 or UTF-16")
        #: None if it has no block.
        self.body = marked_block.body_of(self._text)

    def put(self, body: str) -> Change:
        text = marked_block.with_block(self._text, body)
        if text == self._text:
            return "unchanged"
        self._replace(text)
        return "created" if self._content is None else "updated"

    def clear(self) -> Change:
        """Take the block out, and delete the file if that was all of it and it is no link."""
        if self.body is None:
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
            os.stat(self.real)
        except FileNotFoundError:
            return None
        return read_bytes(self.real)

    def _check_may_replace(self) -> None:
        if self._read() != self._content:
            raise OSError(errno.EBUSY, "another program changed it just now")
        # Renaming over a file takes no permission on the file itself.
        if self._content is not None and not (
            os.access(self.real, os.W_OK) and os.stat(self.real).st_mode & 0o222
        ):
            raise OSError(errno.EACCES, "it is read-only")

    def _replace(self, text: str) -> None:
        content = text.encode(self._encoding, self._errors)
        if self._is_private:
            # A store may have thousands of these, and each is made again if a power cut takes it.
            self._check_may_replace()
            write_whole(self.real, content)
        else:
            os.makedirs(os.path.dirname(self.real), exist_ok=True)
            write_durably(self.real, content, 0o666, self._check_may_replace)
