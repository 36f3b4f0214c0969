"""What agents were told, and what they did."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Table, Text

from oncebitten.store.schema.base import Moment, metadata

#: Sessions that were seen to begin, whether or not anything more was heard of them.
session_starts = Table(
    "session_starts",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), nullable=False),
    Column("agent_name", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
)

#: One lesson given to one session. The last three are null until the session has been judged.
injections = Table(
    "injections",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), nullable=False),
    Column("agent_name", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    # Of a briefing's lesson, which may be another project's.
    Column("pattern_id", Text, nullable=False),
    Column("tokens", Integer, nullable=False),
    Column("matched", Boolean),
    Column("followed", Boolean),
    Column("worked", Boolean),
    Index(None, "project_id", "fingerprint"),
)

#: What sessions did about a pattern's advice, whether or not they were told it: see `model.Use`.
uses = Table(
    "uses",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("advice_id", Text, primary_key=True),
    Column("created_at", Moment, nullable=False),
    Index(None, "project_id", "fingerprint"),
)
