"""Findings that stand or have just cleared, and their deliveries, as rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from oncebitten.store.database import in_batches, insert
from oncebitten.store.schema.alerts import alert_deliveries, alerts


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


def with_keys(connection: Connection, keys: Iterable[str]) -> list[Alert]:
    queries = (select(alerts).where(alerts.c.key.in_(batch)) for batch in in_batches(keys))
    return [Alert(*row) for query in queries for row in connection.execute(query)]


def standing(connection: Connection, kinds: Collection[str]) -> list[Alert]:
    query = select(alerts).where(alerts.c.kind.in_(kinds), alerts.c.cleared_at.is_(None))
    return [Alert(*row) for row in connection.execute(query)] if kinds else []


def add(connection: Connection, new: Sequence[Alert]) -> None:
    if new:
        connection.execute(alerts.insert(), [one._asdict() for one in new])


def clear(connection: Connection, ids: Iterable[str], now: float) -> None:
    for batch in in_batches(ids):
        connection.execute(alerts.update().where(alerts.c.id.in_(batch)), {"cleared_at": now})


def remove_cleared(connection: Connection, before: float) -> None:
    is_old = alerts.c.cleared_at < before
    theirs = alert_deliveries.c.alert_id.in_(select(alerts.c.id).where(is_old))
    connection.execute(alert_deliveries.delete().where(theirs))
    connection.execute(alerts.delete().where(is_old))


def queued(connection: Connection, ids: Iterable[str]) -> set[tuple[str, str]]:
    """Each of the alerts' ids with each channel that it has gone to, or is to go to."""
    row = alert_deliveries.c
    queries = (
        select(row.alert_id, row.channel).where(row.alert_id.in_(b)) for b in in_batches(ids)
    )
    return {(key, channel) for query in queries for key, channel in connection.execute(query)}


def queue(connection: Connection, wanted: Iterable[tuple[str, str]]) -> None:
    if rows := [{"alert_id": key, "channel": name, "is_sent": False} for key, name in wanted]:
        connection.execute(insert(connection, alert_deliveries).on_conflict_do_nothing(), rows)


def due(connection: Connection, channel: str, now: float, limit: int) -> list[Delivery]:
    """Those that nobody has sent or is sending. The critical lead, and then the oldest."""
    row = alert_deliveries.c
    is_free = or_(row.claimed_until.is_(None), row.claimed_until <= now)
    query = (
        select(alerts)
        .join(alert_deliveries)
        .where(row.channel == channel, ~row.is_sent, is_free)
        .order_by(alerts.c.severity, alerts.c.raised_at, alerts.c.kind, alerts.c.about)
    )
    return [Delivery(channel, Alert(*found)) for found in connection.execute(query.limit(limit))]


def update(connection: Connection, deliveries: Sequence[Delivery], **values: object) -> None:
    row = alert_deliveries.c
    for channel in {one.channel for one in deliveries}:
        ids = [one.alert.id for one in deliveries if one.channel == channel]
        theirs = row.channel == channel, row.alert_id.in_(ids)
        connection.execute(alert_deliveries.update().where(*theirs), values)
