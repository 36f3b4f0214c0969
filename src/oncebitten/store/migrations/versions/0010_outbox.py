"""What a host has yet to send to its server, and what a server keeps of its hosts."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "outbox_link",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("uploads", sa.BigInteger(), nullable=False),
        sa.Column("probe", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("url", name="pk_outbox_link"),
    )
    op.create_table(
        "outbox",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False, server_default="1"),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=False, server_default=sa.text("''")),
        sa.Column("refused_token", sa.Text(), nullable=False, server_default=sa.text("''")),
        sa.Column("refused_at", sa.Double(), nullable=False, server_default="0"),
        sa.PrimaryKeyConstraint("kind", "project_id", "subject", name="pk_outbox"),
    )
    op.create_table(
        "upload_counts",
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("uploads", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("host", name="pk_upload_counts"),
    )
    op.create_table(
        "upload_authors",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("agent_name", sa.Text(), nullable=False),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("subject", "project_id", "slot", name="pk_upload_authors"),
    )
