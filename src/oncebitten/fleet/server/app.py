"""Put the routes together, and serve them until told to stop."""

from __future__ import annotations

import errno
import gc
import ipaddress
import logging
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NoReturn

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from oncebitten import __version__
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.fleet.server import schemas
from oncebitten.fleet.server.access import AccessMiddleware
from oncebitten.fleet.server.faults import Refusal, invalid, log, malformed
from oncebitten.fleet.server.routes import briefings, liveness, tokens, uploads, views
from oncebitten.fleet.server.service import Service

_DESCRIPTION = """\
Every request but `GET /healthz` bears `Authorization: Bearer TOKEN`. Each route names the least
role that it needs (`x-role`): `read`, then `write`, then `admin`. Bodies are JSON, and unknown
fields are ignored. Where several projects share a name, give the remote, as in
`github.com/acme/shop`.

A write is answered with 200 only once it is committed. After a 503 or no answer, send it again:
what was already stored counts once. An error is `{"detail": TEXT}`."""

_BACKLOG = 2048
#: For requests in flight to finish, within the 30 seconds that Kubernetes gives.
_GRACE_S = 20
#: Longer than most clients and proxies keep a connection, so that it is they who close it.
_KEEP_ALIVE_S = 75


# Put the routes together.


def build(service: Service) -> FastAPI:
    app = routed_app()
    app.state.service = service
    app.add_middleware(AccessMiddleware, service, [*app.openapi()["paths"], "/openapi.json"])
    return app


def routed_app() -> FastAPI:
    """The routes and their OpenAPI document, with no service behind them yet."""
    app = FastAPI(
        title="oncebitten",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=_lifespan,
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
    for module in (uploads, briefings, views, tokens, liveness):
        app.include_router(module.router)
    spec = app.openapi()
    spec["components"]["schemas"] |= schemas.COMPONENTS
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    # Here, because uvicorn ends the process with the signal that stopped it.
    app.state.service.stop()


async def _refuse_fields(_request: Request, error: RequestValidationError) -> NoReturn:
    raise invalid(error.errors())


async def _refuse_method(request: Request, error: HTTPException) -> NoReturn:
    """Answer 405 with every allowed method. Starlette names only the first route's."""
    methods = request.app.openapi()["paths"].get(request.scope["path"])
    headers = {"Allow": ", ".join(methods).upper()} if methods else error.headers
    raise Refusal(405, "This path takes another method.", headers)


async def _refuse_body(_request: Request, _error: Exception) -> NoReturn:
    raise malformed(["body"], "It is not UTF-8, is nested too deeply, or has too long a number")


# Take a port, and serve on it until told to stop.


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        return socket.create_server(address, family=family, backlog=_BACKLOG)
    except (socket.gaierror, UnicodeError):
        raise InputError("--host is no address.\nGive one such as 127.0.0.1 or 0.0.0.0.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise OncebittenError(
                f"port {port} of {host} is already in use.\n"
                "Stop what is using it, or choose another with --port."
            ) from None
        reason = str(error.strerror).partition(" (")[0]
        raise OncebittenError(
            f"can't listen on port {port} of {host}: {reason}.\nChoose another --host or --port."
        ) from None


def serve(service: Service, listener: socket.socket, *, is_debug: bool) -> None:
    _start_log(is_debug)
    config = uvicorn.Config(
        build(service),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_GRACE_S,
    )
    service.start()
    log.info("serving %s at %s", service.database.location, url_of(listener))
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        log.warning("tokens cross the network in the clear unless a proxy with TLS is in front")
    # Or each full collection would walk all that was imported, while requests wait.
    gc.freeze()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _start_log(is_debug: bool) -> None:
    formatter = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    own_level = logging.DEBUG if is_debug else logging.INFO
    for name, level in (("oncebitten", own_level), ("uvicorn", logging.WARNING)):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(level)
