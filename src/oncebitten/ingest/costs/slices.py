"""When each session's cost was spent, in slices of five minutes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, or_, select

from oncebitten.core.pattern import HOUR_S
from oncebitten.core.session import Session, Usage
from oncebitten.fixes.analysis import Analysis
from oncebitten.lessons.findings import is_over
from oncebitten.store import schema
from oncebitten.store.database import add_rows, in_batches, upsert
from oncebitten.store.schema import sessions, spending

#: A time, and what was spent in the minutes up to it.
Slice = tuple[float, float]
_SLICE_S = 300
_MAX_EVEN_SLICES = 288

#: Stored times and sums are rounded.
_SAME_TIME_S, _SAME_DOLLARS = 1e-3, 1e-6

#: SQLite refuses a deeper expression than 1,000.
_SPANS_PER_QUERY = 200
_NEAR_S = 6 * 3600
_ROUNDING_DOLLARS = 1e-9
_SLICES = select(*(spending.c[n] for n in ("agent_name", "created_at", "session_id", "cost")))
_THEIRS = spending.c.session_id.in_(bindparam("ids", expanding=True))
_OF_SESSIONS, _DELETE = _SLICES.where(_THEIRS), spending.delete().where(_THEIRS)


# What a session cost, when it was spent, and the hours in which an agent spent too much.


def copied_turns(analysis: Analysis, seen: Collection[str]) -> int:
    """How many turns a newly read session has copied from one that it resumed."""
    is_known = [any(one in seen for one in ids) for ids in analysis.call_ids]
    copied = is_known.index(False) if False in is_known else len(is_known)
    if not (copied and analysis.places):
        return 0
    turn, prompt = analysis.places[copied - 1]
    if copied < len(is_known) and analysis.places[copied][1] == prompt:
        return turn
    # The replies that closed that prompt were copied too.
    return max([turn, *(one.turn for one in analysis.session.usage if one.prompt == prompt)])


def charged(
    session: Session, copied: int, price: Callable[[Usage, float], float | None]
) -> tuple[Session, list[Slice]]:
    """Return the session without its copied tokens and cost, and its spending over time."""
    session, end = replace(session, copied_turns=copied), session.ended_at or 0.0
    if copied:
        if session.usage:
            session.count(tuple(one for one in session.usage if one.turn > copied))
        # A client's total may or may not hold what was copied.
        session.cost_usd = None
    used = [one for one in session.usage if any(one.tokens)]
    given = [one.cost_usd for one in used if one.cost_usd is not None]
    if used and len(given) == len(used):
        weights = given
        session.cost_usd = sum(given) if session.cost_usd is None else session.cost_usd
    elif session.cost_usd is None:
        prices = [
            price(one if one.model else one._replace(model=session.model), one.at or end)
            for one in used
        ]
        weights = [dollars or 0.0 for dollars in prices]
        if prices and None not in prices:
            session.cost_usd, session.is_cost_estimated = round(sum(weights), 6), True
        else:
            weights = [sum(one.tokens) for one in used]
    else:
        weights = [sum(one.tokens) for one in used]
    if any(one.is_total or one.at is None for one in used):
        return session, even_shape(session)
    slices: dict[float, Slice] = {}
    for one, weight in zip(used, weights, strict=True):
        at = one.at or end
        latest, total = slices.get(at // _SLICE_S, (at, 0.0))
        slices[at // _SLICE_S] = max(latest, at), total + weight
    return session, sorted(slices.values())


def even_shape(session: Session) -> list[Slice]:
    """Spread spending evenly over a session of which only the start and the end are known."""
    end = session.ended_at or 0.0
    length = max(0.0, end - (session.started_at or end))
    if length > _MAX_EVEN_SLICES * _SLICE_S:
        count = _MAX_EVEN_SLICES
        return [(end - length * number / count, 1.0) for number in reversed(range(count))]
    # Whole slices back from the end, so that any hour holds exactly an hour's share.
    whole, rest = divmod(length, _SLICE_S)
    shape = [(end - _SLICE_S * number, float(_SLICE_S)) for number in reversed(range(int(whole)))]
    return [(end - _SLICE_S * whole, rest or 1.0), *shape] if rest >= 1 or not whole else shape


def spread(session: Session, shape: Sequence[Slice]) -> list[Slice]:
    """The session's cost, shared out in the proportions of the shape."""
    if not session.cost_usd:
        return []
    if not any(weight for _, weight in shape):
        shape = even_shape(session)
    total = sum(weight for _, weight in shape)
    return [(at, session.cost_usd * weight / total) for at, weight in shape if weight]


def overspends(
    slices: Sequence[Slice], since: float, until: float, limit: float, known: Sequence[float]
) -> Iterator[tuple[int, float]]:
    """Yield the index of each slice that ends an hour over the limit, and that hour's total.

    `slices` are one agent's, in order. No result is within an hour of another, or of a `known`
    time.
    """
    times = [at for at, _ in slices]
    totals = [0.0, *accumulate(dollars for _, dollars in slices)]
    taken = list(known)
    for index, at in enumerate(times):
        if since <= at <= until:
            total = totals[bisect_right(times, at)] - totals[bisect_right(times, at - HOUR_S)]
            if is_over(total, limit) and all(abs(at - other) >= HOUR_S for other in taken):
                taken.append(at)
                yield index, total


