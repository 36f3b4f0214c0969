"""Exports and other stores' capture files, as a source."""
