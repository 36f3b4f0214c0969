"""Tier 3: from failures to scored patterns, the snapshot and published pages."""
