"""Failures and their fixes, as rows."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    literal_column,
    or_,
    select,
    text,
)

from oncebitten.core.failure import Failure, Fix, StoredFailure
from oncebitten.store import claims, pruned, verdicts
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.fast import failures as fast_failures
from oncebitten.store.fast.failures import Place
from oncebitten.store.schema import capture_files, failures, sessions
from oncebitten.store.sql import in_lists, numbers, rows_among
from oncebitten.store.touched import touch_failures

#: The failure is a call, not a finding about a whole session.
IS_CALL: ColumnElement[bool] = literal_column(fast_failures.IS_CALL)
#: The transactions that change failures, each with whether the store has any that are folded.
_CHANGING: WeakKeyDictionary[Connection, bool] = WeakKeyDictionary()
_FEW_IDS = 500
_SESSIONS_AT_ONCE = 2000


def expect_changes(connection: Connection) -> None:
    """For the rest of this write transaction, a look-up unfolds what it is about."""
    if connection not in _CHANGING:
        _CHANGING[connection] = pruned.has_folded(connection)


def unfold(connection: Connection, by: pruned.By, values: Iterable[object]) -> list[pruned.Folded]:
    """Store again the folded failures that have one of these values, or whose heirs have."""
    expect_changes(connection)
    found = pruned.bearing_on(connection, by, values) if _CHANGING[connection] else []
    if found:  # a heir and those that it stands for are of different sessions
        claims.require_all(connection)
    by_session: dict[str, list[pruned.Folded]] = {}
    for one in found:
        by_session.setdefault(one.session_id, []).append(one)
    for some in in_lists(by_session.values(), _SESSIONS_AT_ONCE):
        copies = pruned.unfold(connection, [one for theirs in some for one in theirs])
        for version in {one.fingerprint_version for one in copies}:
            _save(connection, (c for c in copies if c.fingerprint_version == version), version)
    return found


def _unfold_if_changing(connection: Connection, by: pruned.By, values: Iterable[object]) -> None:
    if _CHANGING.get(connection):
        unfold(connection, by, values)


def save(connection: Connection, found: Collection[StoredFailure], version: int) -> None:
    """Upsert failures by id. `version` is that of their fingerprints."""
    unfold(connection, "id", (stored.failure.id for stored in found))
    _save(connection, found, version)


def _save(connection: Connection, found: Iterable[StoredFailure], version: int) -> None:
    rows = [
        {name: getattr(stored.failure, name) for name in fast_failures.PLAIN_FIELDS}
        | {name: getattr(stored, name) for name in fast_failures.ORIGIN_FIELDS}
        | _outcome_columns(stored.failure)
        | {
            "captured_at": stored.failure.at,
            "fingerprint": stored.failure.problem.fingerprint,
            "fingerprint_version": version,
            "headline": stored.failure.problem.headline,
            "problem": vars(stored.failure.problem),
        }
        for stored in found
    ]
    claims.require(connection, (str(row["session_id"]) for row in rows))
    upsert(connection, failures, rows)


def remove(connection: Connection, ids: Iterable[str]) -> None:
    """Remove failures, with their corrections and what is known of their files."""
    for batch in in_batches(ids):
        unfold(connection, "id", batch)
        verdicts.remove_corrections(connection, batch)
        connection.execute(capture_files.delete().where(capture_files.c.failure_id.in_(batch)))
        connection.execute(failures.delete().where(failures.c.id.in_(batch)))


def update(connection: Connection, ids: Iterable[str], **origin: object) -> None:
    """Change fields of `StoredFailure` that say where failures came from."""
    for batch in in_batches(ids):
        if origin.keys() & {"is_trusted", "project_id"}:
            unfold(connection, "id", batch)
            touch_failures(connection, batch)
        connection.execute(failures.update().where(failures.c.id.in_(batch)), origin)


def has_others(connection: Connection, stored: StoredFailure) -> bool:
    """Whether another failure of its project has its fingerprint."""
    claims.require_all(connection)
    same = {"project_id": stored.project_id, "fingerprint": stored.failure.problem.fingerprint}
    query = select(failures.c.id).filter_by(**same).where(failures.c.id != stored.failure.id)
    return connection.scalar(query.limit(1)) is not None


def places_among(connection: Connection, places: Collection[Place]) -> set[Place]:
    """The (project id, fingerprint) pairs in `places` that have a failure."""
    query = f"""
        SELECT DISTINCT project_id, fingerprint FROM failures
        WHERE project_id IN {numbers({place[0] for place in places})} AND fingerprint IN :among"""
    found = rows_among(connection, query, (place[1] for place in places))
    return {(row[0], row[1]) for row in found}.intersection(places)


def update_outcome(connection: Connection, failure_id: str, failure: Failure) -> None:
    """Replace what is known of what came after a stored failure."""
    unfold(connection, "id", [failure_id])
    touch_failures(connection, [failure_id])
    connection.execute(
        failures.update().where(failures.c.id == failure_id), _outcome_columns(failure)
    )


def update_outcomes(connection: Connection, found: Sequence[Failure]) -> None:
    if found:
        unfold(connection, "id", (failure.id for failure in found))
        touch_failures(connection, (failure.id for failure in found))
        rows = [_outcome_columns(failure) | {"key": failure.id} for failure in found]
        connection.execute(failures.update().where(failures.c.id == bindparam("key")), rows)


def with_ids(connection: Connection, ids: Iterable[str]) -> dict[str, StoredFailure]:
    return {stored.failure.id: stored for stored in _having(connection, "id", ids)}


def of_calls(connection: Connection, keys: Sequence[str]) -> list[StoredFailure]:
    """The failures whose call key or id is among `keys`, oldest first."""
    by_key = _having(connection, "call_key", keys)
    found = with_ids(connection, keys) | {stored.failure.id: stored for stored in by_key}
    return sorted(found.values(), key=lambda stored: stored.failure.at)


def of_sessions(connection: Connection, session_ids: Iterable[str]) -> list[StoredFailure]:
    """The failures of these sessions, oldest first."""
    return _having(connection, "session_id", session_ids)


def fixed_in(connection: Connection, session_id: str, limit: int) -> list[StoredFailure]:
    """A session's latest failures that have a fix, oldest first."""
    where = (failures.c.session_id == session_id) & failures.c.solution.is_not(None)
    return _select(connection, where, limit=limit)[::-1]


