"""Find the token that a request bears, mostly without asking the database."""

from __future__ import annotations

import hmac
import time

from starlette.concurrency import run_in_threadpool

from oncebitten.model.token import Token
from oncebitten.pipeline.server import tokens
from oncebitten.store.database import Database
from oncebitten.text.digest import digest


class Keyring:
    def __init__(self, database: Database, first_secret: str) -> None:
        """`first_secret` is an admin's, and is never stored: a restart changes or ends it."""
        self._database = database
        self._first_digest = digest(first_secret) if first_secret else ""
        self._first = Token("ONCEBITTEN_TOKEN", "admin", None, "", time.time())
        self._known: dict[str, Token] = {}
        self._version: tuple[int, ...] = ()
        self._good_until = 0.0

    async def token_of(self, secret: str) -> Token | None:
        """None for one that is unknown or revoked."""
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
        # Held, so that a row which is revoked while it is read goes into the table that is dropped.
        known = self._known
        if key not in known:
            found = await run_in_threadpool(tokens.with_digest, self._database, key)
            if found is None:
                return None
            known[key] = found
        return None if known[key].revoked_at else known[key]
