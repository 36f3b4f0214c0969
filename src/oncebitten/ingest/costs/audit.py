"""Store sessions with their cost counted once, and find the loops and burns among them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from oncebitten.core import identity
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import HOUR_S
from oncebitten.core.session import Session, Thresholds
from oncebitten.fixes.analysis import Repeat
from oncebitten.ingest.costs import slices as cost_slices
from oncebitten.ingest.costs.slices import (
    Overspend,
    Slice,
    Span,
    Spent,
    remove_slices,
    slices_of_sessions,
)
from oncebitten.ingest.future_times import cap_session, is_same_work
from oncebitten.lessons import findings
from oncebitten.store import claims, sessions
from oncebitten.store.sessions import StoredSession
from oncebitten.store.sql import in_lists
from oncebitten.store.touched import touch_sessions

_AT_ONCE = 500
#: By id, each finding that is to be stored, or None for one that no longer holds.
Findings = dict[str, StoredFailure | None]


@dataclass(slots=True)
class Entry:
    """A session as it is to be stored."""

    stored: StoredSession
    thresholds: Thresholds
    #: When its cost was spent. None keeps the shape that is stored.
    shape: Sequence[Slice] | None = None
    #: None where no transcript was read.
    repeats: Sequence[Repeat] | None = None
    is_new: bool = False
    #: Its report's `finished_at` has changed, so the stored times are ignored.
    is_redated: bool = False


def save_sessions(
    connection: Connection, entries: Sequence[Entry], present: float, hours: HourlySpend
) -> Findings:
    """Store sessions and their spending, and return their findings.

    Updates the entries, and stores no time after `present`.
    """
    entries = _with_sub_agents(connection, entries)
    claims.require(connection, (entry.stored.id for entry in entries))
    standing = (e.stored.id for e in entries if not (e.is_new or e.is_redated))
    known = sessions.with_ids(connection, standing)
    _spend(connection, entries, known, present, hours)
    for entry in entries:
        entry.stored = _capped(entry.stored, known.get(entry.stored.id), present)
    sessions.overwrite(connection, (entry.stored for entry in entries))
    pairs = ((known[e.stored.id], e.stored) for e in entries if e.stored.id in known)
    touch_sessions(connection, (new.id for old, new in pairs if _scored(old) != _scored(new)))
    wanted: Findings = {}
    for entry in entries:
        run = entry.stored
        found = findings.of_session(run.id, run.session, entry.thresholds, entry.repeats)
        wanted |= {
            key: StoredFailure(one, run.project_id, run.id, key) if one else None
            for key, one in found.items()
            if one or not entry.is_new
        }
    return wanted


def _scored(run: StoredSession) -> tuple[str, ...]:
    """What its errors' lessons read of it."""
    return run.session.task, run.session.work_type, run.session.client, run.session.cwd


def _capped(run: StoredSession, known: StoredSession | None, present: float) -> StoredSession:
    latest, before = present, known.session if known else None
    # An unchanged `finished_at` keeps its capped time, even if it is no longer in the future.
    is_dated = known and all("ended_at" in (one.reported or ()) for one in (run, known))
    if before and is_dated and is_same_work(run.session, before):
        latest = min(latest, before.ended_at or latest)
    return replace(run, session=cap_session(run.session, latest, before))


def _spend(
    connection: Connection,
    entries: Sequence[Entry],
    known: Mapping[str, StoredSession],
    present: float,
    hours: HourlySpend,
) -> None:
    before = slices_of_sessions(connection, (e.stored.id for e in entries if not e.is_new))
    remove_slices(connection, before)
    rows = []
    for entry in entries:
        run, old = entry.stored, before.get(entry.stored.id, [])
        shape = [(one.created_at, one.cost) for one in old]
        slices = cost_slices.spread(run.session, shape if entry.shape is None else entry.shape)
        stored = known[run.id].session if run.id in known else None
        is_same = is_same_work(run.session, stored)
        capped = cost_slices.cap_spending(slices, present, shape if stored else (), is_same=is_same)
        new = [Spent(run.agent, at, run.id, dollars) for at, dollars in capped]
        hours.note(old, new, entry.thresholds.agent_hourly_cost)
        rows += new
    cost_slices.add_slices(connection, rows)


def _with_sub_agents(connection: Connection, entries: Sequence[Entry]) -> list[Entry]:
    """Add the entries' stored sub-agents, and clear each cost that the parent's includes."""
    by_id = {entry.stored.id: entry for entry in entries}
    payers = {
        entry.stored.session.id: entry
        for entry in entries
        if entry.stored.session.id and _has_given_cost(entry.stored)
    }
    for child in sessions.children_of(connection, payers):
        parent = payers[child.session.parent_id or ""]
        if _parent_id(child.session) == parent.stored.id and _covers(parent.stored, child):
            by_id.setdefault(child.id, Entry(child, parent.thresholds))
    parents = {key: _parent_id(entry.stored.session) for key, entry in by_id.items()}
    known = {key: entry.stored for key, entry in by_id.items()}
    known |= sessions.with_ids(connection, set(filter(None, parents.values())) - set(known))
    for key, entry in by_id.items():
        if parents[key] in known and _covers(known[parents[key]], entry.stored):
            free = replace(entry.stored.session, cost_usd=None, is_cost_estimated=False)
            entry.stored = replace(entry.stored, session=free)
    return list(by_id.values())


