"""What the sweep has seen in checkouts."""

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    pass
