"""Where alerts are sent: a webhook, and an escalation stream."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

from oncebitten.errors import OncebittenError
from oncebitten.fleet.checks.keyspace import agent_in
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.enqueuing import enqueue
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.task import Task
from oncebitten.pipeline.looking.shapes import iso
from oncebitten.store.rows.alerts import Alert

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
        if agent := agent_in(options.escalation_stream, options.agent_stream):
            found[STREAM] = partial(_assign, redis, options, agent)
        else:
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
        "raised_at": iso(alert.raised_at),
    }


def _line(alert: Alert) -> str:
    return f"oncebitten {alert.severity} ({alert.kind}): {alert.message}"


def _add(redis: Redis, options: FleetOptions, alert: Alert) -> None:
    entry: dict[Any, Any] = _fields(alert)
    most = options.limits.system_stream_length
    with faults_in_words():
        redis.xadd(options.escalation_stream, entry, maxlen=most, approximate=False)


def _assign(redis: Redis, options: FleetOptions, agent: str, alert: Alert) -> None:
    """An agent's own stream holds work, which must not be trimmed to make room."""
    task = Task(_line(alert), f"alert-{alert.id}", critical=alert.severity == "critical")
    if refusal := enqueue(redis, options, agent, task, alert.raised_at).refusal:
        raise OncebittenError(f"{refusal.message}.")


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
