"""Rework what is stored: redact it again, regroup it, or prune it."""
