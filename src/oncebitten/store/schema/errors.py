"""Failures, and what people have said of them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    text,
    true,
)

from oncebitten.store.schema.base import Moment, metadata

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
    # All that it takes to choose the latest, so that no other row is read.
    Index("ix_failures_latest", "captured_at", "id", "project_id", "source", "tool"),
)

#: Each failure's key in SQLite's search index, kept by triggers: see `plain.search_index`.
search_keys = Table(
    "search_keys",
    metadata,
    Column("failure_id", Text, primary_key=True),
    Column("key", BigInteger, index=True),
    sqlite_with_rowid=False,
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

#: What is left of a failure that `prune` took.
pruned = Table(
    "pruned",
    metadata,
    Column("failure_id", Text, primary_key=True),
    Column("session_id", Text, nullable=False, index=True),
    Column("project_id", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False),
)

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
