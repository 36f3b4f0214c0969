"""Reports and learnings come in. Each is acknowledged only once it is committed."""

from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from oncebitten.core.session import Report
from oncebitten.core.token import Token
from oncebitten.fleet.server import jobs, schemas
from oncebitten.fleet.server.access import GuardedRoute, answer, needs
from oncebitten.fleet.server.faults import Refusal
from oncebitten.fleet.server.limits import MAX_REPORTS
from oncebitten.fleet.server.schemas import Body, Document, Name
from oncebitten.fleet.server.service import service_of, token_of
from oncebitten.ingest.reports.drafts import is_alike
from oncebitten.ingest.uploads import format as upload_format

router = APIRouter(route_class=GuardedRoute, tags=["writing"])


class SentReport(Body):
    name: Name = Field(description="Its file's name. The same name again replaces the report")
    agent: Name | None = Field(None, description="Whose report it is. Default: the token's agent")
    content: Document = Field(description="The report's text")
    modified_at: float | None = Field(
        None, ge=0, le=1e11, description="Unix seconds. Stands in for a missing `finished_at`"
    )


class Completions(Body):
    reports: list[SentReport] = Field(description=f"At most {MAX_REPORTS:,}", fail_fast=True)
    project: Name | None = Field(
        None, description="For reports that name none. Default: `serve --project`"
    )


@router.post(
    "/api/system/sync-completions", response_model=schemas.Synced, **needs("write", has_body=True)
)
async def sync_completions(body: Completions, request: Request) -> Response:
    """Store completion reports, redacted with the server's config. Answers as `sync --json`.

    A report that can't be used, or whose content names another agent than the token's, is named
    in `warnings`, and the rest are stored. No path is opened, so `transcript` is not read.
    """
    service, token = service_of(request), token_of(request)
    if len(body.reports) > MAX_REPORTS:
        raise Refusal(413, f"There are over {MAX_REPORTS:,} reports. Send fewer at a time.")
    reports = []
    for number, one in enumerate(body.reports):
        require_own(token, one.agent, f"reports[{number}].agent")
        reports.append(Report(one.name, one.agent or "", one.content, one.modified_at))
    project = body.project or service.project
    done = await service.writer.run(jobs.store_reports, reports, project, token, service.clock())
    if done.session_ids:
        service.writer.enrich_later(done.session_ids)
        await run_in_threadpool(service.upkeep.note_write)
    warnings = [warning._asdict() for warning in done.warnings]
    return answer({"ingested": done.ingested, "unchanged": done.unchanged, "warnings": warnings})


@router.post(
    upload_format.PATH,
    response_model=upload_format.Received,
    **needs("write", has_body=True, requestBody=schemas.REQUEST_BODY),
)
async def upload_learnings(request: Request) -> Response:
    """Store what a host has learned, all or nothing. `oncebitten sync` sends this."""
    service, body = service_of(request), await request.body()
    done = await service.writer.run(jobs.store_learnings, body, token_of(request), service.clock())
    await run_in_threadpool(service.upkeep.note_write)
    return answer(done)


def require_own(token: Token, agent: str | None, field: str) -> None:
    if token.agent and agent and not is_alike(agent, token.agent):
        raise Refusal(
            403,
            f"{field} names another agent, and the token is {token.agent}'s. Nothing was stored.",
        )
