"""Reach Redis, and put its faults into words that hold no password."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_plus

from oncebitten.core.environment import how_to_add
from oncebitten.core.errors import InputError, OncebittenError

if TYPE_CHECKING:
    from redis import Redis

_CONNECT_S = 5
#: Longer than any blocking read.
_REPLY_S = 15
#: The options that decide the shape of a reply. Every server speaks protocol 2.
_REPLY_FORMAT: dict[str, Any] = {
    "protocol": 2,
    "decode_responses": True,
    "encoding": "utf-8",
    "encoding_errors": "replace",
}
#: In an address these would override ours. Only some versions of the client know the last.
_IGNORED_OPTIONS = {*_REPLY_FORMAT, "legacy_responses"}
#: Prefixes of the errors from a Redis that is up but temporarily refuses work.
_TRANSIENT_ERRORS = ("BUSY ", "MASTERDOWN", "MISCONF", "NOREPLICAS", "OOM", "READONLY", "TRYAGAIN")


class RedisDownError(OncebittenError):
    """It may be back soon."""


class GroupGoneError(OncebittenError):
    """The stream, or its consumer group, does not exist."""


def has_redis() -> bool:
    return bool(os.environ.get("ONCEBITTEN_REDIS_URL"))


def open_redis() -> Redis:
    """Return a client that decodes replies, connects at its first command and never retries."""
    if not has_redis():
        raise InputError(
            "ONCEBITTEN_REDIS_URL is not set.\nSet it as in redis://:PASSWORD@127.0.0.1:6381/0."
        )
    try:
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry
    except ImportError:
        raise InputError(f"the Redis client is not installed.\n{how_to_add('fleet')}") from None
    try:
        client = Redis.from_url(
            _without_reply_format(os.environ["ONCEBITTEN_REDIS_URL"]),
            **_REPLY_FORMAT,
            socket_connect_timeout=_CONNECT_S,
            socket_timeout=_REPLY_S,
            retry=Retry(NoBackoff(), 0),
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # only here is an unknown option noticed
        return client
    except (TypeError, ValueError):
        raise InputError(
            "ONCEBITTEN_REDIS_URL is no Redis address.\n"
            "Write it as redis://:PASSWORD@HOST:PORT/0, with %-escapes in the password."
        ) from None


def _without_reply_format(url: str) -> str:
    """Drop the URL's reply-format options, which may be there for other programs."""
    place, _, query = url.partition("?")
    options = ((unquote_plus(one.partition("=")[0]), one) for one in query.split("&"))
    return f"{place}?{'&'.join(one for name, one in options if name not in _IGNORED_OPTIONS)}"


@contextmanager
def faults_in_words() -> Iterator[None]:
    """Translate Redis errors into ours.

    Never quote the host: a mistyped URL may have its password there.
    """
    import redis

    try:
        yield
    except redis.AuthenticationError:
        raise OncebittenError("Redis refused the password.\nCheck ONCEBITTEN_REDIS_URL.") from None
    except (redis.ConnectionError, redis.TimeoutError):
        raise RedisDownError(
            "can't reach Redis.\nCheck ONCEBITTEN_REDIS_URL, and that Redis is running."
        ) from None
    except redis.RedisError as error:
        answer = str(error).partition(" script: ")[0].rstrip(".")
        said = f"Redis said: {answer}."
        passing = redis.ReadOnlyError, redis.OutOfMemoryError, redis.exceptions.MasterDownError
        if isinstance(error, passing) or answer.startswith(_TRANSIENT_ERRORS):
            raise RedisDownError(f"{said}\nLook at its log, then try again.") from None
        if answer.startswith(("NOGROUP", "UNBLOCKED")):
            raise GroupGoneError(f"{said}\nTry again.") from None
        if "WRONGTYPE" in answer:
            raise OncebittenError(
                f"{said}\nAnother program uses one of the keys that [fleet] in the config names."
            ) from None
        raise OncebittenError(f"{said}\nCheck that it is Redis 7 or later.") from None
