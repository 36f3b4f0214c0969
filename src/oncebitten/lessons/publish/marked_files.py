"""Change our marked block in a Markdown file, and keep the rest of it as it is."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from oncebitten.core.decoding import encoding_of
from oncebitten.core.documents import UnreadableError, read_bytes
from oncebitten.core.durable_files import write_durably
from oncebitten.core.files import write_whole

Change = Literal["created", "updated", "removed", "unchanged"]

BEGIN, END = "<!-- oncebitten:begin -->", "<!-- oncebitten:end -->"
_MARKER_WORD = re.compile(r"(?i)(oncebitten:)(begin|end)")
#: Found many times faster than the whole word, since it starts with a plain character.
_MARKER_END = re.compile(r":(?i:begin|end)")
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_CONFLICT = re.compile(r"(?:<{7}|>{7}) ")
_BOM = "\ufeff"


# Change our block in a file, and keep its other bytes, its link, its mode and its owner.


def stamp_of(path: str) -> str:
    """It changes with the file, even where a tool puts the file's time back. Empty for no file."""
    try:
        found = os.stat(path)
    except OSError:
        return ""
    return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


class MarkedFile:
    """A file as it was when it was read. Raises UnreadableError or OSError."""

    def __init__(self, path: str, *, is_private: bool = False, real: str = "") -> None:
        self._path, self.real = path, real or os.path.realpath(path)
        self._is_private = is_private
        self.stamp = stamp_of(self.real)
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
        self.body = body_of(self._text)

    def put(self, body: str) -> Change:
        text = with_block(self._text, body)
        if text == self._text:
            return "unchanged"
        self._replace(text)
        return "created" if self._content is None else "updated"

    def clear(self) -> Change:
        """Take the block out, and delete the file if that was all of it and it is no link."""
        if self.body is None:
            return "unchanged"
        text = without_block(self._text)
        if is_blank(text) and not os.path.islink(self._path):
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


# Our block in a Markdown text that is otherwise someone else's.


class _Block(NamedTuple):
    #: From the first character of one marker's line to the last of the other's.
    start: int
    end: int
    newline: str


def body_of(text: str) -> str | None:
    """What stands between the markers, with LF line ends. None if there is no block."""
    block = _find(text)
    if block is None:
        return None
    whole = text[block.start : block.end].replace("\r\n", "\n").replace("\r", "\n")
    return whole.partition("\n")[2].rpartition("\n")[0].strip()


def with_block(text: str, body: str) -> str:
    """The text with this as its block, which goes at the end if it has none yet."""
    block = _find(text)
    newline = block.newline if block else _first_newline(text)
    body = _MARKER_WORD.sub(r"\1 \2", body) if _MARKER_END.search(body) else body
    ours = f"{BEGIN}\n\n{body}\n\n{END}".replace("\n", newline)
    if block:
        return text[: block.start] + ours + text[block.end :]
    if not text.removeprefix(_BOM):
        return text + ours + newline
    return text + newline + (ours + newline if text.endswith(("\r", "\n")) else newline + ours)


def without_block(text: str) -> str:
    """Undoes `with_block`, the blank line that it put before the block included."""
    block = _find(text)
    if block is None:
        return text
    before, after, newline = text[: block.start], text[block.end :], block.newline
    if not after:
        return before.removesuffix(newline * 2)
    if after == newline and before.removesuffix(newline).endswith(("\r", "\n")):
        return before.removesuffix(newline)
    return before + after.removeprefix(newline)


def is_blank(text: str) -> bool:
    return not text.removeprefix(_BOM).strip()


def _find(text: str) -> _Block | None:
    """Raises UnreadableError where it can't be told what is ours."""
    markers: list[re.Match[str]] = []
    first_line = 0
    for number, line in _telling_lines(text):
        if _CONFLICT.match(line[1]):
            raise UnreadableError("it has a merge conflict", number)
        word = _MARKER_WORD.search(line[1])
        if not word or "`" in line[1][: word.start()]:  # prose may speak of a marker
            continue
        if len(markers) == 2 or line[1].strip() != (END if markers else BEGIN):
            raise UnreadableError("a marker is damaged, doubled or out of order", number)
        markers.append(line)
        first_line = first_line or number
    if len(markers) == 1:
        raise UnreadableError(f"the block that starts here has no {END}", first_line)
    return _Block(markers[0].start(), markers[1].end(1), markers[0][2]) if markers else None


def _telling_lines(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """The lines that may be a marker or a conflict, each with its number."""
    places = [found.start() for found in _MARKER_END.finditer(text)]
    if "<<<<<<< " in text or ">>>>>>> " in text:
        places += (found.start() for found in _CONFLICT.finditer(text))
    starts = {max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1 for at in places}
    for start in sorted(starts):
        number = 1 + text.count("\n", 0, start)
        if "\r" in text:
            number += text.count("\r", 0, start) - text.count("\r\n", 0, start)
        if line := _LINE.match(text, start or text.startswith(_BOM)):
            yield number, line


def _first_newline(text: str) -> str:
    line = _LINE.match(text)
    return (line and line[2]) or "\n"
