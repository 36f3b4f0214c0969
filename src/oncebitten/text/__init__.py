"""Handling of text that is no part of any one stage. Light enough for a hook to import."""
