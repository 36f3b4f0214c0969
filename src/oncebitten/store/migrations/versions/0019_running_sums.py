"""A refresh keeps each frequent error's sums, and is told when an old learning has changed."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("touched", sa.Column("since", sa.Double()))
    op.create_table(
        "learning_sums",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", name="pk_learning_sums"),
    )
