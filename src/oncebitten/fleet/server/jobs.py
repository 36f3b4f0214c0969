"""What a worker is asked to do. Each has committed when it returns."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from oncebitten.core.errors import InputError
from oncebitten.core.session import Report
from oncebitten.core.token import Token
from oncebitten.curation.cycle import run_due
from oncebitten.fleet.server.faults import Refusal, malformed
from oncebitten.ingest.reports.batch import Ingested, ingest_reports
from oncebitten.ingest.uploads.checks import ForbiddenError
from oncebitten.ingest.uploads.format import Received
from oncebitten.ingest.uploads.receive import receive
from oncebitten.lessons.synthesis import refresh
from oncebitten.store.captures.folders import project_named
from oncebitten.store.database import Database


def store_reports(
    database: Database, reports: Sequence[Report], project: str | None, token: Token, now: float
) -> Ingested:
    default = project_named(project) if project else None
    return ingest_reports(database, reports, now, default, sole_agent=token.agent)


def store_learnings(database: Database, body: bytes, token: Token, now: float) -> Received:
    try:
        return receive(database, body, now, agent=token.agent, is_admin=token.allows("admin"))
    except ForbiddenError as error:
        raise Refusal(403, str(error)) from None
    except InputError as error:
        raise malformed(["body"], str(error)) from None


def refresh_some(database: Database, now: float, most: int, only_urgent: bool) -> bool:
    """Returns whether any fingerprints are left."""
    return refresh(database, now, most=most, only_urgent=only_urgent)


def run_schedule(database: Database, now: float) -> list[str]:
    """Returns the faults."""
    with closing(database):
        return run_due(database, now).faults
