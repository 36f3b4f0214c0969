"""What lets many failures be listed and searched quickly."""

from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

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
    op.create_table(
        "search_keys",
        sa.Column("failure_id", sa.Text(), nullable=False),
        sa.Column("key", sa.BigInteger()),
        sa.PrimaryKeyConstraint("failure_id", name="pk_search_keys"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_search_keys_key", "search_keys", ["key"])
    op.create_index(
        "ix_failures_latest", "failures", ["captured_at", "id", "project_id", "source", "tool"]
    )
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        op.execute("INSERT INTO search_keys SELECT id, NULL FROM failures")
        for name, (when, steps) in _TRIGGERS.items():
            op.execute(f"CREATE TRIGGER search_{name} AFTER {when} BEGIN {steps} END")
        return
    # A database's owner may add this extension, if the server has it. Searches work without.
    with suppress(sa.exc.DBAPIError), connection.begin_nested():
        op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        op.execute(f"CREATE INDEX search_trigrams ON failures USING gin (({_TEXT}) gin_trgm_ops)")
