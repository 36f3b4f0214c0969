"""What the worker is asked to do. Each has committed when it returns."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten.errors import InputError
from oncebitten.fleet.server.faults import Refusal, malformed
from oncebitten.model.report import Report
from oncebitten.model.token import Token
from oncebitten.pipeline.capturing.folders import project_named
from oncebitten.pipeline.reports.ingesting import Ingested, ingest
from oncebitten.pipeline.server.admitting import ForbiddenError
from oncebitten.pipeline.server.receiving import receive
from oncebitten.store.database import Database
from oncebitten.store.fleet.uploads import Received


def store_reports(
    database: Database, reports: Sequence[Report], project: str | None, token: Token, now: float
) -> Ingested:
    default = project_named(project) if project else None
    return ingest(database, reports, now, default, sole_agent=token.agent)


def store_learnings(database: Database, body: bytes, token: Token, now: float) -> Received:
    try:
        return receive(database, body, now, agent=token.agent, is_admin=token.allows("admin"))
    except ForbiddenError as error:
        raise Refusal(403, str(error)) from None
    except InputError as error:
        raise malformed(["body"], str(error)) from None