def cap_spending(
    slices: Sequence[Slice], present: float, known: Sequence[Slice] = (), *, is_same: bool = False
) -> Sequence[Slice]:
    """Move future spending to `present`. The `known` dollars stay where they are.

    With `is_same`, as from `is_same_work`, that holds even once the clock has caught up.
    """
    last = max((at for at, _ in slices), default=0.0)
    has_moved = is_same and known and last > max(known)[0] + _SAME_TIME_S
    if last <= present and not has_moved:
        return slices
    past = {at: dollars for at, dollars in known or slices if at <= present}
    total, recorded = sum(dollars for _, dollars in slices), sum(past.values())
    if recorded > total + _SAME_DOLLARS:
        return [(at, dollars * total / recorded) for at, dollars in past.items()]
    if total > recorded + _SAME_DOLLARS:
        at = round(present, 6)
        past[at] = past.get(at, 0.0) + total - recorded
    return list(past.items())


# Slices and overspends, as rows.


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


def slices_of_sessions(
    connection: Connection, session_ids: Iterable[str]
) -> dict[str, list[Spent]]:
    """Each session's slices, oldest first."""
    found: dict[str, list[Spent]] = {}
    for batch in in_batches(session_ids):
        for one in sorted(Spent(*row) for row in connection.execute(_OF_SESSIONS, {"ids": batch})):
            found.setdefault(one.session_id, []).append(one)
    return found


def remove_slices(connection: Connection, session_ids: Iterable[str]) -> None:
    for batch in in_batches(session_ids):
        connection.execute(_DELETE, {"ids": batch})


def add_slices(connection: Connection, slices: Sequence[Spent]) -> None:
    add_rows(connection, spending, [one._asdict() for one in slices])


def merge_slices(connection: Connection, slices: Sequence[Spent], present: float) -> None:
    """Add another store's slices, none after `present`, while their session has cost left for them.

    The two stores may have put the same dollars at different times.
    """
    ids = {one.session_id for one in slices}
    stored = [one for own in slices_of_sessions(connection, ids).values() for one in own]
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


def slices_within(connection: Connection, spans: Sequence[Span]) -> list[Spent]:
    """The slices in any of the spans, by agent and oldest first."""
    queries = (_SLICES.where(where) for _, where in _around(spending, spans))
    return held_slices(
        {Spent(*row) for query in queries for row in connection.execute(query)}, spans
    )


def most_within(connection: Connection, spans: Sequence[Span]) -> dict[Span, float]:
    """For each span, an upper bound on what its agent spent in it."""
    sums = select(spending.c.agent_name, func.sum(spending.c.cost)).group_by("agent_name")
    found: dict[Span, float] = {}
    for group, where in _around(spending, spans):
        totals = {row[0]: row[1] for row in connection.execute(sums.where(where))}
        found |= {span: totals.get(span.agent, 0.0) for span in group}
    return found


def overspends_within(connection: Connection, spans: Sequence[Span]) -> list[Overspend]:
    queries = (
        select(schema.overspends).where(where) for _, where in _around(schema.overspends, spans)
    )
    return held_slices(
        {Overspend(*row) for query in queries for row in connection.execute(query)}, spans
    )


def overspends_of(connection: Connection, session_ids: Iterable[str]) -> list[Overspend]:
    wheres = (schema.overspends.c.session_id.in_(batch) for batch in in_batches(session_ids))
    queries = (select(schema.overspends).where(where) for where in wheres)
    return [Overspend(*row) for query in queries for row in connection.execute(query)]


def replace_overspends(
    connection: Connection, gone: Sequence[Overspend], new: Sequence[Overspend]
) -> None:
    if gone:
        same = (column == bindparam(column.name) for column in schema.overspends.primary_key)
        keys = [{"agent_name": one.agent_name, "created_at": one.created_at} for one in gone]
        connection.execute(schema.overspends.delete().where(*same), keys)
    add_rows(connection, schema.overspends, [one._asdict() for one in new], "skip")


def _around(
    table: Table, spans: Sequence[Span]
) -> Iterator[tuple[Sequence[Span], ColumnElement[bool]]]:
    """Yield batches of spans, each with a WHERE clause that matches at least their rows.

    Spans of about the same time share a term, which is far quicker to build than one for each.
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


def held_slices(rows: Iterable[_Row], spans: Iterable[Span]) -> list[_Row]:
    """The rows that lie in any of the spans, by agent and oldest first."""
    waiting, found = sorted(spans, reverse=True), []
    for row in sorted(rows):
        while waiting and (waiting[-1].agent, waiting[-1].until) < (row.agent_name, row.created_at):
            waiting.pop()
        if waiting and waiting[-1].holds(row):
            found.append(row)
    return found
