"""A fleet's server, as a host reaches it. No message holds the token, or a URL's password."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from oncebitten import __version__
from oncebitten.core.addresses import is_loopback
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.text import clean, shorten

_CONNECT_S = 5.0
_SILENCE_S = 30.0
#: The limit for a whole reply, even one that keeps trickling in.
_DEADLINE_S = 90.0
_MAX_JSON_BYTES = 16 << 20
_MAX_DETAIL_CHARS = 300
CHECK_URL = "Check that ONCEBITTEN_SERVER_URL names an oncebitten server."
_NEXT_STEPS = {
    401: "Check ONCEBITTEN_TOKEN.",
    403: "Set ONCEBITTEN_TOKEN to a token that may do this.",
    404: CHECK_URL,
}


class UnreachableError(OncebittenError):
    """The server gave no whole answer."""


class RefusedError(OncebittenError):
    """The server answered, with an error."""

    def __init__(self, message: str, status: int, detail: str) -> None:
        super().__init__(message)
        self.status = status
        #: The server's message, on one line.
        self.detail = detail


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    etag: str
    #: Each read may raise OncebittenError.
    chunks: Iterator[bytes]


def is_configured() -> bool:
    return bool(os.environ.get("ONCEBITTEN_SERVER_URL", "").strip())


@dataclass(frozen=True, slots=True)
class Remote:
    #: Safe to print.
    url: str
    token: str = field(repr=False)
    silence_s: float = _SILENCE_S

    @classmethod
    def from_environment(cls) -> Remote | None:
        """None without ONCEBITTEN_SERVER_URL. Raises InputError if it or the token is invalid."""
        if not is_configured():
            return None
        url = _plain_url(os.environ["ONCEBITTEN_SERVER_URL"].strip())
        token = os.environ.get("ONCEBITTEN_TOKEN", "").strip()
        if not re.fullmatch("[ -~]+", token):
            fault = "has a character that no token has" if token else "is not set"
            raise InputError(
                f"ONCEBITTEN_SERVER_URL is set, but ONCEBITTEN_TOKEN {fault}.\n"
                "Set it to a token that the server's admin made with `oncebitten token create`."
            )
        return cls(url, token)

    @property
    def is_loopback(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def warning(self) -> str | None:
        if self.url.startswith("https:") or self.is_loopback:
            return None
        return (
            f"{self.url} is plain HTTP, so the token and all that is sent can be read on the way."
        )

    def get_json(self, path: str, **query: str | float) -> Any:
        with self.request("GET", path, params=query) as reply:
            return self._json(reply)

    def post_json(self, path: str, body: bytes) -> Any:
        with self.request(
            "POST", path, {"Content-Type": "application/json"}, content=body
        ) as reply:
            return self._json(reply)

    def delete_json(self, path: str) -> Any:
        with self.request("DELETE", path) as reply:
            return self._json(reply)

    @contextmanager
    def request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Iterator[Reply]:
        """Raises RefusedError for any status but 200 and 304. No redirect is followed."""
        import httpx2

        deadline = time.monotonic() + _DEADLINE_S
        headers = {**(headers or {}), "Authorization": f"Bearer {self.token}"}
        headers["User-Agent"] = f"oncebitten/{__version__}"
        try:
            client = httpx2.Client(
                timeout=httpx2.Timeout(self.silence_s, connect=_CONNECT_S),
                # Loopback needs no proxy, and loading certificates is slow.
                trust_env=not self.is_loopback or self.url.startswith("https:"),
                verify=not (self.is_loopback and self.url.startswith("http:")),
            )
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            raise OncebittenError(
                f"can't set up a connection to {self.url} ({type(error).__name__}).\n"
                "Check SSL_CERT_FILE, HTTP_PROXY, HTTPS_PROXY and ALL_PROXY."
            ) from None
        try:
            with client, client.stream(method, self.url + path, headers=headers, **options) as got:
                chunks = self._in_time(got.iter_bytes(), deadline)
                reply = Reply(got.status_code, got.headers.get("ETag", ""), chunks)
                if reply.status not in (200, 304):
                    raise self._refusal(reply)
                yield reply
        except httpx2.TimeoutException:
            raise self._unreachable("it did not answer in time") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            reason = re.sub(r"^\[Errno -?\d+\] ", "", str(error)) or type(error).__name__
            raise self._unreachable(self._safe(reason)) from None

    def _in_time(self, chunks: Iterator[bytes], deadline: float) -> Iterator[bytes]:
        for chunk in chunks:
            if time.monotonic() > deadline:
                raise self._unreachable("it did not answer in time")
            yield chunk

    def _json(self, reply: Reply) -> Any:
        content = bytearray()
        for chunk in reply.chunks:
            content += chunk
            if len(content) > _MAX_JSON_BYTES:
                break
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise OncebittenError(f"the answer of {self.url} is not JSON.\n{CHECK_URL}") from None

    def _refusal(self, reply: Reply) -> RefusedError:
        try:
            said = self._json(reply)["detail"]
            detail = self._safe(said if isinstance(said, str) else json.dumps(said))
        except (OncebittenError, LookupError, TypeError):
            detail = ""
        next_step = _NEXT_STEPS.get(reply.status, "Try again later.")
        if 300 <= reply.status < 400:
            detail = "a redirect, which the token is not sent after"
            next_step = "Set ONCEBITTEN_SERVER_URL to the address that it leads to."
        because = f": {detail}" if detail else ""
        message = f"{self.url} answered {reply.status}{because}.\n{next_step}"
        return RefusedError(message, reply.status, detail)

    def _unreachable(self, reason: str) -> UnreachableError:
        return UnreachableError(
            f"can't reach {self.url}: {reason}.\nCheck that the server runs at that address."
        )

    def _safe(self, text: str) -> str:
        return shorten(clean(text).replace(self.token, "[token]"), _MAX_DETAIL_CHARS).rstrip(".")


def _plain_url(given: str) -> str:
    """Validate the URL, and drop any user and password, which would override the token."""
    try:
        parts = urlsplit(given)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # An "@" further on ends a password that has a "/", "?" or "#" in it.
    if not is_valid or "@" in parts.path + parts.query + parts.fragment or not given.isprintable():
        raise InputError(
            "ONCEBITTEN_SERVER_URL is not a server's address.\n"
            "Write it as https://HOST[:PORT], or unset it."
        )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
