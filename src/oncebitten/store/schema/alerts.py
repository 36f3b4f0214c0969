"""A fleet's findings."""
