"""What it takes to fold old learnings into sums."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column(
        "session_learnings", sa.Column("weight", sa.Integer(), nullable=False, server_default="1")
    )
    for name in ("folded_into", "call_id", "call_key"):
        op.add_column("pruned", sa.Column(name, sa.Text()))
    for name in ("captured_at", "fixed_at"):
        op.add_column("pruned", sa.Column(name, sa.DateTime(timezone=True)))
    op.create_index("ix_pruned_folded_into", "pruned", ["folded_into"])
    op.create_index("ix_pruned_call_key", "pruned", ["call_key"])
