"""The schema of release 0.1.0. It is written out, so that later changes can't alter it."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = None

_MOMENT = sa.DateTime(timezone=True)
_ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_NAMES = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
}
#: Of two indexes that look equally good, SQLite takes the later, so the order decides query plans.
#: The others come first, by name.
_LATER_INDEXES = {
    "ix_failures_session_id": 1,
    "ix_failures_call_key": 2,
    "ix_failures_fingerprint_version": 3,
    "ix_failures_latest": 4,
    "ix_sessions_agent_name_ended_at": 1,
    "ix_sessions_client_session_id": 2,
    "ix_sessions_parent_session_id": 3,
    "ix_sessions_ended_at_cost": 4,
}
_WAITS = "UPDATE search_keys SET key = NULL WHERE key IS NOT NULL AND failure_id"
_SEARCHED = (
    *("command", "headline", "solution", "suggestion", "full_chain", "output"),
    *("captured_at", "source", "project_id", "fingerprint"),
)


def _of_correction(row: str) -> str:
    return f"""
        {_WAITS} = {row}.failure_id;
        {_WAITS} IN (SELECT id FROM failures WHERE {row}.failure_id = ''
            AND project_id = {row}.project_id AND fingerprint = {row}.fingerprint);"""


_TRIGGERS = {
    "failure_added": ("INSERT ON failures", "INSERT INTO search_keys VALUES (NEW.id, NULL);"),
    "failure_removed": ("DELETE ON failures", "DELETE FROM search_keys WHERE failure_id = OLD.id;"),
    "failure_changed": (
        f"UPDATE OF {', '.join(_SEARCHED)} ON failures WHEN "
        + " OR ".join(f"OLD.{name} IS NOT NEW.{name}" for name in _SEARCHED),
        f"{_WAITS} = OLD.id;",
    ),
    "correction_added": ("INSERT ON corrections", _of_correction("NEW")),
    "correction_removed": ("DELETE ON corrections", _of_correction("OLD")),
    "correction_changed": ("UPDATE ON corrections", _of_correction("OLD") + _of_correction("NEW")),
    "project_changed": (
        "UPDATE OF key ON projects WHEN OLD.key <> NEW.key AND NEW.key LIKE 'folder:%'",
        f"{_WAITS} IN (SELECT id FROM failures WHERE project_id = NEW.id);",
    ),
}
_TEXT = " || '\x01' || ".join(
    ("command", "headline", "coalesce(solution, '')", "suggestion", "full_chain", "output")
)


def upgrade() -> None:
    connection = op.get_bind()
    tables = _tables()
    indexes = [index for table in tables.tables.values() for index in table.indexes]
    for table in tables.tables.values():
        table.indexes.clear()  # a set, whose order differs from run to run
    tables.create_all(connection, checkfirst=False)
    for index in sorted(indexes, key=lambda one: (_LATER_INDEXES.get(str(one.name), 0), one.name)):
        index.create(connection)
    if connection.dialect.name == "sqlite":
        for name, (when, steps) in _TRIGGERS.items():
            op.execute(f"CREATE TRIGGER search_{name} AFTER {when} BEGIN {steps} END")
        return
    _create_cost_view(connection)
    # A database's owner may add this extension, if the server has it. Searches work without.
    with suppress(sa.exc.DBAPIError), connection.begin_nested():
        op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        op.execute(f"CREATE INDEX search_trigrams ON failures USING gin (({_TEXT}) gin_trgm_ops)")


def _create_cost_view(connection: sa.Connection) -> None:
    """PostgreSQL locks the columns that a view reads, but not those in a function's text."""
    name = connection.scalar(sa.text("SELECT current_schema()"))
    quote = connection.dialect.identifier_preparer.quote_identifier
    own, costs = quote(name), quote("oncebitten_costs" if name == "public" else f"{name}_costs")
    # Without the rights, the store works all the same.
    with suppress(sa.exc.ProgrammingError), connection.begin_nested():
        connection.exec_driver_sql(f"""
            CREATE OR REPLACE FUNCTION {own}.session_costs()
            RETURNS TABLE (session_id text, agent_name text, cost float8, created_at timestamptz)
            LANGUAGE sql STABLE AS $$
                SELECT id, agent_name, cost, ended_at FROM {own}.sessions WHERE cost IS NOT NULL
            $$
        """)
    with suppress(sa.exc.ProgrammingError), connection.begin_nested():
        # Even IF NOT EXISTS needs the right to create, and the schema may have been made for us.
        if connection.scalar(sa.select(sa.func.to_regnamespace(costs))) is None:
            connection.exec_driver_sql(f"CREATE SCHEMA {costs}")
        connection.exec_driver_sql(
            f"CREATE OR REPLACE VIEW {costs}.session_learnings"
            f" AS SELECT * FROM {own}.session_costs()"
        )