def _parent_id(session: Session) -> str:
    if not (session.parent_id and session.cost_usd):
        return ""
    return identity.session_id(Session(session.client, session.parent_id))


def _has_given_cost(stored: StoredSession) -> bool:
    return bool(stored.session.cost_usd) and not stored.session.is_cost_estimated


def _covers(parent: StoredSession, child: StoredSession) -> bool:
    """Whether the parent's cost includes the child's.

    A report's cost covers the whole run, and so does a client's if it gives only one.
    """
    if not _has_given_cost(parent) or "cost_usd" in (child.reported or ()):
        return False
    return child.session.is_cost_estimated or "cost_usd" in (parent.reported or ())


# Watch what each agent spends in a rolling hour.


class _Change(NamedTuple):
    #: The times of the slices that came or went.
    span: Span
    limit: float
    #: An hour that was over the limit may no longer be.
    is_loss: bool


class HourlySpend:
    """An agent gets one finding an hour at most, in the session that took it over the limit."""

    def __init__(self) -> None:
        self._changes: list[_Change] = []

    def note(self, old: Sequence[Spent], new: Sequence[Spent], limit: float) -> None:
        """Note how one session's slices changed when it was stored. Both lists are oldest first."""
        for slices, others, is_loss in ((old, new, True), (new, old, False)):
            same = set(map(_rounded, others))
            changed = (one for one in slices if _rounded(one) not in same)
            for agent, theirs in groupby(changed, key=lambda one: one.agent_name):
                times = [one.created_at for one in theirs]
                self._changes.append(_Change(Span(agent, min(times), max(times)), limit, is_loss))

    def settle(self, connection: Connection) -> Findings:
        """Update the overspends, and return their findings.

        Call it once a transaction's sessions are all noted.
        """
        if not self._changes:
            return {}
        changes, self._changes = sorted(self._changes), []
        claims.wait_for_agents(connection, (change.span.agent for change in changes))
        around = _joined(change.span.widened(HOUR_S, 2 * HOUR_S) for change in changes)
        known = cost_slices.overspends_within(connection, around)
        losses = _joined(change.span.widened(0, HOUR_S) for change in changes if change.is_loss)
        doubted = cost_slices.held_slices(known, losses)
        standing: dict[str, list[float]] = {}
        for one in sorted(set(known) - set(doubted)):
            standing.setdefault(one.agent_name, []).append(one.created_at)
        # This keeps the work small for an agent with thousands of sessions an hour.
        changes = [one for one in changes if one.is_loss or not _is_answered(one.span, standing)]
        found: list[Overspend] = []
        for some in in_lists(_near_limit(connection, changes), _AT_ONCE):
            spans = _joined(change.span.widened(HOUR_S, 2 * HOUR_S) for change in some)
            slices = cost_slices.slices_within(connection, spans)
            found += (new for change in some for new in _overspends(change, slices, standing))
        claims.require(connection, (one.session_id for one in (*doubted, *found)))
        cost_slices.replace_overspends(connection, doubted, found)
        altered = in_lists(sorted({one.session_id for one in {*doubted} ^ {*found}}), _AT_ONCE)
        return {
            key: one for some in altered for key, one in hourly_findings(connection, some).items()
        }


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
    """Keep the changes that may reach the limit.

    Most agents are far under it, which a sum shows without reading any slice.
    """
    spans = [change.span.widened(HOUR_S, 2 * HOUR_S) for change in changes]
    most = cost_slices.most_within(connection, spans)
    return [one for one, span in zip(changes, spans, strict=True) if most[span] >= one.limit]


def _is_answered(span: Span, standing: dict[str, list[float]]) -> bool:
    times = _near(standing.get(span.agent, []), span.since, span.until)
    return any(at - HOUR_S < span.since and span.until < at + HOUR_S for at in times)


def _near(times: list[float], since: float, until: float) -> list[float]:
    """The sorted `times` that are within an hour of the span."""
    return times[bisect_left(times, since - HOUR_S) : bisect_right(times, until + HOUR_S)]


def _overspends(
    change: _Change, slices: Sequence[Spent], standing: dict[str, list[float]]
) -> list[Overspend]:
    # A finding that is removed may have suppressed another for one more hour.
    agent, since, until = change.span.widened(0, HOUR_S * (1 + change.is_loss))
    start = bisect_left(slices, (agent, since - HOUR_S), key=lambda one: one[:2])
    near = slices[start : bisect_right(slices, (agent, until), key=lambda one: one[:2])]
    amounts = [(one.created_at, one.cost) for one in near]
    taken = standing.setdefault(agent, [])
    known = _near(taken, since, until)
    found = [
        Overspend(agent, near[index].created_at, near[index].session_id, total, change.limit)
        for index, total in cost_slices.overspends(amounts, since, until, change.limit, known)
    ]
    for one in found:
        insort(taken, one.created_at)
    return found


def hourly_findings(connection: Connection, session_ids: Collection[str]) -> Findings:
    wanted: Findings = dict.fromkeys(
        findings.finding_id(one, findings.HOURLY_COST) for one in session_ids
    )
    known = sessions.with_ids(connection, session_ids)
    for one in sorted(cost_slices.overspends_of(connection, known), reverse=True):
        found = findings.overspend(one.session_id, one.created_at, one.cost, one.cost_limit)
        project_id = known[one.session_id].project_id
        wanted[found.id] = StoredFailure(found, project_id, one.session_id, found.id)
    return wanted
