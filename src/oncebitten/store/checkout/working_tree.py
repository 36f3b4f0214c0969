"""A checkout's files as they are at a given time: on disk, or in git if it has moved on since."""

from __future__ import annotations

import os
import posixpath
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from oncebitten.model.manifest import Manifest
from oncebitten.store.checkout import manifests
from oncebitten.store.checkout.checkouts import PROJECT_FOLDER, git_folder_of
from oncebitten.store.checkout.git_history import MAX_FILE_BYTES, Entry, History
from oncebitten.store.documents import UnreadableError, read_bytes

_NOT_CODE = frozenset((".git", ".DS_Store", PROJECT_FOLDER))
_OTHERS_CODE = frozenset(("node_modules", "site-packages", "vendor", "venv", "target", "dist"))
_MAX_DEPTH = 4
_MAX_FOLDERS = 5000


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
        #: Why each manifest that could not be read could not.
        self.unreadable: dict[str, str] = {}
        self.has = cache(self._has)

    @property
    def is_on_disk(self) -> bool:
        return self._past is None

    def only_copy_of(self, entry: Entry) -> str | None:
        """The one committed file that is now just as this one was."""
        twins = self._by_content.get(entry.id, []) if entry.size else []
        return twins[0] if len(twins) == 1 and self.has(twins[0]) else None

    def _has(self, path: str) -> bool:
        """False only if it is surely not there."""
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
        """By path. One that can't be read lists nothing, and is in `unreadable`."""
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
        """The files and folders for which git's word is taken, and not the disk's."""
        if not self.history:
            return set()
        found = set[str]()
        for path in self.history.files if self._past else self.history.left_out:
            while path and path not in found:
                found.add(path)
                path = posixpath.dirname(path)
        return found

    def _on_disk(self) -> list[str]:
        """The files near the top. A home folder is no project's to look through."""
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
