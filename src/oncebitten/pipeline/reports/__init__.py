"""Tier 1: agents' completion reports."""
