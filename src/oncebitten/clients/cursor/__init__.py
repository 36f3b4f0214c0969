"""Cursor. All of it follows its docs: it has never been run."""
