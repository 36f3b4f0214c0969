"""Read a checkout's history, with a few calls to git however much is asked.

Only plumbing is run, which reads no diff driver, filter, pager or signature program from the
repository's config, and writes nothing.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from oncebitten.store.checkout.git import Git

_MAX_COMMITS = 200_000
MAX_FILE_BYTES = 16 << 20
_BYTES_PER_CALL = 64 << 20
_FOUND = re.compile(rb"([0-9a-f]{40,64}) (blob|tree) ([0-9]+)")


class Entry(NamedTuple):
    """A file or folder in a commit."""

    id: str
    is_file: bool
    size: int


class History:
    """Of the branch that is checked out, up to `now`. Raises UnreadableError if git fails."""

    def __init__(self, root: str, now: float) -> None:
        self.git = Git(root)
        self._entries: dict[tuple[str, str], Entry | None] = {}
        listing = self.git.run(
            *("rev-list", "--ignore-missing", "--topo-order", f"--max-count={_MAX_COMMITS}"),
            *("--format=%H %at %ct %P", "--encoding=UTF-8", "HEAD", "--"),
        )
        rows = [row.split() for row in listing.decode().split("\n") if row[:7] != "commit "]
        commits = {row[0]: row[1:] for row in rows if len(row) > 2}
        line, commit = [], next(iter(commits), "")
        while commit in commits:
            line.append(commit)
            commit = "".join(commits[commit][2:3])
        #: The branch's own commits, oldest first. None landed later than the one after it.
        self._line = line[::-1]
        self._times = list(accumulate((int(commits[one][1]) for one in line), min))[::-1]
        self._landed = dict(zip(self._line, self._times, strict=True))
        self._written = sorted((int(row[0]), commit) for commit, row in commits.items())
        self.head = self.commit_at(now)
        #: The checkout has moved on since `now`, so its files say nothing of that time.
        self.is_ahead = bool(line) and self.head != line[0]

    def commit_at(self, at: float) -> str | None:
        """None where the history does not go back so far, as in a shallow clone."""
        place = bisect_right(self._times, at)
        return self._line[place - 1] if place else None

    def under_way(self, start: float, end: float) -> list[str]:
        """Commits written in that time which reached the branch by a merge or a later rebase."""
        first, last = (
            bisect_left(self._written, at, key=lambda one: one[0]) for at in (start, end)
        )
        written = (commit for _, commit in self._written[first:last])
        return [commit for commit in written if self._landed.get(commit, end + 1) > end]

    def look_up(self, wanted: Iterable[tuple[str, str]]) -> None:
        """Make ready, in one call, the answers of `entry` for these commits and paths."""
        new = [one for one in dict.fromkeys(wanted) if one not in self._entries]
        self._entries |= dict.fromkeys(new)
        if new := [(commit, path) for commit, path in new if path.isprintable()]:
            asked = "".join(f"{commit}:{path}\n" for commit, path in new)
            answers = self.git.run("cat-file", "--batch-check", "--buffer", given=asked)
            for one, answer in zip(new, answers.splitlines(), strict=True):
                if found := _FOUND.fullmatch(answer):
                    self._entries[one] = Entry(
                        found[1].decode(), found[2] == b"blob", int(found[3])
                    )

    def entry(self, commit: str, path: str) -> Entry | None:
        self.look_up([(commit, path)])
        return self._entries[commit, path]

    def contents(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, bytes]]:
        """Each file's once. Folders and very large files are left out."""
        waiting = [one for one in set(entries) if one.is_file and one.size <= MAX_FILE_BYTES]
        while waiting:
            count = bisect_right(list(accumulate(one.size for one in waiting)), _BYTES_PER_CALL)
            batch, waiting = waiting[:count], waiting[count:]
            asked = "".join(f"{one.id}\n" for one in batch)
            answer, at = self.git.run("cat-file", "--batch", "--buffer", given=asked), 0
            for one in batch:
                start = answer.index(b"\n", at) + 1
                yield one, answer[start : start + one.size]
                at = start + one.size + 1

    @cached_property
    def files(self) -> dict[str, str]:
        """The id of each file in `head`, by its path."""
        rows = self.git.names("ls-tree", "-r", "-z", self.head) if self.head else []
        return {row.partition("\t")[2]: row.partition("\t")[0].split()[2] for row in rows}

    @cached_property
    def left_out(self) -> list[str]:
        """The files that a sparse checkout has, but not on disk."""
        return [row[2:] for row in self.git.names("ls-files", "-z", "-t") if row[0] == "S"]
