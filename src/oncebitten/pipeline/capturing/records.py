"""Bring the database up to date with what the hook has noted of sessions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from oncebitten.errors import InputError
from oncebitten.learn import identity
from oncebitten.model.feedback import Injection
from oncebitten.model.session import Session
from oncebitten.pipeline.capturing.folders import checked_project
from oncebitten.store import session_records
from oncebitten.store.database import Database
from oncebitten.store.home import home_folder
from oncebitten.store.plain.files import note
from oncebitten.store.rows import capture_files, injections, projects, sessions
from oncebitten.text.clean import clean
from oncebitten.text.digest import digest

#: A file's time may be this coarse, so one that changed so shortly before the last look is reread.
_TICK_NS = 2_000_000_000
_NAME = re.compile(r"start|(hint|briefing) (sha256:[0-9a-f]{64})")
_MAX_TOKENS = 100_000


def index_records(database: Database) -> None:
    """With no record, no store is created."""
    folder = session_records.record_folder(home_folder())
    files = _stamps(folder)
    if not files:
        return
    source = clean(f"{capture_files.this_host(database)}:{folder}")
    with database.read() as connection:
        known = note(connection, source) or "0"
    latest = max(at for at, _ in files.values())
    stamp = f"{latest} {digest(ascii(sorted(_since(files, latest).items())))}"
    if stamp != known:
        changed = _since(files, min(latest, int(known.partition(" ")[0])))
        lines = [line for path in changed for line in session_records.lines_in(path).items()]
        with database.write() as connection:
            store_lines(connection, lines)
            sessions.mark_read(connection, source, stamp)


def store_lines(connection: Connection, lines: Iterable[tuple[str, Mapping[str, str]]]) -> None:
    project_ids: dict[str, int] = {}
    starts, told = [], []
    for name, given in lines:
        fields = {field: clean(value) for field, value in given.items()}
        try:
            match, key, at = _NAME.fullmatch(name), fields["project"], float(fields["at"])
            if not (match and projects.is_key(key) and 0 < at < 1e11):
                continue
            if key not in project_ids:
                project = checked_project(key, fields["project_name"], fields["project_root"])
                project_ids[key] = projects.ensure(connection, project)
            session_id = identity.session_id(Session(fields["client"], fields["session"]))
            who = project_ids[key], fields["agent"], at
            tokens = min(abs(int(fields.get("tokens", 0))), _MAX_TOKENS)
        except (InputError, KeyError, ValueError):
            continue
        if match[1]:
            pattern_id = fields.get("pattern_id", "")
            told.append(Injection(session_id, match[1], match[2], *who, pattern_id, tokens))
        else:
            starts.append((session_id, *who))
    injections.add_starts(connection, starts)
    injections.add(connection, told)


def _stamps(folder: str) -> dict[str, tuple[int, int]]:
    found = {}
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        try:
            if entry.is_file():
                found[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
        except OSError:  # dropped meanwhile, for its age
            continue
    return found


def _since(files: Mapping[str, tuple[int, int]], moment_ns: int) -> dict[str, tuple[int, int]]:
    return {path: stamp for path, stamp in files.items() if stamp[0] >= moment_ns - _TICK_NS}
