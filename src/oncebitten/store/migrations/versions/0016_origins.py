"""Which of several joined projects each row came from."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "origins",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("own_id", sa.Integer(), nullable=False),
        sa.Column("head_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("subject", name="pk_origins"),
    )
