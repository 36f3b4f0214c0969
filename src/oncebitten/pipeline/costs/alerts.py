"""Keep a fleet's findings: which are new, which have cleared, and which are still to be sent."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from oncebitten.learn import findings
from oncebitten.model.failure import StoredFailure
from oncebitten.model.pattern import DAY_S
from oncebitten.model.project import Project
from oncebitten.model.session import Session
from oncebitten.pipeline.capturing.folders import project_named, resolved
from oncebitten.pipeline.costs import derived
from oncebitten.pipeline.lessons.occurrences import rebuild_learnings
from oncebitten.pipeline.origin import agent_name
from oncebitten.store import clock
from oncebitten.store.database import Database
from oncebitten.store.rows import alerts, projects, sessions
from oncebitten.store.rows.alerts import Alert, Delivery
from oncebitten.store.rows.sessions import StoredSession

#: A process that dies while it sends holds its claims no longer than this.
CLAIM_S = 600
#: For each channel, in one run.
MAX_DELIVERIES = 100
#: A learning's agent, where none made the survey.
_NO_AGENT = "fleet"


@dataclass(frozen=True, slots=True)
class Survey:
    """What was found, and what was looked for: an alert that was not found again has cleared."""

    #: By key: the kind, severity, subject and message.
    found: Mapping[str, tuple[str, str, str, str]]
    kinds: Collection[str] = ()
    keys: Collection[str] = ()
    #: Of its learnings. By default, this folder's project and ONCEBITTEN_AGENT.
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
    """A finding that is new becomes a learning, unless its session's storing has made one."""
    if not (survey.found or database.exists()):
        return Changes()
    # Executors ask all the time, and seldom have news: they must not queue up to write.
    with database.read() as connection:
        now += clock.skew_s(connection)
        changes, unqueued = _compare(connection, survey, channels, now)
        if not (changes.raised or changes.cleared or unqueued or _due(connection, channels, now)):
            return changes
    project = resolved(database, survey.project or project_named(None))
    with database.write() as connection:
        changes, unqueued = _compare(connection, survey, channels, now)
        alerts.remove_cleared(connection, now - DAY_S)
        alerts.clear(connection, (one.id for one in changes.cleared), now)
        alerts.add(connection, changes.raised)
        alerts.queue(connection, unqueued)
        if survey.learns:
            changes.learned = [one for one in changes.raised if one.kind in findings.OF_FLEET]
            _learn(connection, changes.learned, project, survey.agent or agent_name(_NO_AGENT))
        changes.claimed = _due(connection, channels, now)
        alerts.update(connection, changes.claimed, claimed_until=now + CLAIM_S)
    return changes


def mark_sent(database: Database, delivery: Delivery) -> None:
    with database.write() as connection:
        alerts.update(connection, [delivery], is_sent=True)


def give_back(database: Database, deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        with database.write() as connection:
            alerts.update(connection, deliveries, claimed_until=None)


def _compare(
    connection: Connection, survey: Survey, channels: Sequence[str], now: float
) -> tuple[Changes, set[tuple[str, str]]]:
    """A survey that is older than the last word on a finding neither raises nor clears it."""
    known = alerts.with_keys(connection, [*survey.found, *survey.keys])
    standing = {one for one in known if one.cleared_at is None}
    standing.update(alerts.standing(connection, survey.kinds))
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
    return Changes(raised, cleared), wanted - alerts.queued(connection, ids)


def _due(connection: Connection, channels: Sequence[str], now: float) -> list[Delivery]:
    return [one for name in channels for one in alerts.due(connection, name, now, MAX_DELIVERIES)]


def _learn(connection: Connection, new: Sequence[Alert], project: Project, agent: str) -> None:
    """Each in a session with no client, path or cost, so neither health nor spend counts it."""
    if not new:
        return
    project_id = projects.ensure(connection, project)
    runs, wanted = [], {}
    for one in new:
        session = Session("", "", started_at=one.raised_at, ended_at=one.raised_at)
        runs.append(StoredSession(one.id, session, project_id, agent))
        failure = findings.of_fleet(one.id, one.kind, one.raised_at, one.message)
        wanted[failure.id] = StoredFailure(failure, project_id, one.id, failure.id)
    sessions.add_missing(connection, runs)
    rebuild_learnings(connection, derived.renew(connection, wanted))
