"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration.

A new table whose rows no transcript or capture can bring back must join
`sqlite_file.backup.MIRRORED`. The columns of those in `ledgers.LEDGERS` are part of the export
format.
"""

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
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
    true,
)

from oncebitten.core.moments import unix_seconds

# What all tables share.


class Moment(TypeDecorator[float]):
    """Unix seconds in Python, a timestamp in UTC in the database."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> float | None:
        if value is None:
            return None
        return unix_seconds(value)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


# Projects, and the sessions that ran in them.


#: Each of joined projects keeps its row. See `core.project.Project` for the key.
projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("root", Text, nullable=False),
)

#: The project that each session, or other row, of joined projects came from: see `store.origins`.
origins = Table(
    "origins",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("own_id", Integer, nullable=False),
    Column("head_id", Integer, nullable=False),
)

#: Each transcript that was read to its end, and each large folder of captures. The stamp has the
#: size and time that it then had, and for a transcript the version of the analysis.
sources = Table(
    "sources",
    metadata,
    Column("path", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
)

#: Facts about the store, such as its id, and work that a killed command left: see `store.notes`.
store_notes = Table(
    "store_notes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

#: From a transcript, a report or both. A sub-agent is one, and so is a capture made by hand.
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

#: Each version of each report, in each place. The keys are hashes.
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


# Failures, and what people have said of them.


#: One failed call, or a session's loop or burn. Its text is redacted. Where it has a `file`, that
#: is the truth about the capture, and the row adds what a transcript showed.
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
    Index(None, "project_id", "fingerprint", "captured_at"),
    # A covering index for choosing the latest failures.
    Index("ix_failures_latest", "captured_at", "id", "project_id", "source", "tool"),
)

#: Each failure's key in SQLite's search index, kept by triggers: see `store.fast.search_index`.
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

#: All that people, agents and the sweep have ruled: `store.verdicts` lists the kinds. Name the kind
#: in each query: it leads both indexes, so that many forgotten ids slow no other kind.
verdicts = Table(
    "verdicts",
    metadata,
    Column("kind", Text),
    # No foreign key, since a forgotten id has 0.
    Column("project_id", Integer),
    # Not "subject", which `sessions.fold` takes for a session's id.
    Column("target", Text),
    Column("detail", Text, server_default=text("''")),
    Column("created_at", Moment),
    Column("text", Text, nullable=False, server_default=text("''")),
    Column("command", Text, nullable=False, server_default=text("''")),
    Column("by_agent", Boolean, nullable=False, server_default=false()),
    Column("is_global", Boolean, nullable=False, server_default=false()),
    Column("is_from_file", Boolean, nullable=False, server_default=false()),
    Column("reason", Text, nullable=False, server_default=text("''")),
    Column("advice", Text, nullable=False, server_default=text("''")),
    Column("merged_into", Text, nullable=False, server_default=text("''")),
    PrimaryKeyConstraint("kind", "target", "project_id", "detail"),
    Index(None, "kind", "detail"),
)

#: What is left of a failure that `prune` took, or that the retention folded: see `store.pruned`.
pruned = Table(
    "pruned",
    metadata,
    Column("failure_id", Text, primary_key=True),
    Column("session_id", Text, nullable=False, index=True),
    Column("project_id", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False),
    # The rest is null unless it was folded. This is the id of the failure that stands for it.
    Column("folded_into", Text, index=True),
    Column("call_id", Text),
    Column("call_key", Text, index=True),
    Column("captured_at", Moment),
    Column("fixed_at", Moment),
)


# Learnings and patterns, and what moves a pattern through its life.


#: One error in one session. It is rebuilt from that session's failures, so change those.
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
    # How many sessions it stands for: its own, and later ones with the same agent, story, solution
    # and wasted calls that were folded into it. Folding and unfolding change no sum, and leave a
    # pattern's first and latest learnings, and each story's latest. It is 1 before any rebuild.
    Column("weight", Integer, nullable=False, server_default="1"),
    Index(None, "project_id", "fingerprint", "created_at"),
)

#: One error in one project. It is rebuilt from the learnings by `lessons.synthesis`.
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
    Column("remedy", JSON(none_as_null=True)),
    # Between these, in Unix seconds, the clock changes none of its scores.
    Column("steady_from", Double, nullable=False, server_default="0", index=True),
    Column("steady_until", Double, nullable=False, server_default="0", index=True),
    Index(None, "project_id", "fingerprint", unique=True),
)

