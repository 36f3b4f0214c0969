"""What `list` and `query` read, in plain SQL, since SQLAlchemy takes too long to import."""
