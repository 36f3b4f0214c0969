"""Put the routes together."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from oncebitten import __version__
from oncebitten.fleet.server import upload_schema
from oncebitten.fleet.server.door import Door
from oncebitten.fleet.server.faults import Refusal, invalid, malformed
from oncebitten.fleet.server.routes import briefing, liveness, looking, tokens, writing
from oncebitten.fleet.server.service import Service

_DESCRIPTION = (
    "A fleet's shared memory of errors and their fixes. `x-role` is the least role that a route "
    "needs: `read`, then `write`, then `admin`."
)


def build(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        # Here, because uvicorn ends the process with the signal that stopped it.
        service.stop()

    app = FastAPI(
        title="oncebitten",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        # Both pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            RequestValidationError: _refuse_fields,
            400: _refuse_body,
            405: _refuse_method,
        },
    )
    app.state.service = service
    for module in (writing, briefing, looking, tokens, liveness):
        app.include_router(module.router)
    spec = app.openapi()
    spec["components"]["schemas"] |= upload_schema.COMPONENTS
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    app.add_middleware(Door, service, [*spec["paths"], "/openapi.json"])
    return app


async def _refuse_fields(_request: Request, error: RequestValidationError) -> NoReturn:
    raise invalid(error.errors())


async def _refuse_method(request: Request, error: HTTPException) -> NoReturn:
    """Starlette names the methods of only the first route with this path."""
    methods = request.app.openapi()["paths"].get(request.scope["path"])
    headers = {"Allow": ", ".join(methods).upper()} if methods else error.headers
    raise Refusal(405, "This path takes another method.", headers)


async def _refuse_body(_request: Request, _error: Exception) -> NoReturn:
    raise malformed(["body"], "It is not UTF-8, is nested too deeply, or has too long a number")
