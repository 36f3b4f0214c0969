"""Alembic migrations. Append steps, and never edit one that was released."""

#: The first step, which is the schema of release 0.1.0, and the last.
BASELINE = "0012"
REVISION = "0020"
