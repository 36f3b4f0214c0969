"""Queries that also run on plain `sqlite3`, so that `list` and `query` need no SQLAlchemy."""
