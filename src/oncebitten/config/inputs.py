"""Read config and term files, and note their stamps for the cache."""

from __future__ import annotations

import os
import time
from itertools import filterfalse, islice

from oncebitten.config.cache import stamp_of
from oncebitten.core import bounded
from oncebitten.core.decoding import file_text

_MAX_FILE_BYTES = 4 << 20
#: File times move in steps of up to 10 ms.
_CLOCK_STEP_S = 0.012


class Inputs:
    """What a result was made from. Each file is read once, so what is trusted is what is used."""

    def __init__(self) -> None:
        self.stamps: dict[str, tuple[int, ...]] = {}
        self.real_paths: dict[str, str] = {}
        #: False once the result depends on a fault that may be temporary.
        self.is_lasting = True
        self._contents: dict[str, bytes] = {}

    def watch(self, path: str) -> None:
        """Record a path's stamp. Call this before reading the path."""
        stamp = self.stamps.setdefault(path, stamp_of(path))
        # A second write within one step of the clock would leave the stamp as it is.
        age_s = time.time() - stamp[0] / 1e9
        if 0 <= age_s < _CLOCK_STEP_S:
            time.sleep(_CLOCK_STEP_S - age_s)

    def resolve(self, path: str) -> str:
        return self.real_paths.setdefault(path, os.path.realpath(path))

    def content(self, path: str) -> bytes:
        """A file's bytes, read once.

        Raises OSError, also if it is too large or not a regular file.
        """
        if path not in self._contents:
            self.watch(path)
            self._contents[path] = bounded.read_file(path, _MAX_FILE_BYTES)
        return self._contents[path]

    def text(self, path: str) -> str:
        """A file's text, whatever its encoding, with its lines ending in LF."""
        text = file_text(self.content(path)).replace("\ufeff", "")
        return text.rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")

    def markdown_files(self, folder: str, max_folders: int) -> list[str]:
        """List Markdown files breadth first, skipping hidden ones and Logseq's old copies."""
        found, folders = [], [folder]
        for here in islice(folders, max_folders):
            self.watch(here)
            _, inner, names = next(os.walk(here), ("", [], []))
            inner = [os.path.join(here, n) for n in sorted(inner) if n[0] != "." and n != "logseq"]
            folders += filterfalse(os.path.islink, inner)
            found += [
                os.path.join(here, name)
                for name in sorted(names)
                if name[0] != "." and name.lower().endswith((".md", ".markdown"))
            ]
        return found