def without_file(connection: Connection, client_session_id: str) -> list[StoredFailure]:
    """The failures with no capture file in a session and its sub-agents, oldest first."""
    names = (sessions.c.client_session_id, sessions.c.parent_session_id)
    family = select(sessions.c.id).where(or_(*(name == client_session_id for name in names)))
    where = failures.c.session_id.in_(family.correlate(None)) & (failures.c.file == "")
    return _select(connection, where)[::-1]


def of_pattern(
    connection: Connection, project_id: int, fingerprint: str, limit: int | None = None
) -> list[StoredFailure]:
    """A pattern's failures, including those of merged fingerprints, the latest first."""
    group = verdicts.group_of(connection, project_id, fingerprint)
    _unfold_if_changing(connection, "fingerprint", () if limit else group)
    where = and_(failures.c.project_id == project_id, failures.c.fingerprint.in_(group))
    return _select(connection, where, limit=limit)


def ids_with_fingerprint(connection: Connection, project_id: int, fingerprint: str) -> list[str]:
    """The ids of the failures with exactly this fingerprint, the latest first."""
    _unfold_if_changing(connection, "fingerprint", [fingerprint])
    query = select(failures.c.id).filter_by(project_id=project_id, fingerprint=fingerprint)
    return list(connection.scalars(query.order_by(failures.c.captured_at.desc(), failures.c.id)))


def older_than(connection: Connection, version: int) -> list[StoredFailure]:
    """The failures whose fingerprint was made by an earlier version of the rules."""
    return _select(connection, failures.c.fingerprint_version < version)[::-1]


def suggesting(connection: Connection, advice: str) -> list[StoredFailure]:
    # Unordered, since SQLite would read the whole table by way of the index of times.
    ids = connection.scalars(select(failures.c.id).filter_by(suggestion=advice)).all()
    return fast_failures.whole(connection, ids)


