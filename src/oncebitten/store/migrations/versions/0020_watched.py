"""An index of advice by the commands that it bears on."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.create_table(
        "watched",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("last_matched_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", "project_id", "key", name="pk_watched"),
        sqlite_with_rowid=False,
    )
    columns = ["key", "project_id", "last_matched_at"]
    op.create_index("ix_watched_key_project_id_last_matched_at", "watched", columns)
    op.execute("INSERT INTO touched (fingerprint) SELECT DISTINCT '*' FROM knowledge_patterns")
