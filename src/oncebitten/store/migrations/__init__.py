"""Alembic migrations. Append steps, and never edit one that was released."""

#: The last step.
REVISION = "0013"
