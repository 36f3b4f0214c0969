"""What every request passes through, in this order: its token, rate, role and size."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

import msgspec
from fastapi.routing import APIRoute
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oncebitten.core.token import Role, Token
from oncebitten.fleet.server import schemas
from oncebitten.fleet.server.faults import Refusal, log, refusal_for, try_later
from oncebitten.fleet.server.limits import MAX_SMALL_BODY_BYTES
from oncebitten.fleet.server.service import Service, service_of, token_of

OPEN_PATH = "/healthz"
#: nginx's status for a client that disconnected.
_GONE = 499

_BODY_WAIT_S = 60
_MEANINGS = {
    401: "No token, or one that is unknown or revoked",
    403: "The token has too low a role, or is another agent's",
    404: "No token has this id",
    408: f"The body did not arrive within {_BODY_WAIT_S} seconds",
    413: (
        f"Too many reports, or a body over {MAX_SMALL_BODY_BYTES >> 10} KiB; for reports and "
        "learnings, over `serve --max-body-bytes`"
    ),
    429: "The token is over `serve --rate-limit`. Wait for `Retry-After`",
    500: "A fault of the server's own. Report it, with the server's log",
    503: (
        "The database is down, or the server is busy or starting. Wait for `Retry-After`. "
        "If it lasts, read the server's log"
    ),
}
_MALFORMED = (
    "A field is malformed, or several projects have the name. `detail` is then "
    "`[{loc, msg, type}]`, and never repeats a value"
)
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait", "schema": {"type": "integer"}}}


# The middleware: authenticate, rate-limit and count each request, and turn errors into answers.


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


class AccessMiddleware:
    def __init__(self, app: ASGIApp, service: Service, paths: list[str]) -> None:
        self._app, self._service = app, service
        self._paths = [(compile_path(path)[0], path) for path in paths]
        self._old_hosts: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, token = time.monotonic(), 0, None

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            if scope["path"] != OPEN_PATH:
                token = scope.setdefault("state", {})["token"] = await self._token(scope)
                self._keep_to_rate(token)
                self._notice_old_host(scope, token)
            await self._app(scope, receive, send_noting_status)
        except ClientDisconnect:
            status = _GONE
        except Exception as error:
            refusal = refusal_for(error)
            self._service.faults.note(refusal.for_log)
            if not status:
                response = answer({"detail": refusal.detail}, refusal.status, refusal.headers)
                await response(scope, receive, send_noting_status)
        # Never the path itself, which is the client's text.
        route = next((path for shape, path in self._paths if shape.match(scope["path"])), "other")
        took_s = time.monotonic() - started
        self._service.meters.note(route, status, took_s)
        who = token.id if token else "none"
        log.debug(
            "%s %s %d in %.0f ms, token %s", scope["method"], route, status, took_s * 1e3, who
        )

    async def _token(self, scope: Scope) -> Token:
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            detail = "No token. Send one as `Authorization: Bearer TOKEN`."
            raise Refusal(401, detail, {"WWW-Authenticate": "Bearer"})
        token = await self._service.keyring.token_of(secret.strip())
        if token is None:
            detail = "The token is unknown or revoked. `oncebitten token create` makes one."
            raise Refusal(401, detail, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
        return token

    def _notice_old_host(self, scope: Scope, token: Token) -> None:
        """A host of 0.1.0 gives only its HTTP library's name. So may a script, so it is served."""
        if scope["path"] != "/api/snapshot" or token.id in self._old_hosts:
            return
        if Headers(scope=scope).get("user-agent", "").startswith("python-httpx2/"):
            self._old_hosts.add(token.id)
            log.warning(
                "a host with the token %s seems to run oncebitten 0.1.0. What it sends is stored, "
                "but it can't read this server's lessons. Upgrade oncebitten on that host",
                token.id,
            )

    def _keep_to_rate(self, token: Token) -> None:
        if wait_s := self._service.buckets.take(token.id, time.monotonic()):
            rate = self._service.limits.rate_limit
            raise try_later(429, f"Over this token's limit of {rate:g} requests a second.", wait_s)


# What a route checks before the body is parsed: the token's role and the body's size.


def needs(
    role: Role, *, has_body: bool = False, also: dict[int, Any] | None = None, **extra: Any
) -> dict[str, Any]:
    """The arguments of a route for this role. `also` and `extra` add to its OpenAPI entry."""
    statuses = [401, 403, *[408, 413] * has_body, 429, 500, 503]
    responses = {status: problem(status) for status in statuses}
    responses[422] = {"model": schemas.Malformed, "description": _MALFORMED}
    return {
        "responses": responses | (also or {}),
        "openapi_extra": {"x-role": role, "security": [{"token": []}], **extra},
    }


def problem(status: int) -> dict[str, Any]:
    headers = {"headers": _RETRY_AFTER} if status in (429, 503) else {}
    return {"model": schemas.Problem, "description": _MEANINGS[status], **headers}


def require(request: Request, role: Role, what: str = "This route") -> None:
    if not (token := token_of(request)).allows(role):
        raise Refusal(403, f"{what} needs the role `{role}`, and the token has `{token.role}`.")


class GuardedRoute(APIRoute):
    """FastAPI would read and parse the whole body before it ran any dependency."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        role = (self.openapi_extra or {})["x-role"]

        async def guarded(request: Request) -> Response:
            require(request, role)
            if request.method != "POST":
                return await handle(request)
            sized = _SizedRequest(request, is_large=role == "write")
            try:
                await sized.read()
                return await handle(sized)
            finally:
                sized.release()

        return guarded


class _SizedRequest(Request):
    def __init__(self, request: Request, *, is_large: bool) -> None:
        # Every body is JSON, whatever `curl -d` says. No browser sends a token unasked.
        headers = [one for one in request.scope["headers"] if one[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._service, self._is_large, self._held = service_of(request), is_large, 0
        limit = self._service.limits.max_body_bytes
        self._limit = limit if is_large else min(limit, MAX_SMALL_BODY_BYTES)

    async def read(self) -> None:
        self._keep_to_size(int(self.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_WAIT_S):
                async for chunk in self.stream():
                    self._keep_to_size(len(body) + len(chunk))
                    self._hold(len(chunk))
                    body += chunk
        except TimeoutError:
            raise Refusal(408, f"{_MEANINGS[408]}.", {"Connection": "close"}) from None
        self._body = bytes(body)

    def release(self) -> None:
        self._service.waiting_bytes -= self._held

    def _keep_to_size(self, size: int) -> None:
        if size > self._limit:
            raise Refusal(413, f"The body is over {self._limit:,} bytes. Send less at a time.")

    def _hold(self, size: int) -> None:
        if self._is_large:
            if self._service.waiting_bytes + size > self._service.limits.max_waiting_bytes:
                raise try_later(503, "Too much is waiting to be stored. Send the request again.")
            self._service.waiting_bytes += size
            self._held += size
