"""A project's other patterns with one fix: those that `patterns` lists under `also`."""

from __future__ import annotations

from sqlalchemy import Connection, select

from oncebitten.browse.subjects import Subject, latest_of
from oncebitten.core.identity import pattern_id
from oncebitten.core.pattern import Pattern
from oncebitten.lessons import patterns
from oncebitten.lessons.served import served_patterns
from oncebitten.store import verdicts
from oncebitten.store.database import Database
from oncebitten.store.schema import knowledge_patterns

_PATTERN = knowledge_patterns.c


def with_same_fix(database: Database, subject: Subject, now: float) -> list[Pattern]:
    """The fix is the subject's own, else one that it was withdrawn with or gets from another."""
    with database.read() as connection:
        project_id, own, marked = _place_of(connection, subject)
        fix = connection.scalar(select(_PATTERN.solution).where(_PATTERN.id == own))
        fix = fix or marked or latest_of(subject).advice
        theirs = select(_PATTERN.id).filter_by(project_id=project_id, solution=fix)
        ids = set(connection.scalars(theirs)) - {own} if fix else set()
        found = [one for _, one in patterns.with_ids(connection, sorted(ids), now)]
        return [one for one in served_patterns(connection, found) if one.solution]


def is_known_elsewhere(database: Database, advice: str) -> bool:
    """Whether some pattern has it from a known cause, which is then told in any project."""
    with database.read() as connection:
        remedies = connection.scalars(select(_PATTERN.remedy).where(_PATTERN.solution == advice))
        return any(one and one.get("kind") == "known" for one in remedies.all())


def marked_alike(database: Database, subject: Subject, now: float) -> list[Pattern]:
    """Those for which a person has withdrawn the same fix."""
    with database.read() as connection:
        project_id, own, marked = _place_of(connection, subject)
        ids = {
            pattern_id(*place)
            for place, marks in verdicts.marks_by_pattern(connection).items()
            if place[0] == project_id and marked
            if any((mark.kind, mark.advice) == ("invalid", marked) for mark in marks)
        }
        return [one for _, one in patterns.with_ids(connection, sorted(ids - {own}), now)]


def _place_of(connection: Connection, subject: Subject) -> tuple[int, str, str]:
    """Its project, its pattern's id, and the fix that a person has marked wrong, if any."""
    member = latest_of(subject)
    group = verdicts.group_of(connection, member.project_id, member.failure.problem.fingerprint)
    marks = (one.mark for one in verdicts.marks_on(connection, member.project_id, group))
    marked = next((mark.advice for mark in marks if mark.kind == "invalid"), "")
    return member.project_id, pattern_id(member.project_id, group[0]), marked
