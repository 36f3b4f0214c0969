"""Where in a checkout a path is, when it was written in any folder, worktree or machine."""

from __future__ import annotations

import posixpath
import re

from oncebitten.diagnose.shell import split
from oncebitten.model.trace import Trace

_DRIVE = re.compile(r"^(?=[A-Za-z]:/)")
_WORKTREE = re.compile(r"(?:[._]|/\.claude/)worktrees/[^/]+")
#: How far below the top of an unknown checkout a session may have begun.
_MAX_DEPTH = 4


class Places:
    """For one failure. Paths in the checkout are relative to its top, and "" is the top."""

    def __init__(self, trace: Trace, root: str) -> None:
        self._root = root
        cwd = _posix(trace.cwd or root)
        #: Where the session began, to which learned advice is relative.
        self.start = _posix(trace.session_cwd) if trace.session_cwd else cwd
        if not _is_within(cwd, self.start):
            self.start = cwd
        #: Where the failing command ran, after the `cd`s before it.
        self.folder = cwd
        for part in split(trace.full_chain):
            if part.text == trace.command:
                break
            for words in (stage.words for stage in part.stages):
                if len(words) > 1 and words[0] in ("cd", "pushd"):
                    self.folder = joined(self.folder, words[-1])

    def of(self, word: str, folder: str) -> list[str]:
        """Each path in the checkout that a word written in a folder may mean, likeliest first."""
        path = joined(folder, word)
        if set(path) & set("$~"):
            return []
        if _is_within(path, self._root):
            return [path[len(self._root) :].strip("/")]
        if worktree := _WORKTREE.search(path):
            # Its name may have a slash in it, and then only the session's folder shows its top.
            tops = dict.fromkeys((path[: worktree.end()], self.start))
            return [path[len(top) :].strip("/") for top in tops if _is_within(path, top)]
        if not _is_within(path, self.start) or _is_within(self.start, self._root):
            return []
        # The session's folder may be the top of that checkout, or any folder above it may.
        below, above = path[len(self.start) :].strip("/"), self.start.split("/")[1:]
        depths = range(min(_MAX_DEPTH, len(above) - 1), -1, -1)
        return ["/".join([*above[len(above) - depth :], below]).strip("/") for depth in depths]


def joined(folder: str, word: str) -> str:
    return posixpath.normpath(posixpath.join(folder, _posix(word)))


def _posix(path: str) -> str:
    return _DRIVE.sub("/", path.replace("\\", "/")).rstrip("/") or "/"


def _is_within(path: str, folder: str) -> bool:
    """A worktree that is kept inside a checkout is another checkout."""
    is_below = f"{path}/".startswith(f"{folder.rstrip('/')}/")
    return is_below and not _WORKTREE.search(path, len(folder))
