"""The routes for briefings and for the hook's snapshot."""

import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from oncebitten.browse import json_shapes
from oncebitten.fleet.server import schemas
from oncebitten.fleet.server.access import GuardedRoute, answer, needs, require
from oncebitten.fleet.server.briefed_sessions import Start
from oncebitten.fleet.server.faults import try_later
from oncebitten.fleet.server.routes.uploads import require_own
from oncebitten.fleet.server.routes.views import one_project
from oncebitten.fleet.server.schemas import Body, Name, Prose
from oncebitten.fleet.server.service import service_of, token_of
from oncebitten.ingest.once_per_session import lessons_in
from oncebitten.ingest.reports.drafts import NO_PROJECT
from oncebitten.store.snapshot import version_in
from oncebitten.store.snapshot_writer import size_in

router = APIRouter(route_class=GuardedRoute, tags=["reading"])


class Task(Body):
    task: Prose = Field(description="What the agent is about to do")
    agent: Name | None = Field(
        None, description="Its own lessons count double. Default: the token's agent"
    )
    work_type: Name | None = Field(None, description="Lessons from this kind of work rank higher")
    project: Name | None = Field(None, description="Default: `serve --project`")
    session_id: Name | None = Field(
        None, description="Records, for `health`, what this session was told. Needs `write`"
    )
    client: Name | None = Field(
        None, description="The session's client. Give both again in its report"
    )


@router.post("/api/briefing", response_model=schemas.Briefing, **needs("read", has_body=True))
async def briefing(body: Task, request: Request) -> Response:
    """The lessons that bear on a task: at most five, in 500 tokens. As `brief --json`."""
    service, token = service_of(request), token_of(request)
    agent, now = body.agent or token.agent or "", service.clock()
    project = body.project or service.project or NO_PROJECT
    if body.session_id:
        require(request, "write", "session_id")
        require_own(token, body.agent, "agent")
        agent = token.agent or agent
    with one_project("body"):
        found = await service.knowledge.brief(project, body.task, agent, body.work_type or "", now)
    if body.session_id:
        session = body.client or "", body.session_id, project, agent or "unknown"
        service.writer.note_start(Start(*session, bool(token.agent), now, lessons_in(found)))
    return answer(json_shapes.of_briefing(found))


_SNAPSHOT = {
    200: {"content": {"application/octet-stream": {}}, "description": "The file, with its `ETag`"},
    304: {"description": "The snapshot is still the one that `If-None-Match` names"},
}


@router.get("/api/snapshot", response_class=Response, **needs("read", also=_SNAPSHOT))
def snapshot(
    request: Request,
    if_none_match: Annotated[
        str, Header(description="An earlier `ETag`, to get 304 if nothing has")
    ] = "",
    since: Annotated[
        str,
        Query(
            pattern="^[0-9a-z]{0,16}$",
            description="An earlier `ETag`, unquoted, to get only what has changed",
        ),
    ] = "",
    projects: Annotated[
        str | None,
        Query(
            pattern=r"^([0-9]{1,9}(,[0-9]{1,9})*)?$",
            description="The snapshot's ids of projects, with commas. Global lessons always come",
        ),
    ] = None,
) -> Response:
    """The file from which a host gives hints and briefings. `oncebitten sync` fetches this."""
    ids = None if projects is None else [int(one) for one in projects.split(",") if one]
    pieces = service_of(request).knowledge.table(since, ids)
    head = next(pieces, b"")
    if not (version := version_in(head)):
        raise try_later(503, "The first snapshot is still being made.")
    headers = {"ETag": f'"{version}"', "Vary": "Accept-Encoding", "Cache-Control": "private"}
    held = (one.strip().removeprefix("W/") for one in if_none_match.split(","))
    if headers["ETag"] in held:
        return Response(status_code=304, headers=headers)
    chunks: Iterator[bytes] = chain([head], pieces)
    if "gzip" in request.headers.get("accept-encoding", ""):
        headers["Content-Encoding"], chunks = "gzip", _zipped(chunks)
    else:
        headers["Content-Length"] = str(size_in(head))
    return StreamingResponse(chunks, headers=headers, media_type="application/octet-stream")


def _zipped(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Gzip at the fastest level, which saves nearly as much as any."""
    packer = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS)
    yield from map(packer.compress, chunks)
    yield packer.flush()
