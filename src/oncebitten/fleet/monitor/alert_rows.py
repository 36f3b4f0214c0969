"""Keep a fleet's findings: which are new, which have cleared, and which are still to be sent."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from oncebitten.config.origin import agent_name
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import DAY_S
from oncebitten.core.project import Project
from oncebitten.core.session import Session
from oncebitten.ingest.intake import ingest
from oncebitten.lessons import findings
from oncebitten.store import database as store_database
from oncebitten.store import origins, projects, sessions
from oncebitten.store.captures.folders import project_named, resolved
from oncebitten.store.database import Database, in_batches, insert
from oncebitten.store.schema import alert_deliveries, alerts
from oncebitten.store.sessions import StoredSession

#: How long a claim on a delivery lasts, in case its process dies while sending. The alert may
#: then go twice, with the same id.
CLAIM_S = 600
#: For each channel, in one run.
MAX_DELIVERIES = 100
#: The agent of a learning when no agent ran the check.
_NO_AGENT = "fleet"


# Findings that stand or have just cleared, and their deliveries, as rows.


class Alert(NamedTuple):
    id: str
    key: str
    kind: str
    severity: str
    about: str
    message: str
    raised_at: float
    cleared_at: float | None = None


class Delivery(NamedTuple):
    channel: str
    alert: Alert


def alerts_with_keys(connection: Connection, keys: Iterable[str]) -> list[Alert]:
    queries = (select(alerts).where(alerts.c.key.in_(batch)) for batch in in_batches(keys))
    return [Alert(*row) for query in queries for row in connection.execute(query)]


def standing_alerts(connection: Connection, kinds: Collection[str]) -> list[Alert]:
    query = select(alerts).where(alerts.c.kind.in_(kinds), alerts.c.cleared_at.is_(None))
    return [Alert(*row) for row in connection.execute(query)] if kinds else []


def add_alerts(connection: Connection, new: Sequence[Alert]) -> None:
    if new:
        connection.execute(alerts.insert(), [one._asdict() for one in new])


def clear_alerts(connection: Connection, ids: Iterable[str], now: float) -> None:
    for batch in in_batches(ids):
        connection.execute(alerts.update().where(alerts.c.id.in_(batch)), {"cleared_at": now})


def remove_cleared_alerts(connection: Connection, before: float) -> None:
    is_old = alerts.c.cleared_at < before
    theirs = alert_deliveries.c.alert_id.in_(select(alerts.c.id).where(is_old))
    connection.execute(alert_deliveries.delete().where(theirs))
    connection.execute(alerts.delete().where(is_old))


def queued_deliveries(connection: Connection, ids: Iterable[str]) -> set[tuple[str, str]]:
    """The (alert id, channel) pairs that are sent or queued, for these alerts."""
    row = alert_deliveries.c
    queries = (
        select(row.alert_id, row.channel).where(row.alert_id.in_(b)) for b in in_batches(ids)
    )
    return {(key, channel) for query in queries for key, channel in connection.execute(query)}


def queue_deliveries(connection: Connection, wanted: Iterable[tuple[str, str]]) -> None:
    if rows := [{"alert_id": key, "channel": name, "is_sent": False} for key, name in wanted]:
        connection.execute(insert(connection, alert_deliveries).on_conflict_do_nothing(), rows)


def due_deliveries(connection: Connection, channel: str, now: float, limit: int) -> list[Delivery]:
    """The deliveries that are neither sent nor claimed: critical first, then oldest."""
    row = alert_deliveries.c
    is_free = or_(row.claimed_until.is_(None), row.claimed_until <= now)
    query = (
        select(alerts)
        .join(alert_deliveries)
        .where(row.channel == channel, ~row.is_sent, is_free)
        .order_by(alerts.c.severity, alerts.c.raised_at, alerts.c.kind, alerts.c.about)
    )
    return [Delivery(channel, Alert(*found)) for found in connection.execute(query.limit(limit))]


def update_delivery(
    connection: Connection, deliveries: Sequence[Delivery], **values: object
) -> None:
    row = alert_deliveries.c
    for channel in {one.channel for one in deliveries}:
        ids = [one.alert.id for one in deliveries if one.channel == channel]
        theirs = row.channel == channel, row.alert_id.in_(ids)
        connection.execute(alert_deliveries.update().where(*theirs), values)


@dataclass(frozen=True, slots=True)
class Survey:
    """What was found, and what was looked for: an alert that was not found again has cleared."""

    #: By key: the kind, severity, subject and message.
    found: Mapping[str, tuple[str, str, str, str]]
    kinds: Collection[str] = ()
    keys: Collection[str] = ()
    #: Where its learnings are stored. By default, this folder's project and ONCEBITTEN_AGENT.
    project: Project | None = None
    agent: str = ""
    #: False where every host finds the same, and one occurrence would be counted many times.
    learns: bool = True


@dataclass(slots=True)
class Changes:
    raised: list[Alert] = field(default_factory=list)
    cleared: list[Alert] = field(default_factory=list)
    #: This process must send them, or give them back.
    claimed: list[Delivery] = field(default_factory=list)
    learned: list[Alert] = field(default_factory=list)


def record(database: Database, survey: Survey, channels: Sequence[str], now: float) -> Changes:
    """Raise and clear alerts, and claim the deliveries that are due.

    A new finding becomes a learning, unless storing its session has made one.
    """
    if not (survey.found or database.exists()):
        return Changes()
    # Executors call this often and it seldom changes anything, so check before taking the write
    # lock.
    with database.read() as connection:
        now += store_database.skew_s(connection)
        changes, unqueued = _compare(connection, survey, channels, now)
        if not (changes.raised or changes.cleared or unqueued or _due(connection, channels, now)):
            return changes
    project = resolved(database, survey.project or project_named(None))
    with database.write() as connection:
        changes, unqueued = _compare(connection, survey, channels, now)
        # So a failed delivery is retried until a day after its finding has cleared.
        remove_cleared_alerts(connection, now - DAY_S)
        clear_alerts(connection, (one.id for one in changes.cleared), now)
        add_alerts(connection, changes.raised)
        queue_deliveries(connection, unqueued)
        if survey.learns:
            changes.learned = [one for one in changes.raised if one.kind in findings.OF_FLEET]
            _learn(connection, changes.learned, project, survey.agent or agent_name(_NO_AGENT))
        changes.claimed = _due(connection, channels, now)
        update_delivery(connection, changes.claimed, claimed_until=now + CLAIM_S)
    return changes


def mark_sent(database: Database, delivery: Delivery) -> None:
    with database.write() as connection:
        update_delivery(connection, [delivery], is_sent=True)


def give_back(database: Database, deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        with database.write() as connection:
            update_delivery(connection, deliveries, claimed_until=None)


def _compare(
    connection: Connection, survey: Survey, channels: Sequence[str], now: float
) -> tuple[Changes, set[tuple[str, str]]]:
    """Return the alerts to raise and clear, and the deliveries to queue.

    A survey older than a finding's last change neither raises nor clears it.
    """
    known = alerts_with_keys(connection, [*survey.found, *survey.keys])
    standing = {one for one in known if one.cleared_at is None}
    standing.update(standing_alerts(connection, survey.kinds))
    # Stored times are rounded to the microsecond.
    later = now + 1e-6
    settled = {one.key for one in known if one.cleared_at is None or one.cleared_at > later}
    raised = [
        Alert(os.urandom(8).hex(), key, *words, now)
        for key, words in survey.found.items()
        if key not in settled
    ]
    cleared = [one for one in standing if one.key not in survey.found and one.raised_at <= later]
    ids = [one.id for one in (*standing, *raised) if one.key in survey.found] if channels else []
    wanted = {(one, channel) for one in ids for channel in channels}
    return Changes(raised, cleared), wanted - queued_deliveries(connection, ids)


def _due(connection: Connection, channels: Sequence[str], now: float) -> list[Delivery]:
    return [
        one for name in channels for one in due_deliveries(connection, name, now, MAX_DELIVERIES)
    ]


def _learn(connection: Connection, new: Sequence[Alert], project: Project, agent: str) -> None:
    """Store each alert as a failure.

    Its session has no client, path or cost, so neither health nor spend counts it.
    """
    if not new:
        return
    project_id = projects.ensure(connection, project)
    origins.note(connection, {one.id: project for one in new})
    runs, wanted = [], {}
    for one in new:
        session = Session("", "", started_at=one.raised_at, ended_at=one.raised_at)
        runs.append(StoredSession(one.id, session, project_id, agent))
        failure = findings.of_fleet(one.id, one.kind, one.raised_at, one.message)
        wanted[failure.id] = StoredFailure(failure, project_id, one.id, failure.id)
    sessions.add_missing(connection, runs)
    with ingest(connection, math.inf) as intake:  # their times are by the store's clock already
        intake.renew_failures(wanted)
