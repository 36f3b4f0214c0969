"""Store the notes that `receipts` found in a transcript."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection

from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import MAX_CORRECTION_CHARS, Correction, StoredFailure, is_placeholder
from oncebitten.core.pattern import Mark, advice_id
from oncebitten.core.text import clean, shorten
from oncebitten.fixes.approval import remedy_of
from oncebitten.ingest.captures.edits import correction_fields
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.ingest.transcripts.receipts import Note
from oncebitten.lessons import patterns
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import failures, projects, verdicts
from oncebitten.store.captures import capture_files
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database, present

_MAX_REASON_CHARS = 300


def take_notes(database: Database, notes: Iterable[Note], now: float) -> None:
    """Store each note once. One that is refused, or was overtaken meanwhile, is dropped."""
    for note in notes:
        with database.read() as connection:
            if verdicts.forgotten_among(connection, [note.seal]):
                continue
        refresh(database, now)  # it may be about what the note before it said
        files = capture_files.paths_here(database, [note.failure_id]).get(note.failure_id, [])
        with database.write() as connection:
            stored = failures.with_ids(connection, [note.failure_id]).get(note.failure_id)
            if stored is None or verdicts.forgotten_among(connection, [note.seal]):
                continue
            with suppress(InputError):
                _save(connection, stored, vetted(connection, stored, note, now), files)
            # So that no later reading brings it back, even after the store is rebuilt.
            verdicts.add_forgotten(connection, [note.seal])


def vetted(
    connection: Connection, stored: StoredFailure, note: Note, now: float
) -> Correction | Mark:
    """What the note would store, as an agent's word. Raises InputError if it may not."""
    folders, at = Folders(), min(note.at_ms / 1000, present(connection, now))
    joined = projects.joined_with(connection, stored.project_id)
    if not all(folders.settings(project.root).enabled for project in joined):
        raise _refusal("capture is turned off in this project")
    redactor = folders.advice_redactor(connection, stored.project_id)
    text = redacted_advice(clean(note.text).strip(), redactor, by_person=False)
    if note.command == "correct":
        if not 0 < len(text) <= MAX_CORRECTION_CHARS or is_placeholder(note.text.strip()):
            raise _refusal(f"a correction is the fix itself, in {MAX_CORRECTION_CHARS} characters")
        given = [one for one in (stored.correction, stored.pattern_correction) if one]
        if any(not one.by_agent for one in given):
            raise _refusal("a person has corrected this, and an agent may not replace that")
        if any(one.at > at for one in given):
            raise _refusal("this has a later correction")
        failure = stored.failure
        return Correction(failure.problem.fingerprint, text, at, failure.command, by_agent=True)
    offered = advice_for(connection, stored, now)
    advice = next((one for one in offered if advice_id(one) == note.disputed), None)
    if advice is None:
        raise _refusal("no advice is given for this error, so none can be wrong")
    corrections = (one for _, one in verdicts.served_corrections(connection))
    if any(not one.by_agent and remedy_of(one).advice == advice for one in corrections):
        raise _refusal("this is a person's correction, and an agent may not set that aside")
    reason = text and f": {shorten(text, _MAX_REASON_CHARS)}"
    return Mark("disputed", at, f"an agent reported it wrong{reason}", advice)


def advice_for(connection: Connection, stored: StoredFailure, now: float) -> list[str]:
    """Its pattern's advice, and then that of similar errors which its failures were given."""
    project_id = stored.project_id
    head = verdicts.group_of(connection, project_id, stored.failure.problem.fingerprint)[0]
    own = [one.solution for _, one in patterns.with_prefix(connection, [project_id], head, now)]
    given = [one.suggestion for one in failures.of_pattern(connection, project_id, head)]
    return list(filter(None, own + given))


def _save(
    connection: Connection, stored: StoredFailure, verdict: Correction | Mark, files: list[str]
) -> None:
    project_id, failure = stored.project_id, stored.failure
    if isinstance(verdict, Mark):
        for fingerprint in verdicts.group_of(connection, project_id, failure.problem.fingerprint):
            verdicts.save_mark(connection, project_id, fingerprint, verdict)
        return
    # A capture's file is the truth about its own correction.
    owner = failure.id if files or not stored.file else verdicts.WHOLE_PATTERN
    try:
        for path in files:
            capture_editor.set_fields(path, correction_fields(verdict))
    except OncebittenError:
        owner = verdicts.WHOLE_PATTERN
    verdicts.save_correction(connection, project_id, owner, verdict)
    capture_files.mark_unread(connection, [failure.id])


def _refusal(reason: str) -> InputError:
    return InputError(f"{reason}.\nNothing was recorded.")
