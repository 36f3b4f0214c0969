"""All that one running server holds."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from starlette.requests import Request

from oncebitten.fleet.connection import has_redis, open_redis
from oncebitten.fleet.options import load_options
from oncebitten.fleet.server.faults import FaultLog
from oncebitten.fleet.server.keyring import Keyring
from oncebitten.fleet.server.limits import Buckets, Limits
from oncebitten.fleet.server.meters import Meters
from oncebitten.fleet.server.writer import Writer
from oncebitten.model.token import Token
from oncebitten.pipeline.server.serving import Knowledge
from oncebitten.store.database import Database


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
        self.knowledge = Knowledge(database, clock)
        self.writer = Writer(database, self.faults, limits.workers)
        #: Of the large bodies that have been read, and not yet answered.
        self.waiting_bytes = 0
        #: The last look at whether the database is up.
        self.probe: asyncio.Future[bool] | None = None

    def start(self) -> None:
        self.writer.start()
        self.knowledge.start()

    def stop(self) -> None:
        self.writer.stop()
        self.knowledge.stop()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def token_of(request: Request) -> Token:
    token: Token = request.state.token
    return token
