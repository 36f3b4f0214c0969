"""Where alerts are sent: a webhook, and an escalation stream."""

from __future__ import annotations

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from oncebitten.errors import OncebittenError
from oncebitten.fleet.checks.keyspace import agent_in
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.options import FleetOptions
from oncebitten.store.alerts import Alert

if TYPE_CHECKING:
    from redis import Redis

WEBHOOK, STREAM = "webhook", "stream"
_TIMEOUT_S = 5
_CHECK_URL = "Check ONCEBITTEN_WEBHOOK_URL or fleet.webhook_url."

#: Raises OncebittenError.
Send = Callable[[Alert], None]


def channels_of(redis: Redis | None, options: FleetOptions) -> dict[str, Send]:
    found: dict[str, Send] = {}
    if options.escalation_stream and redis is not None:
        found[STREAM] = partial(_add, redis, options)
    if options.webhook_url:
        found[WEBHOOK] = partial(_post, options.webhook_url)
    return found


def _fields(alert: Alert) -> dict[str, str]:
    return {
        "id": alert.id,
        "kind": alert.kind,
        "severity": alert.severity,
        "subject": alert.about,
        "message": alert.message,
        "raised_at": datetime.fromtimestamp(alert.raised_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def _line(alert: Alert) -> str:
    return f"oncebitten {alert.severity} ({alert.kind}): {alert.message}"


def _add(redis: Redis, options: FleetOptions, alert: Alert) -> None:
    """With a task, so that it may be an agent's own stream. That agent must run under a halt."""
    key, limits = options.escalation_stream, options.limits
    is_agents = bool(agent_in(key, options.agent_stream))
    entry = _fields(alert) | {
        "task_id": f"alert-{alert.id}",
        "task": _line(alert),
        "critical": str(int(alert.severity == "critical")),
    }
    most = limits.agent_stream_length if is_agents else limits.system_stream_length
    with faults_in_words():
        redis.xadd(key, {**entry}, maxlen=most, approximate=False)  # type: ignore[dict-item]


def _post(url: str, alert: Alert) -> None:
    """The address is a secret, and the library's errors and log quote it."""
    import httpx2

    logging.getLogger("httpx2").setLevel(logging.WARNING)
    # A chat would take <!channel> or @all in an agent's name for a call to everyone.
    text = escape(_line(alert), quote=False).replace("@", "@\u200b")
    body = {"text": text} | _fields(alert)
    try:
        with httpx2.stream("POST", url, json=body, timeout=_TIMEOUT_S) as response:
            status = response.status_code
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, OverflowError) as error:
        cause = type(error).__name__
        raise OncebittenError(f"can't reach the webhook ({cause}).\n{_CHECK_URL}") from None
    if not 200 <= status < 300:
        raise OncebittenError(f"the webhook answered {status}.\n{_CHECK_URL}")
