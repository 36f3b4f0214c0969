"""What the optional LLM cost, and what it wrote."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Index, Integer, Table, Text, text

from oncebitten.store.schema.base import Moment, metadata

#: One call. Its subject is a session's id in Tier 2, and a row of `job_runs` in Tier 3.
llm_spend = Table(
    "llm_spend",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tier", Integer, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Column("created_at", Moment, nullable=False),
    Column("model", Text, nullable=False),
    # The most that it could cost, until its reply says what it did.
    Column("cost", Double, nullable=False),
    # A hash of what was asked about, so that it is not asked again.
    Column("topic", Text, nullable=False, server_default=text("''")),
    Index(None, "tier", "created_at"),
)

#: Laid over `session_learnings` whenever those are rebuilt.
llm_analyses = Table(
    "llm_analyses",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("context", Text, nullable=False),
    Column("tried", JSON, nullable=False),
    Column("failed_because", Text, nullable=False),
    Column("solution", Text),
    Column("confidence", Double, nullable=False),
    Column("tags", JSON, nullable=False),
)

pattern_summaries = Table(
    "pattern_summaries",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    # A hash of what it was written from.
    Column("basis", Text, nullable=False),
    Column("text", Text, nullable=False),
)
