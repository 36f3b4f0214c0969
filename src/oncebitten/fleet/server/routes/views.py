"""The routes for patterns, health, spend and metrics."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from oncebitten.browse import json_shapes
from oncebitten.browse.health import health_of
from oncebitten.core.errors import InputError
from oncebitten.core.pattern import PatternStatus
from oncebitten.fleet.monitor.metrics import render
from oncebitten.fleet.monitor.spend import Spend, spend_of
from oncebitten.fleet.server import schemas
from oncebitten.fleet.server.access import GuardedRoute, answer, needs
from oncebitten.fleet.server.faults import malformed
from oncebitten.fleet.server.limits import MAX_PATTERNS
from oncebitten.fleet.server.schemas import Name
from oncebitten.fleet.server.service import service_of
from oncebitten.lessons.patterns import of_projects
from oncebitten.lessons.served import served_patterns
from oncebitten.store.captures.folders import project_named
from oncebitten.store.fast.projects import project_ids

router = APIRouter(route_class=GuardedRoute, tags=["reading"])

_TEXT = {"content": {"text/plain": {"schema": {"type": "string"}}}}
_Project = Annotated[Name, Query(description="Its name or its remote. Default: all projects")]


@router.get("/api/patterns", response_model=list[schemas.Pattern], **needs("read"))
def patterns(
    request: Request,
    project: _Project = "",
    status: Annotated[PatternStatus | None, Query(description="Default: all")] = None,
    limit: Annotated[
        int,
        Query(ge=1, le=MAX_PATTERNS, description="The size of a page, no more than the default"),
    ] = MAX_PATTERNS,
    offset: Annotated[int, Query(ge=0, le=10**9, description="How many to skip")] = 0,
) -> Response:
    """The patterns, as `patterns --json`. A page shorter than `limit` is the last."""
    service, chosen = service_of(request), project_named(project) if project else None
    with service.database.read() as connection, one_project("query"):
        ids, now = project_ids(connection, chosen), service.clock()
        found = of_projects(connection, ids, now, status=status or "", limit=limit, offset=offset)
        found = served_patterns(connection, found)
    return answer([json_shapes.of_pattern(one) for one in found])


@router.get("/api/health", response_model=schemas.Health, **needs("read"))
def health(request: Request, project: _Project = "") -> Response:
    """The pipeline's seven metrics against their targets, as `health --json`."""
    with one_project("query"):
        found = health_of(service_of(request).database, project_named(project) if project else None)
    return answer(found.as_plain())


@router.get("/api/spend", response_model=Spend, **needs("read"))
def spend(
    request: Request,
    agent: Annotated[Name, Query(description="List no other agent")] = "",
    as_of: Annotated[
        float | None, Query(gt=86400, lt=1e11, description="Unix seconds. Default: now")
    ] = None,
) -> Response:
    """Dollars: the fleet's last 24 hours, each agent's last hour, and its costliest sessions."""
    service = service_of(request)
    now, is_live = as_of or service.clock(), not as_of and service.options.is_live
    return answer(spend_of(service.database, now, agent or None, is_live=is_live))


@router.get("/metrics", response_class=Response, **needs("read", also={200: _TEXT}))
def metrics(request: Request) -> Response:
    """The fleet's metrics and this server's, for Prometheus."""
    service = service_of(request)
    fleet = render(service.database, service.redis, service.options, service.clock())
    return Response(fleet + service.meters.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@contextmanager
def one_project(place: str) -> Iterator[None]:
    """Turn an InputError into a 422. Only for calls where that means an ambiguous project name."""
    try:
        yield
    except InputError as error:
        choices = ", ".join(line.strip() for line in str(error).split("\n")[1:])
        message = f"Several projects have this name. Give one of these instead: {choices}"
        raise malformed([place, "project"], message) from None
