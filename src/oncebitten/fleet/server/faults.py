"""Turn whatever stops a request into an answer and a log line, neither of which quotes it."""

from __future__ import annotations

import logging
import math
import sqlite3
import time
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import exc

from oncebitten.core.errors import OncebittenError, in_words
from oncebitten.fleet.throttles import WarningThrottle

log = logging.getLogger("oncebitten.server")

_RETRY_S = 2
_FIELDS_NAMED = 20
_FRAMES_LOGGED = 12
#: The errors of a database that is down, full or locked, whatever the query.
_OUTAGES = (
    *(exc.OperationalError, exc.InterfaceError, exc.TimeoutError),
    *(sqlite3.OperationalError, OSError),
)


class Refusal(Exception):
    """An answer with an error status. It can be pickled."""

    def __init__(
        self,
        status: int,
        detail: str | list[dict[str, Any]],
        headers: Mapping[str, str] | None = None,
        for_log: str = "",
    ) -> None:
        super().__init__(status, detail, headers, for_log)
        self.status, self.detail, self.headers = status, detail, dict(headers or {})
        #: What the operator is told, and the client is not.
        self.for_log = for_log


def try_later(status: int, detail: str, wait_s: float = _RETRY_S, for_log: str = "") -> Refusal:
    return Refusal(status, detail, {"Retry-After": str(math.ceil(wait_s))}, for_log)


def malformed(place: Sequence[str | int], message: str) -> Refusal:
    return invalid([{"loc": place, "msg": message, "type": "value_error"}])


def invalid(errors: Sequence[Mapping[str, Any]]) -> Refusal:
    """A 422 in FastAPI's own shape, without the input that FastAPI would echo."""
    names = ("loc", "msg", "type")
    return Refusal(422, [{name: one[name] for name in names} for one in errors[:_FIELDS_NAMED]])


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, exc.TimeoutError) or isinstance(error.__cause__, _OUTAGES):
        detail = "The database can't be used just now. Send the request again."
        return try_later(503, detail, for_log=_first_line(error))
    if isinstance(error, OncebittenError) and not isinstance(error.__cause__, exc.DBAPIError):
        detail = "The server is not set up rightly; its log says why. Send the request again."
        return try_later(503, detail, for_log=_first_line(error))
    # The exception's own message may quote a report, which is not yet redacted.
    frames = "".join(traceback.format_tb(error.__traceback__, -_FRAMES_LOGGED)).rstrip()
    detail = "A fault of the server's own. Its log says where; please report that."
    return Refusal(500, detail, for_log=f"{in_words(error.__cause__ or error)}\n{frames}")


class FaultLog:
    """An outage fails every request in the same way, and is worth one line a minute."""

    def __init__(self) -> None:
        self._hush = WarningThrottle(60)

    def note(self, message: str) -> None:
        if message and self._hush.may_say(message, time.monotonic()):
            log.error(message)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
