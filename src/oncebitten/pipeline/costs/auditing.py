"""Store sessions with their cost counted once, and find the loops and burns among them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from oncebitten.learn import costs, findings, future_times, identity
from oncebitten.learn.costs import Slice
from oncebitten.learn.repeats import Repeat
from oncebitten.model.failure import StoredFailure
from oncebitten.model.session import Session
from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.costs import derived
from oncebitten.pipeline.costs.hours import Hours
from oncebitten.store.home import home_folder
from oncebitten.store.prices import Prices
from oncebitten.store.rows import sessions, spending
from oncebitten.store.rows.sessions import StoredSession
from oncebitten.store.rows.spending import Spent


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
    #: Its report gives another `finished_at` than before, so the times that are stored yield.
    is_redated: bool = False


class Audit:
    """`close` ends each transaction, with what can only be told from many sessions together."""

    def __init__(self, present: float) -> None:
        #: As `clock.present` gives it. No later time is stored.
        self.present = present
        self.prices = Prices(home_folder())
        self._hours = Hours()

    def save(self, connection: Connection, entries: Sequence[Entry]) -> set[str]:
        """Gives the sessions whose learnings are now out of date. It updates the entries."""
        entries = _with_sub_agents(connection, entries)
        standing = (e.stored.id for e in entries if not (e.is_new or e.is_redated))
        known = sessions.with_ids(connection, standing)
        self._spend(connection, entries, known)
        for entry in entries:
            entry.stored = self._capped(entry.stored, known.get(entry.stored.id))
        sessions.overwrite(connection, (entry.stored for entry in entries))
        wanted: dict[str, StoredFailure | None] = {}
        for entry in entries:
            run = entry.stored
            found = findings.of_session(run.id, run.session, entry.thresholds, entry.repeats)
            wanted |= {
                key: StoredFailure(one, run.project_id, run.id, key) if one else None
                for key, one in found.items()
                if one or not entry.is_new
            }
        return derived.renew(connection, wanted, self.present)

    def close(self, connection: Connection) -> set[str]:
        """Gives the sessions whose learnings are now out of date."""
        self.prices.keep()
        return self._hours.settle(connection)

    def _capped(self, run: StoredSession, known: StoredSession | None) -> StoredSession:
        latest, before = self.present, known.session if known else None
        # The same `finished_at` means the same moment, though it may have come to pass since.
        is_dated = known and all("ended_at" in (one.reported or ()) for one in (run, known))
        if before and is_dated and future_times.is_same_work(run.session, before):
            latest = min(latest, before.ended_at or latest)
        return replace(run, session=future_times.cap_session(run.session, latest, before))

    def _spend(
        self, connection: Connection, entries: Sequence[Entry], known: Mapping[str, StoredSession]
    ) -> None:
        before = spending.of_sessions(connection, (e.stored.id for e in entries if not e.is_new))
        spending.remove(connection, before)
        rows = []
        for entry in entries:
            run, old = entry.stored, before.get(entry.stored.id, [])
            shape = [(one.created_at, one.cost) for one in old]
            slices = costs.spread(run.session, shape if entry.shape is None else entry.shape)
            stored = known[run.id].session if run.id in known else None
            is_same = future_times.is_same_work(run.session, stored)
            capped = future_times.cap_spending(
                slices, self.present, shape if stored else (), is_same=is_same
            )
            new = [Spent(run.agent, at, run.id, dollars) for at, dollars in capped]
            self._hours.note(old, new, entry.thresholds.agent_hourly_cost)
            rows += new
        spending.add(connection, rows)


def _with_sub_agents(connection: Connection, entries: Sequence[Entry]) -> list[Entry]:
    """The entries, and no cost left on a sub-agent whose parent's holds it."""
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
    """A report's cost is that of the whole run, and so is that of a client that gives only one."""
    if not _has_given_cost(parent) or "cost_usd" in (child.reported or ()):
        return False
    return child.session.is_cost_estimated or "cost_usd" in (parent.reported or ())
