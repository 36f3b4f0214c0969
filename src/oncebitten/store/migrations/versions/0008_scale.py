"""What lets a large store be synthesized, and its snapshot be shared."""

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    pass
