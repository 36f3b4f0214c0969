"""Read from a file or a pipe, and no more than a limit. Light."""

from __future__ import annotations

import io
import posix  # `os` takes longer to import than the hook takes over a call that worked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from os import PathLike
    from typing import IO

_CHUNK_BYTES = 1 << 18
_KIND_BITS, _PLAIN, _PIPE = 0o170000, 0o100000, 0o010000


class Refusal(OSError):
    """Its `strerror` says why, in words that can follow a file's name and a colon."""

    def __init__(self, reason: str, path: str | PathLike[str] | None = None) -> None:
        super().__init__(0, reason, path and posix.fspath(path))


def size_in_words(size_bytes: int) -> str:
    return f"{size_bytes >> 30} GiB" if size_bytes >> 30 else f"{size_bytes >> 20} MiB"


def larger_than(max_bytes: int) -> str:
    return f"larger than {size_in_words(max_bytes)}"


def open_file(
    path: str | PathLike[str], max_bytes: int = 0, *, may_be_pipe: bool = False
) -> io.BufferedReader:
    """Never waits for a pipe's writer, and never opens a device, which may have no end."""
    status = posix.stat(path)
    if status.st_mode & _KIND_BITS not in (_PLAIN, _PIPE if may_be_pipe else _PLAIN):
        raise Refusal("not a plain file", path)
    if 0 < max_bytes < status.st_size:
        raise Refusal(larger_than(max_bytes), path)
    descriptor = posix.open(path, posix.O_RDONLY | posix.O_NONBLOCK)
    posix.set_blocking(descriptor, True)
    return open(descriptor, "rb")


def read_file(path: str | PathLike[str], max_bytes: int) -> bytes:
    """Raises OSError."""
    with open_file(path, max_bytes) as file:
        return read_rest(file, max_bytes, path)


def read_rest(
    stream: IO[bytes], max_bytes: int, path: str | PathLike[str], start: bytes = b""
) -> bytes:
    """`start` is what has been read already. Raises OSError."""
    # In pieces, since a read sets aside all the memory that it is asked for.
    content = io.BytesIO()
    content.write(start)
    while chunk := stream.read(_CHUNK_BYTES):
        content.write(chunk)
        if content.tell() > max_bytes:
            raise Refusal(larger_than(max_bytes), path)
    return content.getvalue()


def lines(stream: IO[bytes], max_bytes: int) -> Iterator[bytes]:
    """With their endings. One that is too long is passed over, and given as empty."""
    while line := stream.readline(max_bytes + 1):
        if len(line) > max_bytes:
            while line and not line.endswith(b"\n"):
                line = stream.readline(_CHUNK_BYTES)
            line = b""
        yield line


def stream_of(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunks(chunks), _CHUNK_BYTES)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._unread = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        ready = self._unread or memoryview(next(self._chunks, b""))
        data, self._unread = ready[: len(buffer)], ready[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def lines_added(path: str, start: int, most_bytes: int) -> tuple[bytes, int]:
    """The whole lines past byte `start`, within the file's last `most_bytes`, and where they end.

    A file that can't be read has none.
    """
    try:
        with open_file(path) as file:
            size = file.seek(0, 2)
            start = file.seek(max(min(start, size), size - most_bytes))
            added = file.read(most_bytes)
    except (OSError, ValueError):
        return b"", start
    whole = added[: added.rfind(b"\n") + 1]
    return whole, start + len(whole)
