"""A checkout's files as they are at a given time: on disk, or in git if it has moved on since."""

from __future__ import annotations

import os
import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate, islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from oncebitten.core.documents import UnreadableError, read_bytes
from oncebitten.core.git import Git
from oncebitten.core.project import PROJECT_FOLDER, git_folder_of
from oncebitten.staleness import manifests
from oncebitten.staleness.manifests import Manifest

_MAX_COMMITS = 200_000
MAX_FILE_BYTES = 16 << 20
_BYTES_PER_CALL = 64 << 20
_FOUND = re.compile(rb"([0-9a-f]{40,64}) (blob|tree) ([0-9]+)")

_NOT_CODE = frozenset((".git", ".DS_Store", PROJECT_FOLDER))
_OTHERS_CODE = frozenset(("node_modules", "site-packages", "vendor", "venv", "target", "dist"))
_MAX_DEPTH = 4
_MAX_FOLDERS = 5000


# Read a checkout's history, with a few calls to git however much is asked.
#
# Only plumbing is run, which reads no diff driver, filter, pager or signature program from the
# repository's config, and writes nothing.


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
        """The branch's commit at that time. None if history is too short, as in a shallow clone."""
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
        """Prefetch, in one call to git, what `entry` returns for these commits and paths."""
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
        """Yield each distinct file's content. Folders and very large files are left out."""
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


class WorkingTree:
    """Raises UnreadableError where it is no evidence of anything."""

    def __init__(self, root: str, now: float) -> None:
        self.root = root
        try:
            if not set(os.listdir(root)) - _NOT_CODE:
                raise UnreadableError("the checkout is empty")
        except OSError as error:
            raise UnreadableError(error.strerror or "it can't be read") from None
        self.history = History(root, now) if git_folder_of(root) else None
        #: Set if the files on disk are of a later time.
        self._past = self.history if self.history and self.history.is_ahead else None
        if self._past and not self._past.head:
            raise UnreadableError("its history starts after the time of the sweep")
        #: The reason for each manifest that could not be read.
        self.unreadable: dict[str, str] = {}
        self.has = cache(self._has)

    @property
    def is_on_disk(self) -> bool:
        return self._past is None

    def only_copy_of(self, entry: Entry) -> str | None:
        """The path of the only committed file with this entry's content, if there is just one."""
        twins = self._by_content.get(entry.id, []) if entry.size else []
        return twins[0] if len(twins) == 1 and self.has(twins[0]) else None

    def _has(self, path: str) -> bool:
        """Whether the path exists. False only if it surely does not."""
        if self._past:
            return not path or path in self._in_git
        try:
            os.lstat(os.path.join(self.root, path))
        except (FileNotFoundError, NotADirectoryError):
            # What a link leads to may only be unmounted.
            folders = (os.path.join(self.root, one) for one in PurePosixPath(path).parents[:-1])
            return any(map(os.path.islink, folders)) or path in self._in_git
        except (OSError, ValueError):
            pass
        return True

    @cached_property
    def manifests(self) -> dict[str, Manifest]:
        """The manifests by path. An unreadable one is empty, and is listed in `unreadable`."""
        tracked = self.history.files if self.history else ()
        found, contents = {}, dict[str, bytes]()
        kinds = {
            path: kind
            for path in {*tracked, *(() if self._past else self._on_disk())}
            if (kind := manifests.kind_of(path)) and not _OTHERS_CODE & set(path.split("/"))
        }
        if (past := self._past) and (head := past.head):
            past.look_up((head, path) for path in kinds)
            entries = {path: entry for path in kinds if (entry := past.entry(head, path))}
            read = dict(past.contents(entries.values()))
            contents = {path: read[entry] for path, entry in entries.items() if entry in read}
        for path in sorted(filter(self.has, kinds)):
            try:
                file = os.path.join(self.root, path)
                content = (
                    contents.get(path, b"") if self._past else read_bytes(file, MAX_FILE_BYTES)
                )
                found[path] = manifests.parse(path, content)
            except UnreadableError as error:
                found[path], self.unreadable[path] = Manifest(*kinds[path]), str(error)
        return found

    @cached_property
    def _by_content(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, content_id in self.history.files.items() if self.history else ():
            found.setdefault(content_id, []).append(path)
        return found

    @cached_property
    def _in_git(self) -> set[str]:
        """The paths that count as present because git has them, whatever the disk has."""
        if not self.history:
            return set()
        found = set[str]()
        for path in self.history.files if self._past else self.history.left_out:
            while path and path not in found:
                found.add(path)
                path = posixpath.dirname(path)
        return found

    def _on_disk(self) -> list[str]:
        """List the files near the top of the checkout. A home folder's subfolders are skipped."""
        is_home = self.root in ("/", os.path.realpath(os.path.expanduser("~")))
        found = []
        for folder, folders, names in islice(os.walk(self.root), 1 if is_home else _MAX_FOLDERS):
            place = Path(folder).relative_to(self.root)
            if place.parts and ".git" in (*folders, *names):
                folders.clear()
                continue
            found += ["/".join((*place.parts, name)) for name in names]
            own = (one for one in folders if one[0] != "." and one not in _OTHERS_CODE)
            folders[:] = sorted(own) if len(place.parts) < _MAX_DEPTH else []
        return found
