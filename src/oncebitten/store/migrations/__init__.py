"""Alembic migrations. Append steps, and never edit one that was released."""
