"""What the optional LLM cost, and what it wrote."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "llm_spend",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tier", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False, server_default=sa.text("''")),
        sa.PrimaryKeyConstraint("id", name="pk_llm_spend"),
    )
    op.create_index("ix_llm_spend_subject", "llm_spend", ["subject"])
    op.create_index("ix_llm_spend_tier_created_at", "llm_spend", ["tier", "created_at"])
    op.create_table(
        "llm_analyses",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("tried", sa.JSON(), nullable=False),
        sa.Column("failed_because", sa.Text(), nullable=False),
        sa.Column("solution", sa.Text()),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_llm_analyses_project_id"),
        sa.PrimaryKeyConstraint("session_id", "project_id", "fingerprint", name="pk_llm_analyses"),
    )
    op.create_table(
        "pattern_summaries",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_pattern_summaries_project_id"
        ),
        sa.PrimaryKeyConstraint("project_id", "fingerprint", name="pk_pattern_summaries"),
    )
