"""Completion reports, and what they say of a session."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for column in (
        sa.Column("tokens", sa.BigInteger()),
        sa.Column("is_cost_estimated", sa.Boolean(), nullable=False, server_default=sa.false()),
        *(
            sa.Column(name, sa.Text(), nullable=False, server_default=sa.text("''"))
            for name in ("task_id", "work_type", "outcome")
        ),
        *(
            sa.Column(name, sa.JSON(), nullable=False, server_default=sa.text("'[]'"))
            for name in ("tools_used", "files_modified")
        ),
    ):
        op.add_column("sessions", column)
    op.create_index("ix_sessions_agent_name_ended_at", "sessions", ["agent_name", "ended_at"])
