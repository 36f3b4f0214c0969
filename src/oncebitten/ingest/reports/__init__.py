"""Completion reports, as a source."""
