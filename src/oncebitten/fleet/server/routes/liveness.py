"""The one route that needs no token."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from oncebitten.fleet import tokens
from oncebitten.fleet.server import schemas
from oncebitten.fleet.server.access import OPEN_PATH, answer
from oncebitten.fleet.server.faults import refusal_for
from oncebitten.fleet.server.service import Service, service_of

router = APIRouter(tags=["reading"])

#: A database that takes longer is as good as down.
_PATIENCE_S = 3
_DOWN = {"model": schemas.Liveness, "description": "The database is down"}


@router.get(OPEN_PATH, response_model=schemas.Liveness, responses={503: _DOWN})
async def healthz(request: Request) -> Response:
    """Whether the process and its database are up."""
    service = service_of(request)
    # The route is open to anyone, so concurrent requests share one query.
    if service.probe is None or service.probe.done():
        service.probe = asyncio.ensure_future(asyncio.to_thread(_is_up, service))
    with suppress(TimeoutError):
        if await asyncio.wait_for(asyncio.shield(service.probe), _PATIENCE_S):
            return answer({"ok": True, "database": "up"})
    return answer({"ok": False, "database": "down"}, 503, {"Retry-After": str(_PATIENCE_S)})


def _is_up(service: Service) -> bool:
    try:
        tokens.version(service.database)
    except Exception as error:
        service.faults.note(refusal_for(error).for_log)
        return False
    return True
