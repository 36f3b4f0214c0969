"""Tier 3's optional LLM pass."""

from __future__ import annotations

from oncebitten.store.database import Database


def summarise(database: Database, run_id: str, now: float) -> list[str]:
    """Have the LLM, if one is configured, sum up the validated patterns. Returns warnings."""
    return []
