"""Learnings and patterns, and what moves a pattern through its life."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from oncebitten.store.schema.base import Moment, metadata

session_learnings = Table(
    "session_learnings",
    metadata,
    Column("session_id", Text, ForeignKey("sessions.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("agent_name", Text, nullable=False),
    # When the error came, not when it was read: the windows count real time.
    Column("created_at", Moment, nullable=False, index=True),
    Column("last_seen_at", Moment, nullable=False),
    Column("symptom", Text, nullable=False),
    Column("context", Text, nullable=False),
    Column("tried", JSON, nullable=False),
    Column("failed_because", Text, nullable=False),
    Column("solution", Text),
    Column("confidence", Double, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("wasted_calls", Integer, nullable=False),
    Column("weak", Boolean, nullable=False),
    Column("story", Text, nullable=False, server_default=text("''")),
    Index(None, "project_id", "fingerprint", "created_at"),
)

knowledge_patterns = Table(
    "knowledge_patterns",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("symptom", Text, nullable=False),
    Column("solution", Text),
    Column("category", Text, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("occurrences", Integer, nullable=False),
    Column("agents", JSON, nullable=False),
    Column("resolution_rate", Double, nullable=False),
    Column("priority", Double, nullable=False),
    Column("first_seen", Moment, nullable=False),
    Column("last_matched_at", Moment, nullable=False),
    Column("wasted_calls", Integer, nullable=False),
    Column("weak", Boolean, nullable=False),
    Column("withheld", Text),
    Column("last_seen", Moment),
    Column("hit_count", Integer, nullable=False, server_default="0"),
    Column("reason", Text),
    Column("origin", Text),
    Column("confidence_terms", JSON, nullable=False, server_default=text("'{}'")),
    Column("worked", Integer, nullable=False, server_default="0"),
    Column("tried", Integer, nullable=False, server_default="0"),
    Index(None, "project_id", "fingerprint", unique=True),
)

#: The learnings whose pattern was trusted already, so that they were not analysed again.
hits = Table(
    "hits",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
)

pattern_marks = Table(
    "pattern_marks",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("reason", Text, nullable=False),
    Column("advice", Text, nullable=False),
)

#: Each Tier 3 cycle and each sweep.
job_runs = Table(
    "job_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Index(None, "job", "created_at"),
)

#: The latest snapshot, compressed and in parts, for the other hosts of a shared database.
snapshot_parts = Table(
    "snapshot_parts",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("version", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