def with_text_of(connection: Connection, stored: StoredFailure) -> list[StoredFailure]:
    """The other failures of its error that have its very command and output."""
    one, own = stored.failure, failures.c
    place = own.project_id == stored.project_id, own.fingerprint == one.problem.fingerprint
    texts = own.full_chain == one.full_chain, own.output == one.output
    return _select(connection, and_(*place, *texts, own.id != one.id))


def with_prefix(
    connection: Connection, project_ids: Sequence[int], prefix: str, limit: int
) -> list[StoredFailure]:
    """The latest first."""
    starts_so = failures.c.id.startswith(prefix, autoescape=True)
    # From the index of ids alone, since the other query reads failures until it has enough.
    ids = connection.scalars(select(failures.c.id).where(starts_so).limit(_FEW_IDS + 1)).all()
    if len(ids) > _FEW_IDS:
        return _select(connection, visible_in(project_ids) & starts_so, limit=limit)
    seen = select(failures.c.id, visible_in(project_ids)).where(failures.c.id.in_(ids))
    visible = [row[0] for row in connection.execute(seen) if row[1]]
    return _select(connection, failures.c.id.in_(visible), limit=limit)


def with_file_name(
    connection: Connection, project_ids: Sequence[int], name: str
) -> list[StoredFailure]:
    ends_so = failures.c.file.endswith(os.sep + name, autoescape=True)
    return _select(connection, visible_in(project_ids) & ends_so)


def recent(connection: Connection, project_ids: Sequence[int]) -> list[StoredFailure]:
    """All failures and findings that these projects see, the latest first."""
    return _select(connection, visible_in(project_ids))


def captured_before(
    connection: Connection, project_ids: Sequence[int], before: float
) -> list[StoredFailure]:
    """As `recent`, but only the earlier ones that have a capture file."""
    has_file = failures.c.id.in_(select(capture_files.c.failure_id))
    return _select(
        connection, visible_in(project_ids) & has_file & (failures.c.captured_at < before)
    )


def oldest_first(connection: Connection, project_ids: Sequence[int]) -> Iterator[StoredFailure]:
    """As `recent`, but oldest first, and streamed in batches."""
    order = failures.c.captured_at, failures.c.id.desc()
    query = select(failures.c.id).where(visible_in(project_ids)).order_by(*order)
    for ids in connection.scalars(query, execution_options={"yield_per": 500}).partitions():
        yield from fast_failures.whole(connection, ids)


def owners(connection: Connection, project_ids: Sequence[int]) -> Sequence[tuple[int, str]]:
    """The (project id, session id) pairs of the failures that these projects see."""
    every = pruned.every_failure(connection).c
    query = select(every.project_id, every.session_id).where(visible_in(project_ids))
    return [(row[0], row[1]) for row in connection.execute(query.distinct())]


def visible_in(project_ids: Sequence[int]) -> ColumnElement[bool]:
    return literal_column(fast_failures.visible_in(project_ids))


def _having(
    connection: Connection, column: pruned.By, values: Iterable[str]
) -> list[StoredFailure]:
    """The failures whose column has one of these values, oldest first."""
    _unfold_if_changing(connection, column, values := list(values))
    query = f"SELECT id, captured_at FROM failures WHERE {column} IN :among"
    found = sorted(rows_among(connection, query, values), key=itemgetter(0), reverse=True)
    return fast_failures.whole(connection, [row[0] for row in sorted(found, key=itemgetter(1))])


def _select(
    connection: Connection, where: ColumnElement[bool], *, limit: int | None = None
) -> list[StoredFailure]:
    query = (
        select(failures.c.id).where(where).order_by(text(fast_failures.LATEST_FIRST)).limit(limit)
    )
    return fast_failures.whole(connection, connection.scalars(query).all())


def _fix_as_json(fix: Fix) -> dict[str, Any]:
    values = {field.name: getattr(fix, field.name) for field in fields(fix)}
    return values | {"remedy": fix.remedy and vars(fix.remedy)}


def _outcome_columns(failure: Failure) -> dict[str, Any]:
    fix = failure.fix
    return {
        "fix": fix and _fix_as_json(fix),
        "solution": fix and fix.summary,
        "tried": failure.tried,
        "refuted": failure.refuted,
        "wasted_calls": failure.wasted_calls,
    }
