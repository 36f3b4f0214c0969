"""What lets a large store be synthesized, and its snapshot be shared."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    story = sa.Column("story", sa.Text(), nullable=False, server_default=sa.text("''"))
    op.add_column("session_learnings", story)
    op.drop_index("ix_session_learnings_project_id_fingerprint", "session_learnings")
    op.create_index(
        "ix_session_learnings_project_id_fingerprint_created_at",
        "session_learnings",
        ["project_id", "fingerprint", "created_at"],
    )
    op.create_table(
        "snapshot_parts",
        sa.Column("number", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_snapshot_parts"),
    )
