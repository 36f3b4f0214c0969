"""What the sweep has seen in checkouts."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "checkout_baselines",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("matched_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("found_stale", sa.Boolean(), nullable=False),
        sa.Column("advised_files", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_checkout_baselines_project_id"
        ),
        sa.PrimaryKeyConstraint("project_id", "host", "fingerprint", name="pk_checkout_baselines"),
    )
