"""Tell a capture file that a person deleted from one that went in a checkout's housekeeping.

Only the first withdraws its failure. `git clean`, `git stash`, a new clone and the removal of a
folder take every file of one kind: all the ignored ones, or all the untracked ones. So a deletion
counts as a person's only if an older file of the same kind is still beside it. Where that can't be
told, the failure stays, and `forget` removes it.
"""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterator, Sequence
from itertools import islice

from oncebitten.core.documents import UnreadableError
from oncebitten.core.git import Git
from oncebitten.core.project import git_folder_of
from oncebitten.store.captures.stamps import modified_ns, stamp_of
from oncebitten.store.fast.capture_files import IndexedFile

_GIT_TIMEOUT_S = 10
_MAX_SURVIVORS = 200
_QUIET_S, _MAX_WAITS = 0.05, 40


def deleted_by_hand(folder: str, gone: Sequence[IndexedFile], indexed: Container[str]) -> set[str]:
    """Return the paths in `gone` that a person deleted.

    `indexed` has the folder's indexed paths.
    """
    paths = {os.path.basename(file.path): file.path for file in gone}
    try:
        _wait_until_quiet(folder)
        entries = os.listdir(folder)
        if not entries:
            # Git leaves no empty folder, but a volume that is not mounted does.
            return set(paths.values()) if len(paths) == 1 else set()
        latest_ns = max(modified_ns(file.stamp) for file in gone)
        survivors = _older(folder, entries, indexed, latest_ns)
        if git_folder_of(folder):
            return {paths[name] for name in _not_by_git(folder, list(paths), survivors)}
        return set(paths.values()) if any(survivors) else set()
    except (OSError, UnreadableError):
        return set()


def is_tracked(path: str) -> bool:
    """Whether git tracks the file. True also if git fails."""
    folder, name = os.path.split(path)
    try:
        return bool(git_folder_of(folder)) and name in _tracked(Git(folder, _GIT_TIMEOUT_S))
    except UnreadableError:
        return True


def _wait_until_quiet(folder: str) -> None:
    """Wait for the folder to stop changing.

    Halfway through a `git clean`, the files that it has yet to reach look like survivors.
    """
    for _ in range(_MAX_WAITS):
        if not 0 <= time.time() - os.stat(folder).st_ctime < _QUIET_S:
            return
        time.sleep(_QUIET_S)


def _older(
    folder: str, entries: Sequence[str], indexed: Container[str], latest_ns: int
) -> Iterator[str]:
    """The entries that were there beside the missing files, such as the folder's `.gitignore`."""
    for name in entries:
        path = os.path.join(folder, name)
        if path in indexed or 0 < modified_ns(stamp_of(path) or "") <= latest_ns:
            yield name


def _not_by_git(folder: str, gone: Sequence[str], survivors: Iterator[str]) -> set[str]:
    git = Git(folder, _GIT_TIMEOUT_S)
    tracked = _tracked(git)
    # After `rm` the index still has a tracked file, and after `git rm` the last commit does.
    committed = git.names("ls-tree", "-z", "--name-only", "HEAD", statuses=(0, 128))
    by_hand = tracked.union(committed).intersection(gone)
    untracked = list(islice((name for name in survivors if name not in tracked), _MAX_SURVIVORS))
    ignored = git.ignored_among([*gone, *untracked])
    kinds_left = {name in ignored for name in untracked}
    alone = {name for name in gone if (name in ignored) in kinds_left} - by_hand
    return by_hand | (alone and alone - _ever_committed(git))


def _tracked(git: Git) -> set[str]:
    return set(git.names("ls-files", "-z"))


def _ever_committed(git: Git) -> set[str]:
    """The names in any commit. A checkout may remove these and leave the untracked files."""
    commits = git.run("rev-list", "--all", "--reflog", "--", ".").decode()
    listing = ("diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-z", "--name-only")
    return set(git.names(*listing, "--relative", "--", ".", given=commits)) if commits else set()
