"""LEARNINGS.md and the wiki."""
