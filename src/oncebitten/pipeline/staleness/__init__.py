"""Retire the lessons that a checkout has outgrown."""
