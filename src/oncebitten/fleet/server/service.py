"""The shared state of a running server."""

from __future__ import annotations

import asyncio
import hmac
import time
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from oncebitten.core.digest import digest
from oncebitten.core.files import home_folder, make_folder
from oncebitten.core.token import Token
from oncebitten.fleet import tokens
from oncebitten.fleet.connection import has_redis, open_redis
from oncebitten.fleet.options import load_options
from oncebitten.fleet.server.faults import FaultLog
from oncebitten.fleet.server.limits import Buckets, Limits
from oncebitten.fleet.server.snapshots import ServedSnapshot
from oncebitten.fleet.server.upkeep import Upkeep
from oncebitten.fleet.server.writer import Writer
from oncebitten.store.database import Database

_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Service:
    def __init__(
        self,
        database: Database,
        first_secret: str,
        limits: Limits,
        project: str | None,
        clock: Callable[[], float],
        *,
        is_live: bool,
    ) -> None:
        """`project` is for the requests that name none."""
        self.database, self.limits, self.project, self.clock = database, limits, project, clock
        self.options = load_options(is_live=is_live)
        self.redis = open_redis() if has_redis() else None
        self.keyring, self.buckets = Keyring(database, first_secret), Buckets(limits.rate_limit)
        self.faults, self.meters = FaultLog(), Meters()
        self.writer = Writer(database, self.faults, limits.workers)
        self.upkeep = Upkeep(database, self.writer, self.faults, clock)
        self.knowledge = ServedSnapshot(database, self.upkeep)
        #: The size of the large bodies that have been read and not yet answered.
        self.waiting_bytes = 0
        #: The latest check of whether the database is up.
        self.probe: asyncio.Future[bool] | None = None

    def start(self) -> None:
        make_folder(home_folder())
        self.writer.start()
        self.upkeep.start()

    def stop(self) -> None:
        self.upkeep.stop()
        self.writer.stop()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def token_of(request: Request) -> Token:
    token: Token = request.state.token
    return token


# Count and time the requests, for Prometheus.


class Meters:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "oncebitten_http_requests",
            "Requests that this server has answered.",
            ["route", "status"],
            registry=self._registry,
        )
        self._durations = Histogram(
            "oncebitten_http_request_duration_seconds",
            "How long this server took to answer.",
            ["route"],
            buckets=_BUCKETS_S,
            registry=self._registry,
        )

    def note(self, route: str, status: int, took_s: float) -> None:
        self._requests.labels(route, status).inc()
        self._durations.labels(route).observe(took_s)

    def render(self) -> bytes:
        return generate_latest(self._registry)


# Look up a request's token, usually from a cache.


class Keyring:
    def __init__(self, database: Database, first_secret: str) -> None:
        """`first_secret` is an admin token that is never stored: a restart changes or ends it."""
        self._database = database
        self._first_digest = digest(first_secret) if first_secret else ""
        self._first = Token("ONCEBITTEN_TOKEN", "admin", None, "", time.time())
        self._known: dict[str, Token] = {}
        self._version: tuple[int, ...] = ()
        self._good_until = 0.0

    async def token_of(self, secret: str) -> Token | None:
        """Look up a token by its secret. None if it is unknown or revoked."""
        key = digest(secret)
        if hmac.compare_digest(key, self._first_digest):
            return self._first
        if not secret.startswith(tokens.PREFIX):
            return None
        if (asked_at := time.monotonic()) >= self._good_until:
            version = await run_in_threadpool(tokens.version, self._database)
            if version != self._version:
                self._known, self._version = {}, version
            self._good_until = asked_at + tokens.TRUSTED_FOR_S
        # Keep this dict, so that a token revoked during the read lands in the discarded cache.
        known = self._known
        if key not in known:
            found = await run_in_threadpool(tokens.with_digest, self._database, key)
            if found is None:
                return None
            known[key] = found
        return None if known[key].revoked_at else known[key]
