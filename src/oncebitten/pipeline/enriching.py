"""Tier 2's optional LLM pass."""

from __future__ import annotations

from collections.abc import Collection

from oncebitten.store.database import Database


def enrich(database: Database, session_ids: Collection[str], now: float) -> list[str]:
    """Have the LLM, if one is configured, look at these stored sessions. Returns warnings."""
    return []
