"""Read a transcript that is compressed with Zstandard, as Codex does to its old ones."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import IO

from oncebitten.core import bounded

ENDING = ".zst"
MAGIC = b"\x28\xb5\x2f\xfd"
#: A transcript shrinks some tens of times. A small one may be of one line repeated.
_MAX_RATIO, _ANY_RATIO_BYTES = 1000, 32 << 20
_CHUNK_BYTES = 1 << 18


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """The content, as a stream. A read raises `bounded.Refusal` where it can't go on."""
    return bounded.stream_of(_chunks(file))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    room = max(_ANY_RATIO_BYTES, _MAX_RATIO * os.fstat(file.fileno()).st_size)
    try:
        with zstd.ZstdFile(file) as content:
            while chunk := content.read(_CHUNK_BYTES):
                if (room := room - len(chunk)) < 0:
                    raise bounded.Refusal(f"it unpacks to over {_MAX_RATIO:,} times its size")
                yield chunk
    except EOFError:
        raise bounded.Refusal("its compressed data is cut short") from None
    except zstd.ZstdError:
        raise bounded.Refusal("its compressed data is damaged") from None
