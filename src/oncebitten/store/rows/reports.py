"""The completion reports that have been read, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema.runs import reports


class SeenReport(NamedTuple):
    """One content of a report, in one place. The keys are hashes."""

    place: str
    digest: str
    is_current: bool
    report_id: str
    session_id: str
    path: str
    stamp: str
    transcript: str
    transcript_stamp: str
    name_key: str
    agent_key: str
    task_key: str
    project_id: int | None
    finished_at: float | None


_ALL = select(*(reports.c[name] for name in SeenReport._fields))


def having(connection: Connection, column: str, values: Iterable[str]) -> list[SeenReport]:
    queries = (_ALL.where(reports.c[column].in_(batch)) for batch in in_batches(values))
    return [SeenReport(*row) for query in queries for row in connection.execute(query)]


def save(connection: Connection, seen: Sequence[SeenReport]) -> None:
    upsert(connection, reports, [one._asdict() for one in seen])
