"""Watch what each agent spends in a rolling hour."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from oncebitten.learn import costs, findings
from oncebitten.model.failure import StoredFailure
from oncebitten.model.pattern import HOUR_S
from oncebitten.pipeline.costs import derived
from oncebitten.store.batching import in_lists
from oncebitten.store.rows import sessions, spending
from oncebitten.store.rows.spending import Overspend, Span, Spent

_AT_ONCE = 500


class _Change(NamedTuple):
    #: The times of the slices that came or went.
    span: Span
    limit: float
    #: An hour that was over the limit may no longer be.
    is_loss: bool


class Hours:
    """An agent gets one finding an hour at most, in the session that took it over the limit."""

    def __init__(self) -> None:
        self._changes: list[_Change] = []

    def note(self, old: Sequence[Spent], new: Sequence[Spent], limit: float) -> None:
        """One session's slices, oldest first, before and after it was stored."""
        for slices, others, is_loss in ((old, new, True), (new, old, False)):
            same = set(map(_rounded, others))
            changed = (one for one in slices if _rounded(one) not in same)
            for agent, theirs in groupby(changed, key=lambda one: one.agent_name):
                times = [one.created_at for one in theirs]
                self._changes.append(_Change(Span(agent, min(times), max(times)), limit, is_loss))

    def settle(self, connection: Connection) -> set[str]:
        """Gives the sessions whose findings changed."""
        changes, self._changes = sorted(self._changes), []
        around = _joined(change.span.widened(HOUR_S, 2 * HOUR_S) for change in changes)
        known = spending.overspends_within(connection, around)
        losses = _joined(change.span.widened(0, HOUR_S) for change in changes if change.is_loss)
        doubted = spending.held(known, losses)
        standing: dict[str, list[float]] = {}
        for one in sorted(set(known) - set(doubted)):
            standing.setdefault(one.agent_name, []).append(one.created_at)
        # This keeps the work small for an agent with thousands of sessions an hour.
        changes = [one for one in changes if one.is_loss or not _is_answered(one.span, standing)]
        found: list[Overspend] = []
        for some in in_lists(_near_limit(connection, changes), _AT_ONCE):
            spans = _joined(change.span.widened(HOUR_S, 2 * HOUR_S) for change in some)
            slices = spending.within(connection, spans)
            found += (new for change in some for new in _overspends(change, slices, standing))
        spending.replace_overspends(connection, doubted, found)
        altered = in_lists(sorted({one.session_id for one in {*doubted} ^ {*found}}), _AT_ONCE)
        return {one for some in altered for one in renew_findings(connection, set(some))}


def _rounded(one: Spent) -> tuple[str, float, float]:
    return one.agent_name, round(one.created_at, 3), round(one.cost, 9)


def _joined(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for span in sorted(spans):
        if found and found[-1].agent == span.agent and span.since <= found[-1].until:
            found[-1] = found[-1]._replace(until=max(found[-1].until, span.until))
        else:
            found.append(span)
    return found


def _near_limit(connection: Connection, changes: Sequence[_Change]) -> list[_Change]:
    """Most agents are far under it, and a sum shows that without a slice being read."""
    spans = [change.span.widened(HOUR_S, 2 * HOUR_S) for change in changes]
    most = spending.most_within(connection, spans)
    return [one for one, span in zip(changes, spans, strict=True) if most[span] >= one.limit]


def _is_answered(span: Span, standing: dict[str, list[float]]) -> bool:
    times = _near(standing.get(span.agent, []), span.since, span.until)
    return any(at - HOUR_S < span.since and span.until < at + HOUR_S for at in times)


def _near(times: list[float], since: float, until: float) -> list[float]:
    """Of times that are in order, those within an hour of the span."""
    return times[bisect_left(times, since - HOUR_S) : bisect_right(times, until + HOUR_S)]


def _overspends(
    change: _Change, slices: Sequence[Spent], standing: dict[str, list[float]]
) -> list[Overspend]:
    # A finding that has gone may have held back another for an hour more.
    agent, since, until = change.span.widened(0, HOUR_S * (1 + change.is_loss))
    start = bisect_left(slices, (agent, since - HOUR_S), key=lambda one: one[:2])
    near = slices[start : bisect_right(slices, (agent, until), key=lambda one: one[:2])]
    amounts = [(one.created_at, one.cost) for one in near]
    taken = standing.setdefault(agent, [])
    known = _near(taken, since, until)
    found = [
        Overspend(agent, near[index].created_at, near[index].session_id, total, change.limit)
        for index, total in costs.overspends(amounts, since, until, change.limit, known)
    ]
    for one in found:
        insort(taken, one.created_at)
    return found


def renew_findings(connection: Connection, session_ids: set[str]) -> set[str]:
    wanted: dict[str, StoredFailure | None] = dict.fromkeys(
        findings.finding_id(one, findings.HOURLY_COST) for one in session_ids
    )
    known = sessions.with_ids(connection, session_ids)
    for one in sorted(spending.overspends_of(connection, known), reverse=True):
        found = findings.overspend(one.session_id, one.created_at, one.cost, one.cost_limit)
        project_id = known[one.session_id].project_id
        wanted[found.id] = StoredFailure(found, project_id, one.session_id, found.id)
    return derived.renew(connection, wanted)
