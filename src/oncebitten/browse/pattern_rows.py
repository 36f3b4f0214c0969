"""Patterns as a person's list has them: repeats folded, and checked against what the hook says."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select

from oncebitten.core.errors import OncebittenError
from oncebitten.core.pattern import Pattern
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
    owner = select(knowledge_patterns.c.project_id)
    # `doctor` tells of a damaged snapshot.
    with suppress(OncebittenError), database.read() as connection:
        for row in rows:
            pattern, fix = row.pattern, row.pattern.solution
            project_id = connection.scalar(owner.filter_by(id=pattern.id))
            if project_id is None or (fix and pattern.origin != "observed"):
                continue
            most = _FAILURES_READ if fix else 1
            found = of_pattern(connection, project_id, pattern.fingerprint, most)
            taught = [one for one in found if fix and one.learned_advice == fix][:1]
            served = served_failures(connection, [*found[:1], *taught])
            if taught and not any(one.advice for one in served):
                row.untold_id = taught[0].failure.id
            elif served and not fix:
                row.borrowed = served[0].advice