#: The hash of each word or failed command by which feedback finds a pattern's advice: see
#: `lessons.watch_index`.
watched = Table(
    "watched",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("project_id", Integer, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Column("last_matched_at", Moment, nullable=False),
    Index(None, "key", "project_id", "last_matched_at"),
    sqlite_with_rowid=False,
)

#: The fingerprints whose lessons are out of date: see `store.touched`.
touched = Table(
    "touched",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("since", Double),
)

#: What a frequent fingerprint's older learnings add up to: see `lessons.running_sums`.
learning_sums = Table(
    "learning_sums",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("until", Double, nullable=False),
    Column("content", Text, nullable=False),
)

#: What one source files under one key of the snapshot: see `lessons.entries`. The texts are JSON.
snapshot_items = Table(
    "snapshot_items",
    metadata,
    Column("source_id", BigInteger, primary_key=True, autoincrement=False),
    Column("key_id", BigInteger, primary_key=True, autoincrement=False),
    Column("rank", BigInteger, nullable=False),
    Column("key", Text, nullable=False),
    Column("content", Text, nullable=False),
    Index(None, "key_id", "rank", "source_id"),
)

#: The snapshot's truth: each key, with the version that last changed it. The texts are JSON.
snapshot_entries = Table(
    "snapshot_entries",
    metadata,
    Column(
        "id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
    Column("version", BigInteger, nullable=False, index=True),
    Column("project_id", Integer, nullable=False, index=True),
    Column("key", Text, nullable=False),
    Column("content", Text, nullable=False),
)

#: The latest versions, from any of which a copy can catch up: see `store.snapshot_rows`.
snapshot_versions = Table(
    "snapshot_versions",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, index=True),
)

#: The hash of each line that calls print whether or not they fail: see `diagnose.noise`.
noise_lines = Table(
    "noise_lines",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("last_seen_at", Moment, nullable=False),
)

#: The learnings whose pattern was trusted already, so that they were not analysed again.
hits = Table(
    "hits",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Index(None, "project_id", "fingerprint"),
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


# What agents were told, and what they did.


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
    # Set for a briefing's lesson, which may be another project's.
    Column("pattern_id", Text, nullable=False),
    Column("tokens", Integer, nullable=False),
    Column("matched", Boolean),
    Column("followed", Boolean),
    Column("worked", Boolean),
    Index(None, "project_id", "fingerprint"),
)

#: What sessions did about a pattern's advice, whether or not they were told it: see `Use`.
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


# What the optional LLM cost, and what it wrote.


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

#: For the wiki's page of a validated pattern, and for nothing that an agent is told.
pattern_summaries = Table(
    "pattern_summaries",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    # A hash of what it was written from.
    Column("basis", Text, nullable=False),
    Column("text", Text, nullable=False),
)


# What the sweep has seen in checkouts.


#: By host, because a file that git does not track may be in one host's checkout alone.
checkout_baselines = Table(
    "checkout_baselines",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("host", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("matched_at", Moment, nullable=False),
    Column("files", JSON, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("found_stale", Boolean, nullable=False),
    Column("advised_files", JSON, nullable=False),
)


# What a host has yet to send to its server, and what a server keeps of its hosts.


#: The host's server: one row, for as long as this store is a host's.
outbox_link = Table(
    "outbox_link",
    metadata,
    Column("url", Text, primary_key=True),
    Column("host", Text, nullable=False),
    # How many uploads of this host the server had taken at the last one.
    Column("uploads", BigInteger, nullable=False),
    # Random, and new in each run. A server that finds it in its own store shares that store with
    # the host.
    Column("probe", Text, nullable=False),
)

#: What has changed since the server last acknowledged it. The triggers are in `store.outbox`.
outbox = Table(
    "outbox",
    metadata,
    Column("kind", Text, primary_key=True),
    # 0 for a session.
    Column("project_id", Integer, primary_key=True, autoincrement=False),
    # A session's id, a pattern's fingerprint or an approval's seal.
    Column("subject", Text, primary_key=True),
    Column("changes", BigInteger, nullable=False, server_default="1"),
    # Unix seconds, as a trigger can write them.
    Column("since", Double, nullable=False),
    Column("refusal", Text, nullable=False, server_default=text("''")),
    # A hash of the token that was refused, and when.
    Column("refused_token", Text, nullable=False, server_default=text("''")),
    Column("refused_at", Double, nullable=False, server_default="0"),
)

#: A count that has gone back tells a host that the server has lost uploads.
upload_counts = Table(
    "upload_counts",
    metadata,
    Column("host", Text, primary_key=True),
    Column("uploads", BigInteger, nullable=False),
)

#: Who sent each correction, mark, merge and approval, and so may take it back.
upload_authors = Table(
    "upload_authors",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("project_id", Integer, primary_key=True, autoincrement=False),
    Column("slot", Text, primary_key=True),
    Column("host", Text, nullable=False),
    # Empty for a token that is no one agent's.
    Column("agent_name", Text, nullable=False),
    # A hash of what was sent. What has since been put in its place is not the author's.
    Column("seal", Text, nullable=False),
)


# The server's tokens.


#: A revoked one stays, so that its id still says whose it was.
tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    # SHA-256 of the secret, which is too random to need a slow hash.
    Column("digest", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("agent_name", Text),
    Column("note", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)


# A fleet's findings, and who has been told of them.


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

#: Each channel that a finding is sent to.
alert_deliveries = Table(
    "alert_deliveries",
    metadata,
    Column("alert_id", Text, ForeignKey("alerts.id"), primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("is_sent", Boolean, nullable=False),
    # Until then, one process is sending it.
    Column("claimed_until", Moment),
)

# Covering indexes for sums of cost.
Index(None, spending.c.created_at, spending.c.cost)
Index(None, sessions.c.ended_at, sessions.c.cost)
