"""Find completion reports in folders, and ingest those that are new or have changed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from oncebitten.core.decoding import file_text
from oncebitten.core.documents import UnreadableError, read_bytes
from oncebitten.core.errors import InputError
from oncebitten.core.project import Project
from oncebitten.core.session import Notice, Report
from oncebitten.core.text import clean
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.reports import versions
from oncebitten.ingest.reports.batch import Ingested, has_same_transcript, ingest_reports, place_of
from oncebitten.ingest.reports.fields import MAX_REPORT_BYTES
from oncebitten.lessons.synthesis import refresh
from oncebitten.llm.analyses import enrich
from oncebitten.store.captures import capture_files
from oncebitten.store.database import Database

_PASSED_OVER = (".git", "node_modules")


def sync(
    database: Database, paths: Sequence[Path], now: float, project: Project | None = None
) -> Ingested:
    """Ingest, then analyse and synthesize if anything was new. `project` is as for `ingest`."""
    warnings: list[Notice] = []
    found = _find(paths, warnings)
    if not found:
        return Ingested(warnings=warnings)
    changed = _changed(database, found)
    # First, so that a report finds the session that the hook has captured.
    indexed = index_captures(database, now) if changed else None
    done = ingest_reports(database, _read(changed, warnings), now, project, is_local=True)
    done.unchanged += len(found) - len(changed)
    done.warnings = sorted(warnings + done.warnings, key=lambda one: one.path)
    if done.session_ids:
        done.warnings += [Notice("", one) for one in enrich(database, done.session_ids, now)]
    if done.session_ids or (indexed and indexed.changed):
        refresh(database, now)
    return done


def _find(paths: Sequence[Path], warnings: list[Notice]) -> list[Report]:
    """List the reports under these paths, deduplicated, oldest first and not yet read."""
    for path in paths:
        if not os.path.exists(path):
            raise InputError(
                f"{path} does not exist.\n"
                "Nothing was read. Give a COMP-*.md file, or a folder that holds some."
            )
    found: dict[str, Report] = {}
    for file in _files(paths, warnings):
        try:
            status = os.stat(file)
        except OSError as error:
            warnings.append(Notice(clean(file), f"not ingested: {error.strerror}"))
            continue
        *folders, name = file.split(os.sep)
        outboxes = [n for n, folder in enumerate(folders) if n and folder.lower() == "outbox"]
        agent = folders[outboxes[-1] - 1] if outboxes else ""
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        found[file] = Report(name, agent, "", status.st_mtime, file, stamp)
    return sorted(found.values(), key=lambda one: (one.modified_at, one.path))


def _files(paths: Sequence[Path], warnings: list[Notice]) -> Iterator[str]:
    def warn(error: OSError) -> None:
        warnings.append(Notice(clean(str(error.filename)), f"not looked in: {error.strerror}"))

    walked: set[str] = set()
    for path in map(os.path.abspath, paths):
        if not os.path.isdir(path):
            yield path
            continue
        for folder, inner, names in os.walk(path, onerror=warn, followlinks=True):
            if (real := os.path.realpath(folder)) in walked:
                inner.clear()
                continue
            walked.add(real)
            inner[:] = sorted(name for name in inner if name not in _PASSED_OVER)
            yield from (os.path.join(folder, name) for name in names if _is_report(name.lower()))


def _is_report(name: str) -> bool:
    return name.startswith("comp-") and name.endswith(".md")


def _changed(database: Database, found: Sequence[Report]) -> list[Report]:
    host = capture_files.this_host(database)
    places = [place_of(one, host) for one in found]
    with database.read() as connection:
        seen = versions.versions_having(connection, "place", places)
    same = {(one.place, one.stamp) for one in seen if one.is_current and has_same_transcript(one)}
    return [one for one, place in zip(found, places, strict=True) if (place, one.stamp) not in same]


def _read(changed: Sequence[Report], warnings: list[Notice]) -> Iterator[Report]:
    for report in changed:
        try:
            yield replace(report, content=file_text(read_bytes(report.path, MAX_REPORT_BYTES)))
        except UnreadableError as error:
            warnings.append(Notice(clean(report.path), f"not ingested: {error}"))
