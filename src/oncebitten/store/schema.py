"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration."""

from __future__ import annotations

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
    true,
)

#: The last migration.
REVISION = "0003"


class Moment(TypeDecorator[float]):
    """Unix seconds in Python, a timestamp in UTC in the database."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> float | None:
        if value is None:
            return None
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("root", Text, nullable=False),
)

#: Transcript files that were read to their end, with the size and time that they then had.
sources = Table(
    "sources",
    metadata,
    Column("path", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), nullable=False, index=True),
    Column("client", Text, nullable=False),
    Column("client_session_id", Text, nullable=False),
    Column("parent_session_id", Text),
    Column("agent_name", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("cwd", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("ended_at", Moment, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("input_tokens", BigInteger),
    Column("cache_read_tokens", BigInteger),
    Column("cache_write_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("cost", Double),
    Column("hit_turn_limit", Boolean, nullable=False),
)

#: A hash of each call's identity, so that a call seen twice counts once.
calls = Table(
    "calls",
    metadata,
    # In SQLite an INTEGER key is the row's own id, and needs no second index.
    Column(
        "id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
)

failures = Table(
    "failures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("session_id", Text, ForeignKey("sessions.id"), nullable=False, index=True),
    Column("project_id", Integer, ForeignKey("projects.id"), nullable=False),
    Column("call_id", Text, nullable=False),
    Column("captured_at", Moment, nullable=False),
    Column("tool", Text, nullable=False),
    Column("program", Text, nullable=False),
    Column("failed_at", Integer),
    Column("exit_code", BigInteger),
    Column("masked", Boolean, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("fingerprint_version", Integer, nullable=False, index=True),
    Column("headline", Text, nullable=False),
    Column("wasted_calls", Integer, nullable=False),
    Column("solution", Text),
    Column("problem", JSON, nullable=False),
    Column("fix", JSON(none_as_null=True)),
    Column("tried", JSON, nullable=False),
    Column("refuted", JSON, nullable=False),
    Column("cwd", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("full_chain", Text, nullable=False),
    Column("output", Text, nullable=False),
    Column("call_key", Text, nullable=False, server_default=text("''"), index=True),
    Column("file", Text, nullable=False, server_default=text("''")),
    Column("source", Text, nullable=False, server_default="project"),
    Column("suggestion", Text, nullable=False, server_default=text("''")),
    Column("is_trusted", Boolean, nullable=False, server_default=true()),
    Index(None, "project_id", "captured_at"),
    Index(None, "project_id", "fingerprint"),
)

#: Capture files as each host last saw them. Two checkouts may hold the same capture.
capture_files = Table(
    "capture_files",
    metadata,
    Column("host", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("failure_id", Text, nullable=False, index=True),
)

corrections = Table(
    "corrections",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    # Empty where the whole pattern was corrected.
    Column("failure_id", Text, primary_key=True, index=True),
    Column("text", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("by_agent", Boolean, nullable=False),
    Column("is_global", Boolean, nullable=False),
    Column("is_from_file", Boolean, nullable=False),
)

#: The ids of failures, and the keys of calls, that were removed and must not come back.
forgotten = Table("forgotten", metadata, Column("id", Text, primary_key=True))

#: The risky fixes that may be advised in a project, each as a hash of its advice and commands.
approvals = Table(
    "approvals",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("seal", Text, primary_key=True),
)

#: Each fingerprint of a merged pattern. Failures keep their own, so that it can be undone.
merges = Table(
    "merges",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("merged_into", Text, nullable=False),
)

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
    Index(None, "project_id", "fingerprint"),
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
    Index(None, "project_id", "fingerprint", unique=True),
)
