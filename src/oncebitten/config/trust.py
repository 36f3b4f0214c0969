"""Which of a project's files are trusted: the user's own, and those passed by `trust`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from oncebitten.config.inputs import Inputs
from oncebitten.config.places import is_inside
from oncebitten.core.digest import digest
from oncebitten.core.durable_files import write_durably
from oncebitten.core.project import git_folder_of, record_path, records_folder

#: Of so many versions of a project's lesson files, the latest are kept.
_MAX_CHECKSUMS = 5000


class Record(NamedTuple):
    """What the user has said about one project. Kept under home, out of the project's reach."""

    root: str
    is_initialised: bool
    #: The checksum that each file had when it was trusted, by its path from the root.
    checksums: dict[str, str]


def untrusted(root: str, home: str, paths: Iterable[str], inputs: Inputs | None = None) -> set[str]:
    """The paths that came with the repository, and are not trusted in their present state.

    A path outside the project, or in home, did not come with it. Git is run once at most.
    """
    if not root:
        return set()
    inputs = inputs or Inputs()
    inputs.watch(record_path(os.path.realpath(root), home))
    record = read_record(root, home)
    doubtful = {
        path: names
        for path, names in names_in_project(root, home, paths).items()
        if names[0] not in record.checksums or record.checksums[names[0]] != checksum(path, inputs)
    }
    if not doubtful or not record.is_initialised:
        return set(doubtful)
    git_folder = git_folder_of(record.root)
    inputs.watch(os.path.join(git_folder or os.path.join(record.root, ".git"), "index"))
    if not git_folder:
        return set()
    from oncebitten.core.git import tracked_among

    tracked = tracked_among(record.root, (name for names in doubtful.values() for name in names))
    if tracked is None:
        inputs.is_lasting = False
        return set(doubtful)
    return {path for path, names in doubtful.items() if tracked.intersection(names)}


def is_trusted(root: str, home: str, path: str) -> bool:
    return not untrusted(root, home, [path])


def known_roots(home: str) -> list[str]:
    """The projects in which `init` or `trust` ran. Some may be gone."""
    folder = records_folder(home)
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json")]
    except OSError:
        return []
    records = (_parse(os.path.join(folder, name)) for name in names)
    return sorted({record.root for record in records if record})


def read_record(root: str, home: str) -> Record:
    """Read a project's trust record. One that is missing or damaged trusts nothing."""
    root = os.path.realpath(root)
    return _parse(record_path(root, home)) or Record(root, False, {})


def write_record(record: Record, home: str) -> None:
    text = json.dumps(record._asdict(), indent=1, sort_keys=True)
    write_durably(record_path(record.root, home), f"{text}\n".encode())


class LessonRecord(NamedTuple):
    """Checksums of a project's lesson files. With no names, it holds in any branch or worktree."""

    trusted: list[str]
    #: Those that `share` wrote here, and may replace.
    written: list[str]


def read_lesson_record(root: str, home: str, inputs: Inputs | None = None) -> LessonRecord:
    """One that is missing or damaged trusts nothing."""
    try:
        given = json.loads((inputs or Inputs()).content(_lesson_record_path(root, home)))
        return LessonRecord(*(list(map(str, given[name])) for name in LessonRecord._fields))
    except (KeyError, OSError, RecursionError, TypeError, ValueError):
        return LessonRecord([], [])


def write_lesson_record(root: str, home: str, record: LessonRecord) -> None:
    kept = {
        name: list(dict.fromkeys(reversed(checksums)))[:_MAX_CHECKSUMS][::-1]
        for name, checksums in record._asdict().items()
    }
    write_durably(_lesson_record_path(root, home), f"{json.dumps(kept, indent=1)}\n".encode())


def _lesson_record_path(root: str, home: str) -> str:
    return record_path(os.path.realpath(root), home).removesuffix(".json") + ".lessons"


def checksum(path: str, inputs: Inputs) -> str | None:
    try:
        return digest(inputs.content(path).decode("latin-1"))
    except OSError:
        return None


def names_in_project(root: str, home: str, paths: Iterable[str]) -> dict[str, list[str]]:
    """For each path in the project, its name from the root as written, then as links resolve."""
    real_folder = cache(os.path.realpath)
    real_root, real_home = real_folder(root), real_folder(home)
    # A project may lie inside home, or home inside a project: the inner one holds the path.
    home_is_inner = is_inside(real_home, real_root)
    found = {}
    for path in paths:
        written = os.path.abspath(os.path.join(real_root, path))
        if is_inside(written, root):
            written = os.path.join(real_root, written[len(root) :].lstrip("/"))
        folder, name = os.path.split(written)
        real = os.path.join(real_folder(folder), name)
        real = os.path.realpath(real) if os.path.islink(real) else real
        if names := [
            form[len(real_root) :].lstrip("/") or "."
            for form in (written, real)
            if is_inside(form, real_root) and not (home_is_inner and is_inside(form, real_home))
        ]:
            found[path] = names
    return found


def _parse(path: str) -> Record | None:
    try:
        with open(path, "rb") as file:
            record = Record(**json.load(file))
    except (OSError, RecursionError, TypeError, ValueError):
        return None
    return record if tuple(map(type, record)) == (str, bool, dict) else None
