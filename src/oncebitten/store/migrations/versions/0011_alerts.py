"""A fleet's findings, and the view for the cost query."""

from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    texts = ("id", "key", "kind", "severity", "about", "message")
    op.create_table(
        "alerts",
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("raised_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cleared_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="pk_alerts"),
    )
    op.create_table(
        "alert_deliveries",
        sa.Column("alert_id", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("is_sent", sa.Boolean(), nullable=False),
        sa.Column("claimed_until", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name="fk_alert_deliveries_alert_id"),
        sa.PrimaryKeyConstraint("alert_id", "channel", name="pk_alert_deliveries"),
    )
    op.create_index("ix_alerts_key", "alerts", ["key"])
    op.create_index("ix_spending_created_at_cost", "spending", ["created_at", "cost"])
    op.create_index("ix_sessions_ended_at_cost", "sessions", ["ended_at", "cost"])
    if op.get_bind().dialect.name == "postgresql":
        _create_cost_view(op.get_bind())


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
