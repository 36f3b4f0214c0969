"""Take in an export, or capture files of ours or of Terraphim's."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import IO

from oncebitten.core import bounded
from oncebitten.core.capture import Capture
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import InputError
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean
from oncebitten.ingest.captures import failures as capture_failures
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.imports.exports import restore
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store import export_format, failures, verdicts
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures import terraphim
from oncebitten.store.captures.folders import Folders, project_named, project_of, resolved
from oncebitten.store.database import Database

_CHUNK_BYTES = 1 << 18
#: Where to look for captures inside the folder that is given.
_SUBFOLDERS = ("", "learnings", ".terraphim/learnings", ".oncebitten/learnings")


@dataclass(slots=True)
class Imported:
    imported: int = 0
    #: Failures that were stored already, or were forgotten.
    unchanged: int = 0
    rules: int = 0
    joins: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def import_path(
    database: Database, path: str, project: Project | None, now: float, *, by_agent: bool = False
) -> Imported:
    """Import a file or folder.

    With `project`, everything joins it. Without, what names no project joins this folder's.
    """
    if os.path.isdir(path):
        return _import_files(database, _files_in(path), project, now)
    if not os.path.exists(path):
        raise InputError(
            f"{path} does not exist.\n"
            "Nothing was changed. Give an export, a capture file or a folder of captures."
        )
    if path.endswith(".md"):
        return _import_files(database, [path], project, now)
    with _refusing(path), bounded.open_file(path, may_be_pipe=True) as file:
        return import_export(database, file, path, project, now, by_agent=by_agent)


def import_export(
    database: Database,
    stream: IO[bytes],
    name: str,
    project: Project | None,
    now: float,
    *,
    by_agent: bool = False,
) -> Imported:
    """Import an export from a stream, all or nothing. An agent's import adds no rule or join."""
    start = stream.read(_CHUNK_BYTES)
    if not start.strip():
        return Imported(skipped=[Skipped(name, "empty")])
    skipped: list[Skipped] = []
    with _refusing(name):
        records = export_format.read(chain([start], iter(lambda: stream.read(_CHUNK_BYTES), b"")))
        records = _open_to_agents(records, name, skipped) if by_agent else records
        restored = restore(database, records, project and resolved(database, project), now)
    return _finish(database, Imported(*restored, skipped), now)


def _open_to_agents(
    records: Iterator[tuple[int, export_format.Record]], name: str, skipped: list[Skipped]
) -> Iterator[tuple[int, export_format.Record]]:
    for line, record in records:
        if isinstance(record, export_format.RuleRecord | export_format.JoinRecord):
            reason = (
                "only a person may add its rules and joins; import it again in your own terminal"
            )
            skipped[:] = [Skipped(name, reason)]
        else:
            yield line, record


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (UnreadableError, bounded.Refusal) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"{name}: {reason}.\nNothing was imported. Mend that, or export it again. "
            "For a transcript, use `oncebitten learn`."
        ) from None


def _files_in(path: str) -> list[str]:
    folders = filter(os.path.isdir, (os.path.join(path, name) for name in _SUBFOLDERS))
    return [file for folder in folders for file in sorted(capture_reader.scan(folder))]


def _import_files(
    database: Database, paths: Sequence[str], project: Project | None, now: float
) -> Imported:
    result, folders = Imported(), Folders()
    found = [one for path in paths if (one := _read(path, result.skipped))]
    if not found:
        return result
    index_captures(database, now)
    here, project = project_named(None), project and resolved(database, project)
    ids = [capture.id for capture in found]
    with database.read() as connection:
        known = {*failures.with_ids(connection, ids), *verdicts.forgotten_among(connection, ids)}
    for capture in found:
        if capture.id in known:
            result.unchanged += 1
            continue
        known.add(capture.id)
        owner = project or (project_of(capture) if capture.project else here)
        folders.write(capture_failures.redacted(capture, folders.redactor(owner.root)), owner)
        result.imported += 1
    return _finish(database, result, now)


def _read(path: str, skipped: list[Skipped]) -> Capture | None:
    try:
        return terraphim.read(path) if terraphim.is_theirs(path) else capture_reader.read(path)
    except UnreadableError as error:
        skipped.append(Skipped(clean(path), str(error)))
        return None


def _finish(database: Database, result: Imported, now: float) -> Imported:
    skipped = index_captures(database, now).skipped
    result.skipped += [item for item in skipped if item not in result.skipped]
    synthesize(database, now)
    return result
