"""Change capture files on the store's behalf, without costing them a person's trust."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from oncebitten.config import trust
from oncebitten.config.inputs import Inputs
from oncebitten.core.capture import Capture
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import Correction, StoredFailure
from oncebitten.core.files import home_folder
from oncebitten.core.skipped import Skipped
from oncebitten.diagnose import fingerprint
from oncebitten.store import failures
from oncebitten.store.captures import capture_files
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.database import Database


def correction_fields(correction: Correction) -> dict[str, object]:
    values: dict[str, object] = {
        "correction": correction.text,
        "corrected_by": "agent" if correction.by_agent else "person",
        "corrected_at": correction.at,
        "correction_scope": "global" if correction.is_global else "",
    }
    return values if correction.text else dict.fromkeys(values, "")


@contextmanager
def keeping_trust(path: str) -> Iterator[None]:
    """Wrap an edit, so that a file that was trusted before it is still trusted after."""
    home, trusted = home_folder(), []
    for root in trust.known_roots(home):
        if names := trust.names_in_project(root, home, [path]).get(path):
            checksum = trust.read_record(root, home).checksums.get(names[0])
            if checksum and checksum == trust.checksum(path, Inputs()):
                trusted.append((root, names[0]))
    yield
    for root, name in trusted:
        record = trust.read_record(root, home)
        record.checksums[name] = trust.checksum(path, Inputs()) or ""
        trust.write_record(record, home)


def align_files(database: Database, failure_ids: Collection[str]) -> list[Skipped]:
    """Write the store's changes into these failures' files, or indexing would undo them."""
    with database.read() as connection:
        stored = failures.with_ids(connection, failure_ids)
    skipped = []
    for failure_id, paths in capture_files.paths_here(database, stored).items():
        for path in paths:
            try:
                capture = capture_reader.read(path)
                if values := capture and _differences(capture, stored[failure_id]):
                    with keeping_trust(path):
                        capture_editor.set_fields(path, values)
            except (UnreadableError, OncebittenError) as error:
                skipped.append(Skipped(path, str(error).partition("\n")[0]))
    return skipped


def _differences(capture: Capture, stored: StoredFailure) -> dict[str, object]:
    values: dict[str, object] = {}
    current = stored.failure.problem.fingerprint
    if capture.fingerprint not in ("", current):
        values |= {"fingerprint": current, "fingerprint_version": fingerprint.VERSION}
    if stored.correction and not (capture.correction or stored.correction.is_from_file):
        values |= correction_fields(stored.correction)
    return values


# Take advice that no longer stands out of the captures to which it was suggested.


def clear_suggestions(database: Database, failure_ids: Collection[str]) -> None:
    for paths in capture_files.paths_here(database, failure_ids).values():
        for path in paths:
            capture_editor.set_fields(path, {"suggestion": ""})
    with database.write() as connection:
        failures.update(connection, failure_ids, suggestion="")


def ids_suggesting(connection: Connection, advice: Iterable[str]) -> set[str]:
    found = (failures.suggesting(connection, " ".join(text.split())) for text in advice)
    return {stored.failure.id for some in found for stored in some}
