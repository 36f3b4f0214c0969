"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration."""

from oncebitten.store.migrations import REVISION
from oncebitten.store.schema import alerts, checkouts, feedback, llm, outbox, tokens  # noqa: F401
from oncebitten.store.schema.base import Moment, metadata
from oncebitten.store.schema.errors import (
    approvals,
    capture_files,
    corrections,
    failures,
    forgotten,
    merges,
    pruned,
)
from oncebitten.store.schema.knowledge import knowledge_patterns, session_learnings
from oncebitten.store.schema.runs import calls, projects, sessions, sources, store_notes

__all__ = [
    "REVISION",
    "Moment",
    "approvals",
    "calls",
    "capture_files",
    "corrections",
    "failures",
    "forgotten",
    "knowledge_patterns",
    "merges",
    "metadata",
    "projects",
    "pruned",
    "session_learnings",
    "sessions",
    "sources",
    "store_notes",
]