def _column(name: str, *rest: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *rest, nullable=nullable, **options)


def _texts(names: str, *, primary_key: bool = False) -> list[sa.Column[Any]]:
    return [_column(name, sa.Text, primary_key=primary_key) for name in names.split()]


def _tables() -> sa.MetaData:
    metadata = sa.MetaData(naming_convention=_NAMES)

    def table(name: str, *parts: Any, **options: Any) -> None:
        sa.Table(name, metadata, *parts, **options)

    table(
        "alerts",
        *_texts("id", primary_key=True),
        *_texts("key kind severity about message"),
        _column("raised_at", _MOMENT),
        _column("cleared_at", _MOMENT, nullable=True),
        sa.Index(None, "key"),
    )
    table("calls", _column("id", _ROW_ID, primary_key=True, autoincrement=False))
    table(
        "capture_files",
        *_texts("host path", primary_key=True),
        *_texts("stamp failure_id"),
        sa.Index(None, "failure_id"),
    )
    table("forgotten", *_texts("id", primary_key=True))
    table(
        "job_runs",
        *_texts("id", primary_key=True),
        *_texts("job"),
        _column("created_at", _MOMENT),
        sa.Index(None, "job", "created_at"),
    )
    table(
        "llm_spend",
        *_texts("id", primary_key=True),
        _column("tier", sa.Integer),
        *_texts("subject"),
        _column("created_at", _MOMENT),
        *_texts("model"),
        _column("cost", sa.Double),
        _column("topic", sa.Text, server_default=sa.text("''")),
        sa.Index(None, "subject"),
        sa.Index(None, "tier", "created_at"),
    )
    table(
        "outbox",
        *_texts("kind", primary_key=True),
        _column("project_id", sa.Integer, primary_key=True, autoincrement=False),
        *_texts("subject", primary_key=True),
        _column("changes", sa.BigInteger, server_default="1"),
        _column("since", sa.Double),
        _column("refusal", sa.Text, server_default=sa.text("''")),
        _column("refused_token", sa.Text, server_default=sa.text("''")),
        _column("refused_at", sa.Double, server_default="0"),
    )
    table(
        "outbox_link",
        *_texts("url", primary_key=True),
        *_texts("host"),
        _column("uploads", sa.BigInteger),
        *_texts("probe"),
    )
    table(
        "overspends",
        *_texts("agent_name", primary_key=True),
        _column("created_at", _MOMENT, primary_key=True),
        *_texts("session_id"),
        _column("cost", sa.Double),
        _column("cost_limit", sa.Double),
        sa.Index(None, "session_id"),
    )
    table(
        "projects",
        _column("id", sa.Integer, primary_key=True),
        _column("key", sa.Text, unique=True),
        *_texts("name root"),
    )
    table(
        "search_keys",
        *_texts("failure_id", primary_key=True),
        _column("key", sa.BigInteger, nullable=True),
        sa.Index(None, "key"),
        sqlite_with_rowid=False,
    )
    table(
        "snapshot_parts",
        _column("number", sa.Integer, primary_key=True, autoincrement=False),
        *_texts("version"),
        _column("content", sa.LargeBinary),
    )
    table("sources", *_texts("path", primary_key=True), *_texts("stamp"))
    table(
        "spending",
        *_texts("session_id", primary_key=True),
        _column("created_at", _MOMENT, primary_key=True),
        *_texts("agent_name"),
        _column("cost", sa.Double),
        sa.Index(None, "agent_name", "created_at"),
        sa.Index(None, "created_at", "cost"),
    )
    table(
        "tokens",
        *_texts("id", primary_key=True),
        _column("digest", sa.Text, unique=True),
        *_texts("role"),
        _column("agent_name", sa.Text, nullable=True),
        *_texts("note"),
        _column("created_at", _MOMENT),
        _column("revoked_at", _MOMENT, nullable=True),
    )
    table(
        "upload_authors",
        *_texts("subject", primary_key=True),
        _column("project_id", sa.Integer, primary_key=True, autoincrement=False),
        *_texts("slot", primary_key=True),
        *_texts("host agent_name seal"),
    )
    table("upload_counts", *_texts("host", primary_key=True), _column("uploads", sa.BigInteger))
    table(
        "alert_deliveries",
        _column("alert_id", sa.Text, sa.ForeignKey("alerts.id"), primary_key=True),
        *_texts("channel", primary_key=True),
        _column("is_sent", sa.Boolean),
        _column("claimed_until", _MOMENT, nullable=True),
    )
    table(
        "approvals",
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("seal", primary_key=True),
    )
    table(
        "checkout_baselines",
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("host fingerprint", primary_key=True),
        _column("matched_at", _MOMENT),
        _column("files", sa.JSON),
        _column("versions", sa.JSON),
        _column("found_stale", sa.Boolean),
        _column("advised_files", sa.JSON),
    )
    table(
        "corrections",
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint failure_id", primary_key=True),
        *_texts("text command"),
        _column("created_at", _MOMENT),
        _column("by_agent", sa.Boolean),
        _column("is_global", sa.Boolean),
        _column("is_from_file", sa.Boolean),
        sa.Index(None, "failure_id"),
    )
    table(
        "hits",
        *_texts("session_id", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint", primary_key=True),
    )
    table(
        "injections",
        *_texts("session_id kind fingerprint", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id")),
        *_texts("agent_name"),
        _column("created_at", _MOMENT),
        *_texts("pattern_id"),
        _column("tokens", sa.Integer),
        _column("matched", sa.Boolean, nullable=True),
        _column("followed", sa.Boolean, nullable=True),
        _column("worked", sa.Boolean, nullable=True),
        sa.Index(None, "project_id", "fingerprint"),
    )
    table(
        "knowledge_patterns",
        *_texts("id", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id")),
        *_texts("fingerprint symptom"),
        _column("solution", sa.Text, nullable=True),
        *_texts("category"),
        _column("tags", sa.JSON),
        *_texts("status"),
        _column("confidence", sa.Double),
        _column("occurrences", sa.Integer),
        _column("agents", sa.JSON),
        _column("resolution_rate", sa.Double),
        _column("priority", sa.Double),
        _column("first_seen", _MOMENT),
        _column("last_matched_at", _MOMENT),
        _column("wasted_calls", sa.Integer),
        _column("weak", sa.Boolean),
        _column("withheld", sa.Text, nullable=True),
        _column("last_seen", _MOMENT, nullable=True),
        _column("hit_count", sa.Integer, server_default="0"),
        _column("reason", sa.Text, nullable=True),
        _column("origin", sa.Text, nullable=True),
        _column("confidence_terms", sa.JSON, server_default=sa.text("'{}'")),
        _column("worked", sa.Integer, server_default="0"),
        _column("tried", sa.Integer, server_default="0"),
        sa.Index(None, "project_id", "fingerprint", unique=True),
    )
    table(
        "llm_analyses",
        *_texts("session_id", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint", primary_key=True),
        *_texts("context"),
        _column("tried", sa.JSON),
        *_texts("failed_because"),
        _column("solution", sa.Text, nullable=True),
        _column("confidence", sa.Double),
        _column("tags", sa.JSON),
    )
    table(
        "merges",
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint", primary_key=True),
        *_texts("merged_into"),
    )
    table(
        "pattern_marks",
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint kind", primary_key=True),
        _column("created_at", _MOMENT),
        *_texts("reason advice"),
    )
    table(
        "pattern_summaries",
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint", primary_key=True),
        *_texts("basis text"),
    )
    table(
        "reports",
        *_texts("place digest", primary_key=True),
        _column("is_current", sa.Boolean),
        *_texts(
            "report_id session_id path stamp "
            "transcript transcript_stamp name_key agent_key task_key"
        ),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), nullable=True),
        _column("finished_at", _MOMENT, nullable=True),
        sa.Index(None, "digest"),
        sa.Index(None, "report_id"),
        sa.Index(None, "session_id"),
    )
    table(
        "session_starts",
        *_texts("session_id", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id")),
        *_texts("agent_name"),
        _column("created_at", _MOMENT),
    )
    table(
        "sessions",
        *_texts("id", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id")),
        *_texts("client client_session_id"),
        _column("parent_session_id", sa.Text, nullable=True),
        *_texts("agent_name path cwd task model"),
        _column("started_at", _MOMENT),
        _column("ended_at", _MOMENT),
        _column("turns", sa.Integer),
        _column("input_tokens", sa.BigInteger, nullable=True),
        _column("cache_read_tokens", sa.BigInteger, nullable=True),
        _column("cache_write_tokens", sa.BigInteger, nullable=True),
        _column("output_tokens", sa.BigInteger, nullable=True),
        _column("cost", sa.Double, nullable=True),
        _column("hit_turn_limit", sa.Boolean),
        _column("tokens", sa.BigInteger, nullable=True),
        _column("is_cost_estimated", sa.Boolean, server_default=sa.false()),
        _column("task_id", sa.Text, server_default=sa.text("''")),
        _column("work_type", sa.Text, server_default=sa.text("''")),
        _column("outcome", sa.Text, server_default=sa.text("''")),
        _column("tools_used", sa.JSON, server_default=sa.text("'[]'")),
        _column("files_modified", sa.JSON, server_default=sa.text("'[]'")),
        _column("copied_turns", sa.Integer, server_default="0"),
        _column("reported", sa.JSON, nullable=True),
        _column("is_report_only", sa.Boolean, server_default=sa.false()),
        sa.Index(None, "agent_name", "ended_at"),
        sa.Index(None, "client_session_id"),
        sa.Index(None, "ended_at", "cost"),
        sa.Index(None, "parent_session_id"),
        sa.Index(None, "project_id"),
    )
    table(
        "uses",
        *_texts("session_id", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("fingerprint kind advice_id", primary_key=True),
        _column("created_at", _MOMENT),
        sa.Index(None, "project_id", "fingerprint"),
    )
    table(
        "failures",
        *_texts("id", primary_key=True),
        _column("session_id", sa.Text, sa.ForeignKey("sessions.id")),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id")),
        *_texts("call_id"),
        _column("captured_at", _MOMENT),
        *_texts("tool program"),
        _column("failed_at", sa.Integer, nullable=True),
        _column("exit_code", sa.BigInteger, nullable=True),
        _column("masked", sa.Boolean),
        *_texts("fingerprint"),
        _column("fingerprint_version", sa.Integer),
        *_texts("headline"),
        _column("wasted_calls", sa.Integer),
        _column("solution", sa.Text, nullable=True),
        _column("problem", sa.JSON),
        _column("fix", sa.JSON, nullable=True),
        _column("tried", sa.JSON),
        _column("refuted", sa.JSON),
        *_texts("cwd command full_chain output"),
        _column("call_key", sa.Text, server_default=sa.text("''")),
        _column("file", sa.Text, server_default=sa.text("''")),
        _column("source", sa.Text, server_default="project"),
        _column("suggestion", sa.Text, server_default=sa.text("''")),
        _column("is_trusted", sa.Boolean, server_default=sa.true()),
        sa.Index(None, "call_key"),
        sa.Index(None, "fingerprint_version"),
        sa.Index("ix_failures_latest", "captured_at", "id", "project_id", "source", "tool"),
        sa.Index(None, "project_id", "captured_at"),
        sa.Index(None, "project_id", "fingerprint"),
        sa.Index(None, "session_id"),
    )
    table(
        "session_learnings",
        _column("session_id", sa.Text, sa.ForeignKey("sessions.id"), primary_key=True),
        *_texts("fingerprint", primary_key=True),
        _column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        *_texts("agent_name"),
        _column("created_at", _MOMENT),
        _column("last_seen_at", _MOMENT),
        *_texts("symptom context"),
        _column("tried", sa.JSON),
        *_texts("failed_because"),
        _column("solution", sa.Text, nullable=True),
        _column("confidence", sa.Double),
        _column("tags", sa.JSON),
        _column("wasted_calls", sa.Integer),
        _column("weak", sa.Boolean),
        _column("story", sa.Text, server_default=sa.text("''")),
        sa.Index(None, "created_at"),
        sa.Index(None, "project_id", "fingerprint", "created_at"),
    )
    return metadata
