"""Capture files, and the database's index of them."""
