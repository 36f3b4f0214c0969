"""One table for corrections, marks, merges, approvals and forgotten ids."""

import sqlalchemy as sa
from alembic import op

from oncebitten.store.migrations.old_verdict_tables import COLUMNS

revision = "0014"
down_revision = "0013"

_WAITS = "UPDATE search_keys SET key = NULL WHERE key IS NOT NULL AND failure_id"
_SEARCH_TRIGGERS = {
    "added": ("INSERT", ["NEW"]),
    "removed": ("DELETE", ["OLD"]),
    "changed": ("UPDATE", ["OLD", "NEW"]),
}


def upgrade() -> None:
    texts = [_text(name) for name in ("text", "command")]
    flags = [_flag(name) for name in ("by_agent", "is_global", "is_from_file")]
    op.create_table(
        "verdicts",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        _text("detail"),
        sa.Column("created_at", sa.DateTime(timezone=True)),
        *texts,
        *flags,
        *map(_text, ("reason", "advice", "merged_into")),
        sa.PrimaryKeyConstraint("kind", "target", "project_id", "detail", name="pk_verdicts"),
    )
    for table, columns in COLUMNS.items():
        names, values = ", ".join(columns), ", ".join(columns.values())
        op.execute(f"INSERT INTO verdicts ({names}) SELECT {values} FROM {table}")
        op.drop_table(table)
    op.create_index("ix_verdicts_kind_detail", "verdicts", ["kind", "detail"])
    if op.get_bind().dialect.name != "sqlite":
        op.execute("ANALYZE verdicts")
        return
    # Only now, so that moving the rows leaves the search index as it is.
    for name, (event, rows) in _SEARCH_TRIGGERS.items():
        op.execute(
            f"CREATE TRIGGER search_correction_{name} AFTER {event} ON verdicts "
            f"WHEN {rows[0]}.kind = 'correction' BEGIN {''.join(map(_unindex, rows))} END"
        )


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=False, server_default=sa.text("''"))


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _unindex(row: str) -> str:
    return f"""
        {_WAITS} = {row}.detail;
        {_WAITS} IN (SELECT id FROM failures WHERE {row}.detail = ''
            AND project_id = {row}.project_id AND fingerprint = {row}.target);"""
