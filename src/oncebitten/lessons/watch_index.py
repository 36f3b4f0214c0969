"""The advice that is in force, with the commands whose failure it answers, and an index of both."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from oncebitten.core.remedy import Remedy
from oncebitten.fixes.approval import remedy_of_text
from oncebitten.lessons.feedback import MAX_ALIKE, Advised
from oncebitten.lessons.watch_keys import essence, key_of
from oncebitten.store.database import add_rows, in_batches
from oncebitten.store.schema import failures, knowledge_patterns, watched
from oncebitten.store.touched import Scope

_PATTERN = knowledge_patterns.c
_COMMANDS_EACH = 5
_IN_PROJECT = watched.c.project_id == bindparam("project")
_KNOWN_KEYS = (
    select(watched.c.key)
    .distinct()
    .where(watched.c.key.in_(bindparam("keys", expanding=True)), _IN_PROJECT)
)
_LATEST_WITH_KEY = (
    select(watched.c.fingerprint)
    .where(watched.c.key == bindparam("key"), _IN_PROJECT)
    .order_by(watched.c.last_matched_at.desc())
    .limit(MAX_ALIKE)
)


class Watched(NamedTuple):
    advised: Advised
    #: One of its pattern's latest.
    failed_command: str
    project_id: int
    last_matched_at: float


def save(connection: Connection, scope: Scope) -> None:
    """File the patterns in the scope, once they are stored."""
    connection.execute(watched.delete().where(scope.holds(watched)))
    rows = {
        (one.advised.fingerprint, one.project_id, key, one.last_matched_at)
        for one in _select(connection, scope.holds(knowledge_patterns))
        for key in _keys(one)
    }
    names = watched.c.keys()
    add_rows(connection, watched, [dict(zip(names, row, strict=True)) for row in rows])


def _keys(one: Watched) -> Iterator[int]:
    yield key_of("advice", one.advised.advice)
    if word := one.advised.word:
        yield key_of("word", word)
    if not one.advised.keeps_command:
        yield key_of("command", essence(one.failed_command))


def of_project(connection: Connection, project_id: int) -> list[Watched]:
    """The oldest first."""
    return _select(connection, _PATTERN.project_id == project_id)


def bearing_on(
    connection: Connection, project_id: int, keys: Iterable[int], fingerprints: Collection[str]
) -> list[Watched]:
    """As `of_project`, but only of these errors, and the latest that are filed under each key."""
    wanted, project = set(fingerprints), {"project": project_id}
    for batch in in_batches(keys):
        for key in connection.scalars(_KNOWN_KEYS, project | {"keys": batch}).all():
            wanted.update(connection.scalars(_LATEST_WITH_KEY, project | {"key": key}))
    is_its = _PATTERN.project_id == project_id
    batches = (is_its & _PATTERN.fingerprint.in_(batch) for batch in in_batches(wanted))
    found = (one for where in batches for one in _select(connection, where))
    return sorted(found, key=lambda one: one.last_matched_at)


def of_pattern(connection: Connection, pattern_id: str) -> Advised | None:
    return next((one.advised for one in _select(connection, _PATTERN.id == pattern_id)), None)


def suggested_in(connection: Connection, session_id: str, fingerprint: str) -> Advised | None:
    """The hint that a session's first such failure was given."""
    query = (
        select(failures.c.suggestion, failures.c.program)
        .filter_by(session_id=session_id, fingerprint=fingerprint)
        .where(failures.c.suggestion != "")
        .order_by(failures.c.captured_at)
    )
    row = connection.execute(query).first()
    if row is None:
        return None
    giver = select(_PATTERN.remedy).where(
        watched.c.key == key_of("advice", row.suggestion),
        *(watched.c[name] == _PATTERN[name] for name in ("project_id", "fingerprint")),
        _PATTERN.solution == row.suggestion,
    )
    fields = connection.scalar(giver.limit(1))
    remedy = Remedy(**fields) if fields else remedy_of_text(row.suggestion)
    return Advised.of(fingerprint, remedy, row.program)


def _select(connection: Connection, where: ColumnElement[bool]) -> list[Watched]:
    """However many failures a pattern has, the index finds its latest."""
    other = failures.alias()
    at = other.c.captured_at
    theirs = [other.c[name] == _PATTERN[name] for name in ("project_id", "fingerprint")]
    oldest_wanted = select(at).where(*theirs).order_by(at.desc()).offset(_COMMANDS_EACH - 1)
    since = func.coalesce(
        oldest_wanted.limit(1).correlate(knowledge_patterns).scalar_subquery(),
        select(func.min(at)).where(*theirs).correlate(knowledge_patterns).scalar_subquery(),
    )
    same = [failures.c[name] == _PATTERN[name] for name in ("project_id", "fingerprint")]
    query = (
        select(_PATTERN.fingerprint, _PATTERN.project_id, _PATTERN.last_matched_at, _PATTERN.remedy)
        .add_columns(failures.c.program, failures.c.command)
        .where(where, _PATTERN.remedy.is_not(None), *same, failures.c.captured_at >= since)
        .order_by(_PATTERN.last_matched_at, _PATTERN.id)
        .order_by(failures.c.captured_at.desc(), failures.c.id)
    )
    found: dict[tuple[int, str], list[Watched]] = {}
    for fingerprint, project_id, matched_at, fields, program, command in connection.execute(query):
        some = found.setdefault((project_id, fingerprint), [])
        if len(some) < _COMMANDS_EACH:
            is_alike = some and some[-1].advised.program == program
            advised = (
                some[-1].advised if is_alike else Advised.of(fingerprint, Remedy(**fields), program)
            )
            some.append(Watched(advised, command, project_id, matched_at))
    return [one for some in found.values() for one in some]
