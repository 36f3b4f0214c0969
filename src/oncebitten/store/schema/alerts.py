"""A fleet's findings, and who has been told of them."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Table, Text

from oncebitten.store.schema.base import Moment, metadata
from oncebitten.store.schema.runs import sessions, spending

#: A finding, from when it was first seen until a day after it cleared.
alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    # The same each time that it comes back.
    Column("key", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("severity", Text, nullable=False),
    # Not "subject", which `sessions.fold` takes for a session's id.
    Column("about", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("raised_at", Moment, nullable=False),
    Column("cleared_at", Moment),
)

alert_deliveries = Table(
    "alert_deliveries",
    metadata,
    Column("alert_id", Text, ForeignKey("alerts.id"), primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("is_sent", Boolean, nullable=False),
    # Until then, one process is sending it.
    Column("claimed_until", Moment),
)

# Each holds the cost too, so that a sum reads no row.
Index(None, spending.c.created_at, spending.c.cost)
Index(None, sessions.c.ended_at, sessions.c.cost)
