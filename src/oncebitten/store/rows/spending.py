"""When each session's cost was spent, and the hours in which an agent spent too much."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, or_, select

from oncebitten.store.database import in_batches, insert, upsert
from oncebitten.store.schema.runs import overspends, sessions, spending

#: SQLite refuses a deeper expression than 1,000.
_SPANS_PER_QUERY = 200
_NEAR_S = 6 * 3600
_ROUNDING_DOLLARS = 1e-9
_SLICES = select(*(spending.c[n] for n in ("agent_name", "created_at", "session_id", "cost")))
_THEIRS = spending.c.session_id.in_(bindparam("ids", expanding=True))
_OF_SESSIONS, _DELETE = _SLICES.where(_THEIRS), spending.delete().where(_THEIRS)


class Spent(NamedTuple):
    agent_name: str
    created_at: float
    session_id: str
    cost: float


class Overspend(NamedTuple):
    agent_name: str
    created_at: float
    session_id: str
    #: Of the whole hour.
    cost: float
    cost_limit: float


_Row = TypeVar("_Row", Spent, Overspend)


class Span(NamedTuple):
    agent: str
    since: float
    until: float

    def widened(self, before: float, after: float) -> Span:
        return Span(self.agent, self.since - before, self.until + after)

    def holds(self, one: Spent | Overspend) -> bool:
        return one.agent_name == self.agent and self.since <= one.created_at <= self.until


def of_sessions(connection: Connection, session_ids: Iterable[str]) -> dict[str, list[Spent]]:
    """Each session's slices, oldest first."""
    found: dict[str, list[Spent]] = {}
    for batch in in_batches(session_ids):
        for one in sorted(Spent(*row) for row in connection.execute(_OF_SESSIONS, {"ids": batch})):
            found.setdefault(one.session_id, []).append(one)
    return found


def remove(connection: Connection, session_ids: Iterable[str]) -> None:
    for batch in in_batches(session_ids):
        connection.execute(_DELETE, {"ids": batch})


def add(connection: Connection, slices: Sequence[Spent]) -> None:
    if slices:
        connection.execute(spending.insert(), [one._asdict() for one in slices])


def merge(connection: Connection, slices: Sequence[Spent], present: float) -> None:
    """Add another store's slices, none after `present`, while their session has cost left for them.

    The two stores may have put the same dollars at different times.
    """
    ids = {one.session_id for one in slices}
    stored = [one for own in of_sessions(connection, ids).values() for one in own]
    costs = select(sessions.c.id, sessions.c.cost).where(sessions.c.cost.is_not(None))
    queries = (costs.where(sessions.c.id.in_(batch)) for batch in in_batches(ids))
    left = {key: cost for query in queries for key, cost in connection.execute(query)}
    rows = {(one.session_id, one.created_at): one for one in stored}
    new = [one for one in slices if (one.session_id, one.created_at) not in rows]
    for one in stored:
        left[one.session_id] = left.get(one.session_id, 0.0) - one.cost
    # The latest first: what a session has spent since it was stored is at its end.
    for one in sorted(new, reverse=True):
        room = left.get(one.session_id, 0.0)
        if room > _ROUNDING_DOLLARS:
            cost = one.cost if one.cost < room + _ROUNDING_DOLLARS else room
            key = one.session_id, min(one.created_at, round(present, 6))
            left[one.session_id] -= cost
            before = rows[key].cost if key in rows else 0.0
            rows[key] = one._replace(created_at=key[1], cost=before + cost)
    upsert(connection, spending, [one._asdict() for one in rows.values()])


def within(connection: Connection, spans: Sequence[Span]) -> list[Spent]:
    """By agent, oldest first."""
    queries = (_SLICES.where(where) for _, where in _around(spending, spans))
    return held({Spent(*row) for query in queries for row in connection.execute(query)}, spans)


def most_within(connection: Connection, spans: Sequence[Span]) -> dict[Span, float]:
    """For each span, a sum that is at least what its agent spent in it."""
    sums = select(spending.c.agent_name, func.sum(spending.c.cost)).group_by("agent_name")
    found: dict[Span, float] = {}
    for group, where in _around(spending, spans):
        totals = {row[0]: row[1] for row in connection.execute(sums.where(where))}
        found |= {span: totals.get(span.agent, 0.0) for span in group}
    return found


def overspends_within(connection: Connection, spans: Sequence[Span]) -> list[Overspend]:
    queries = (select(overspends).where(where) for _, where in _around(overspends, spans))
    return held({Overspend(*row) for query in queries for row in connection.execute(query)}, spans)


def overspends_of(connection: Connection, session_ids: Iterable[str]) -> list[Overspend]:
    wheres = (overspends.c.session_id.in_(batch) for batch in in_batches(session_ids))
    queries = (select(overspends).where(where) for where in wheres)
    return [Overspend(*row) for query in queries for row in connection.execute(query)]


def replace_overspends(
    connection: Connection, gone: Sequence[Overspend], new: Sequence[Overspend]
) -> None:
    if gone:
        same = (column == bindparam(column.name) for column in overspends.primary_key)
        keys = [{"agent_name": one.agent_name, "created_at": one.created_at} for one in gone]
        connection.execute(overspends.delete().where(*same), keys)
    if new:
        rows = [one._asdict() for one in new]
        connection.execute(insert(connection, overspends).on_conflict_do_nothing(), rows)


def _around(
    table: Table, spans: Sequence[Span]
) -> Iterator[tuple[Sequence[Span], ColumnElement[bool]]]:
    """A query's worth of spans, with a test that lets a little more through.

    Those of about the same time share a term, which is far quicker to build than one for each.
    """
    for start in range(0, len(spans), _SPANS_PER_QUERY):
        some = spans[start : start + _SPANS_PER_QUERY]
        groups: dict[tuple[float, float], list[Span]] = {}
        for span in some:
            groups.setdefault((span.since // _NEAR_S, span.until // _NEAR_S), []).append(span)
        terms = (
            table.c.agent_name.in_(set(agents)) & table.c.created_at.between(min(starts), max(ends))
            for agents, starts, ends in (zip(*group, strict=True) for group in groups.values())
        )
        yield some, or_(*terms)


def held(rows: Iterable[_Row], spans: Iterable[Span]) -> list[_Row]:
    """Those that lie in any of the spans, by agent and oldest first."""
    waiting, found = sorted(spans, reverse=True), []
    for row in sorted(rows):
        while waiting and (waiting[-1].agent, waiting[-1].until) < (row.agent_name, row.created_at):
            waiting.pop()
        if waiting and waiting[-1].holds(row):
            found.append(row)
    return found
