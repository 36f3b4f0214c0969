"""Patterns as a person's list has them: repeats folded, and checked against what the hook says."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from oncebitten.causes.match import cause_of
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import Pattern
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.served import served_failures
from oncebitten.store.database import Database
from oncebitten.store.failures import of_pattern
from oncebitten.store.schema import knowledge_patterns

#: Of a pattern's latest failures, among which the one that taught its fix is looked for.
_FAILURES_READ = 20


@dataclass(slots=True)
class PatternRow:
    pattern: Pattern
    #: Its project's other patterns with the same fix or, with no fix, the same error line.
    alike: list[Pattern] = field(default_factory=list)
    #: What the hook says of an error with no fix of its own: a like error's, a rule's, a file's.
    borrowed: str | None = None
    #: The failure that taught its fix, if the hook would not give that fix even to it.
    untold_id: str | None = None
    #: What the hook says in place of its fix, as when a shared file of it has been edited.
    instead: str | None = None
    #: If a known cause is behind only some of its failures: a line that says so, and one's error.
    reach: str | None = None
    example: str | None = None

    @property
    def symptom(self) -> str:
        return self.example or self.pattern.symptom


def folded(patterns: Sequence[Pattern]) -> list[PatternRow]:
    """In the order of each row's first pattern."""
    rows: dict[object, PatternRow] = {}
    for one in patterns:
        is_apart = one.withheld or one.status == "invalid" or one.windows.is_incident
        key = one.id if is_apart else (one.project, one.solution or (one.symptom, one.weak))
        if key in rows:
            rows[key].alike.append(one)
        else:
            rows[key] = PatternRow(one)
    return list(rows.values())


def check_hints(database: Database, rows: Sequence[PatternRow]) -> None:
    """Fill in where a hint would differ from the pattern's fix: a hint also weighs the command."""
    with suppress(OncebittenError), database.read() as connection:
        check_hints_in(connection, rows)


def check_hints_in(connection: Connection, rows: Sequence[PatternRow]) -> None:
    latest = [_latest(connection, row.pattern) for row in rows]
    samples = [_samples(row.pattern, found) for row, found in zip(rows, latest, strict=True)]
    for row, found in zip(rows, latest, strict=True):
        _note_reach(row, found)
    with suppress(OncebittenError):  # `doctor` tells of a damaged snapshot
        # At once, so that each folder's settings are read once.
        served = served_failures(connection, [one for some in samples for one in some])
        advice = {one.failure.id: one.advice for one in served}
        for row, some in zip(rows, samples, strict=True):
            fix, hints = row.pattern.solution, [advice[one.failure.id] for one in some]
            hint = next(filter(None, hints), None)
            if not fix:
                row.borrowed = hint
            elif some[1:] and not hint:
                row.untold_id = some[1].failure.id
            elif fix not in hints:
                row.instead = hint


def _latest(connection: Connection, pattern: Pattern) -> list[StoredFailure]:
    """Its latest failures. None for a fix that somebody gave."""
    fix, owner = pattern.solution, select(knowledge_patterns.c.project_id).filter_by(id=pattern.id)
    if (fix and pattern.origin != "observed") or (project_id := connection.scalar(owner)) is None:
        return []
    return of_pattern(connection, project_id, pattern.fingerprint, _FAILURES_READ if fix else 1)


def _samples(pattern: Pattern, found: list[StoredFailure]) -> list[StoredFailure]:
    """The latest, then the one that taught its fix."""
    fix = pattern.solution
    return found[:1] + [one for one in found if fix and one.learned_advice == fix][:1]


def _note_reach(row: PatternRow, found: Sequence[StoredFailure]) -> None:
    """One message can have several causes, and a known cause's advice is given only for its own."""
    remedy = row.pattern.remedy
    if not (row.pattern.solution and remedy and remedy.kind == "known"):
        return
    theirs = [
        call.problem.headline
        for call in (FailedCall.stored(one.failure) for one in found)
        if (cause := cause_of(call.chain, call.output, is_shell=call.is_shell))
        and cause.name == remedy.cause
    ]
    if 0 < len(theirs) < len(found):
        row.example = theirs[0]
        row.reach = (
            f"This fix is for {len(theirs)} of its latest {len(found)} failures. "
            "The others have another cause, and are not told it."
        )
