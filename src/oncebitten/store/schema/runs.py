"""Projects, and the sessions that ran in them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    false,
    text,
)

from oncebitten.store.schema.base import Moment, metadata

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

#: See `rows.store_notes`.
store_notes = Table(
    "store_notes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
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
    Column("tokens", BigInteger),
    Column("is_cost_estimated", Boolean, nullable=False, server_default=false()),
    Column("task_id", Text, nullable=False, server_default=text("''")),
    Column("work_type", Text, nullable=False, server_default=text("''")),
    Column("outcome", Text, nullable=False, server_default=text("''")),
    Column("tools_used", JSON, nullable=False, server_default=text("'[]'")),
    Column("files_modified", JSON, nullable=False, server_default=text("'[]'")),
    Column("copied_turns", Integer, nullable=False, server_default="0"),
    # The fields of `Session` that its report gave, and a transcript must leave. Null without one.
    Column("reported", JSON(none_as_null=True)),
    # `path` then names its report.
    Column("is_report_only", Boolean, nullable=False, server_default=false()),
    Index(None, "agent_name", "ended_at"),
    Index(None, "client_session_id"),
    Index(None, "parent_session_id"),
)

#: Each content that a report has had, in each place. The keys are hashes.
reports = Table(
    "reports",
    metadata,
    Column("place", Text, primary_key=True),
    Column("digest", Text, primary_key=True, index=True),
    Column("is_current", Boolean, nullable=False),
    # The same for every version and copy of a report.
    Column("report_id", Text, nullable=False, index=True),
    Column("session_id", Text, nullable=False, index=True),
    Column("path", Text, nullable=False),
    Column("stamp", Text, nullable=False),
    Column("transcript", Text, nullable=False),
    Column("transcript_stamp", Text, nullable=False),
    Column("name_key", Text, nullable=False),
    Column("agent_key", Text, nullable=False),
    # These three are empty where the report gave none.
    Column("task_key", Text, nullable=False),
    Column("project_id", Integer, ForeignKey("projects.id")),
    Column("finished_at", Moment),
)

#: A session's cost, in slices of up to five minutes.
spending = Table(
    "spending",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("created_at", Moment, primary_key=True),
    Column("agent_name", Text, nullable=False),
    Column("cost", Double, nullable=False),
    Index(None, "agent_name", "created_at"),
)

#: The ends of hours in which an agent spent too much, each with the session that tipped it over.
overspends = Table(
    "overspends",
    metadata,
    Column("agent_name", Text, primary_key=True),
    Column("created_at", Moment, primary_key=True),
    Column("session_id", Text, nullable=False, index=True),
    Column("cost", Double, nullable=False),
    Column("cost_limit", Double, nullable=False),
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
