"""Remove a failure or a pattern for good.

Only hashed ids remain, which keep `learn` and `import` from bringing it back. The client's
transcript is untouched, and a later failure with the same error is captured as usual.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from oncebitten.browse.subjects import Subject, latest_of
from oncebitten.core.failure import StoredFailure
from oncebitten.ingest.captures.edits import clear_suggestions, ids_suggesting
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.copies import reword_copies
from oncebitten.ingest.deduplicate import without_attempts
from oncebitten.ingest.intake import ingest
from oncebitten.lessons.erasure import erase
from oncebitten.lessons.learnings import remove_failures
from oncebitten.lessons.publish.files import republish
from oncebitten.store import failures, notes, pruned, verdicts
from oncebitten.store.captures import capture_files
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids


@dataclass(frozen=True, slots=True)
class Forgotten:
    ids: list[str]
    deleted_files: list[str]
    #: On another host, or in a folder that is not mounted. They are never indexed again.
    files_out_of_reach: list[str]
    #: How many other failures have the same error.
    others_left: int
    #: Of published files that could not be rewritten, and so may still hold its text.
    warnings: list[str]


def is_unfinished(database: Database) -> bool:
    """Whether a removal was killed midway. Opening the store finishes it."""
    return bool(notes.read_note(database, "unerased"))


def forget(database: Database, subject: Subject, now: float) -> Forgotten:
    pattern = latest_of(subject).project_id, latest_of(subject).failure.problem.fingerprint
    with database.write() as connection:
        failures.expect_changes(connection)
        members = failures.of_pattern(connection, *pattern)
        gone = members
        if isinstance(subject, StoredFailure):
            with ingest(connection, is_regrouped=True) as intake:
                gone = [subject, *reword_copies(intake, subject)]
        ids = {stored.failure.id for stored in gone}
        others = [one for one in members if one.failure.id not in ids]
        echoes = _echoes(connection, gone, others)
    # The failures go last, so that a run that was killed can be given the same id again.
    republish(database)  # signs entries that have no owner yet, while they can be recognised
    clear_suggestions(database, echoes)
    with database.write() as connection:
        _drop_mentions(connection, gone)
        _unquote(connection, _advice_of(gone) - _advice_of(others), ids)
        verdicts.add_forgotten(connection, ids)
        notes.renew_note(connection, "unerased")
        pruned.remove(connection, ids)
        if not isinstance(subject, StoredFailure):
            pruned.remove_of_pattern(connection, pattern[0], subject.fingerprints)
    files = capture_files.paths_here(database, ids)
    deleted = [path for paths in files.values() for path in paths]
    capture_editor.delete(deleted)
    with database.write() as connection:
        remove_failures(connection, gone)
    index_captures(database, now)
    warnings: list[str] = []
    erase(database, now, warnings)
    elsewhere = [stored.file for stored in gone if stored.file and stored.failure.id not in files]
    return Forgotten(sorted(ids), deleted, elsewhere, len(others), warnings)


def _echoes(
    connection: Connection, gone: Sequence[StoredFailure], others: Sequence[StoredFailure]
) -> set[str]:
    """The captures whose suggestion repeats advice that only these failures stood behind."""
    echoes = ids_suggesting(connection, _advice_of(gone) - _advice_of(others))
    return echoes - {stored.failure.id for stored in gone}


def _unquote(connection: Connection, advice: set[str], leaving: set[str]) -> None:
    """Take it out of the marks, unless another error has it too: a mark there holds by its text."""
    marks = verdicts.find(connection, "mark") + verdicts.find(connection, "own")
    quoted = advice & {mark.advice for mark in marks}
    if quoted:
        for stored in failures.oldest_first(connection, project_ids(connection, None)):
            if stored.failure.id not in leaving:
                quoted -= _advice_of([stored])
        verdicts.save(
            connection, (one._replace(advice="") for one in marks if one.advice in quoted)
        )


def _advice_of(found: Sequence[StoredFailure]) -> set[str]:
    given = (one for stored in found for one in (stored.correction, stored.pattern_correction))
    texts = [one.text for one in given if one] + [stored.learned_advice for stored in found]
    return {" ".join(text.split()) for text in texts if text}


def _drop_mentions(connection: Connection, gone: Sequence[StoredFailure]) -> None:
    """A failed command may be on record as something that was tried for an earlier failure."""
    calls = [stored.failure for stored in gone]
    for stored in failures.of_sessions(connection, (one.session_id for one in gone)):
        failure = without_attempts(stored.failure, calls)
        if failure != stored.failure:
            failures.update_outcome(connection, failure.id, failure)
