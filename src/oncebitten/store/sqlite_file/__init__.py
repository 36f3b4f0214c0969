"""A SQLite store as a file: whether to open it, and what to do when it is damaged."""
