"""A fleet's findings, and the view for the cost query."""

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    pass
