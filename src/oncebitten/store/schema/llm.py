"""What the optional LLM cost, and what it wrote."""

from sqlalchemy import Column, Double, ForeignKey, Integer, Table, Text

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
    Column("cost", Double, nullable=False),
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
