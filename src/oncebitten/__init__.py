"""Gives coding agents the fix that worked the last time they hit the same error."""

__version__ = "0.1.0"
