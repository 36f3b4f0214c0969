"""Let writers that change different sessions run side by side on PostgreSQL.

A writer claims names, such as the ids of its sessions, and waits only for those that claim one of
the same. It takes them all at the start and in one order, so no two can deadlock. Where it then
finds that it needs another, it rolls back and starts again with that one too: what it had read of
it may be out of date. A plain `Database.write` needs no claims, and excludes all other writers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from sqlalchemy import Connection

from oncebitten.store.database import CLAIMED, Database, lock_names

#: Needed to add or change a project.
PROJECTS = "projects"
#: Each takes a place in PostgreSQL's lock table, which has 6,400 by default.
_MAX_CLAIMS = 512
_TRIES = 4
_Result = TypeVar("_Result")


class _Unclaimed(Exception):
    def __init__(self, names: set[str] | None) -> None:
        #: None for the whole store.
        self.names = names


def write(
    database: Database, names: Iterable[str], work: Callable[[Connection], _Result]
) -> _Result:
    """Run `work` in a write transaction. It may be run again, so it changes nothing outside."""
    claimed = set(filter(None, names))
    for _ in range(_TRIES if database.is_shared else 0):
        if len(claimed) > _MAX_CLAIMS:
            break
        try:
            with database.write(frozenset(claimed)) as connection:
                return work(connection)
        except _Unclaimed as more:
            if more.names is None:
                break
            claimed |= more.names
    with database.write() as connection:
        return work(connection)


def require(connection: Connection, names: Iterable[str]) -> None:
    """Call it before changing what these names stand for."""
    claimed = connection.get_execution_options().get(CLAIMED)
    if claimed is not None and (missing := set(filter(None, names)) - claimed):
        raise _Unclaimed(missing)


def require_all(connection: Connection) -> None:
    """Call it before a change that depends on other sessions, or bears on them."""
    if connection.get_execution_options().get(CLAIMED) is not None:
        raise _Unclaimed(None)


def wait_for_agents(connection: Connection, agents: Iterable[str]) -> None:
    """Take turns at adding up these agents' spending, which is in all their sessions.

    Call it once, near the end. Whoever is second sees what the first has committed.
    """
    if connection.get_execution_options().get(CLAIMED) is not None:
        lock_names(connection, "agents", agents)
