"""What every request passes through: its token, its rate, its count, and its fault in words."""

from __future__ import annotations

import time
from collections.abc import Mapping

import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oncebitten.fleet.server.faults import Refusal, log, refusal_for, try_later
from oncebitten.fleet.server.service import Service
from oncebitten.model.token import Token

OPEN_PATH = "/healthz"
#: As nginx counts a client that went away.
_GONE = 499


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


class Door:
    def __init__(self, app: ASGIApp, service: Service, paths: list[str]) -> None:
        self._app, self._service = app, service
        self._paths = [(compile_path(path)[0], path) for path in paths]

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

    def _keep_to_rate(self, token: Token) -> None:
        if wait_s := self._service.buckets.take(token.id, time.monotonic()):
            rate = self._service.limits.rate_limit
            raise try_later(429, f"Over this token's limit of {rate:g} requests a second.", wait_s)
