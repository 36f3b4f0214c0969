"""What a host has yet to send to its server."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    pass
