"""Turn findings into learnings, and tell of each once."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncebitten.browse.json_shapes import iso
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.text import shorten
from oncebitten.fixes.reported import safe_name
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.enqueue import enqueue
from oncebitten.fleet.monitor import alert_rows
from oncebitten.fleet.monitor.alert_rows import CLAIM_S, Alert, Delivery
from oncebitten.fleet.monitor.finding import SPEND_UNREADABLE, Finding
from oncebitten.fleet.monitor.readings import agent_in, in_words
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.sync import remote
from oncebitten.fleet.task import Task
from oncebitten.lessons.synthesis import refresh
from oncebitten.store.database import Database

if TYPE_CHECKING:
    from redis import Redis

WEBHOOK, STREAM = "webhook", "stream"
_TIMEOUT_S = 5
_CHECK_URL = "Check ONCEBITTEN_WEBHOOK_URL or fleet.webhook_url."
#: Raises OncebittenError.
Send = Callable[[Alert], None]

_MAX_TEXT_CHARS = 4500
#: Sending limits per channel and run, well within CLAIM_S. One failure may be due to one alert.
_SENDING_S = 60
_MAX_FAILURES = 3
_NAMES = {WEBHOOK: "the webhook", STREAM: "the escalation stream"}

#: A marker's lifetime after its finding was last seen, in case no host is left to clear it.
_KEPT_S = 3600


# Where alerts are sent: a webhook, and an escalation stream.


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
    """Queue the alert as a task: an agent's stream holds work, and must not be trimmed."""
    task = Task(_line(alert), f"alert-{alert.id}", critical=alert.severity == "critical")
    if refusal := enqueue(redis, options, agent, task, alert.raised_at).refusal:
        raise OncebittenError(f"{refusal.message}.")


def _post(url: str, alert: Alert) -> None:
    """Post to the webhook. Its address is a secret, so hide the library's errors and log."""
    import httpx2

    logging.getLogger("httpx2").setLevel(logging.WARNING)
    # Or a chat would treat <!channel> or @all in an agent's name as a mention of everyone.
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


def raise_alerts(
    database: Database,
    redis: Redis | None,
    options: FleetOptions,
    findings: Sequence[Finding],
    now: float,
    *,
    checked_kinds: Collection[str] = (),
    ruled_out: Collection[Finding] = (),
    project: Project | None = None,
    agent: str = "",
    learns: bool = True,
) -> list[str]:
    """Store and send the findings. Faults of the store or a channel are returned as warnings.

    An earlier finding has cleared if it is `ruled_out`, or is of the `checked_kinds` and is not in
    `findings`. `Survey` describes the last three arguments.
    """
    sender = _AlertSender(redis, options)
    found = {one.key: _words(one, options) for one in findings}
    keys, agent = [one.key for one in ruled_out], safe_name(agent, options.redactor)
    survey = alert_rows.Survey(found, checked_kinds, keys, project, agent, learns)
    try:
        changes = alert_rows.record(database, survey, list(sender.channels), now)
    except OncebittenError as error:
        for outage in (one for one in findings if one.kind == SPEND_UNREADABLE):
            sender.tell_of_outage(Alert(os.urandom(8).hex(), outage.key, *found[outage.key], now))
        cause = in_words(error, options.redactor)
        return [f"Findings wait to be stored and sent: {cause}", *sender.warnings]
    sender.end_outage()
    sender.markers.clear(one.key for one in changes.cleared)
    try:
        sender.deliver(database, changes.claimed)
        sender.markers.keep(found)
        if changes.learned:
            refresh(database, now)
    except OncebittenError as error:
        sender.warnings.append(in_words(error, options.redactor))
    if findings and options.escalation_stream and redis is None:
        sender.warnings.append("Nothing goes to the escalation stream: set ONCEBITTEN_REDIS_URL.")
    return sender.warnings


def _words(finding: Finding, options: FleetOptions) -> tuple[str, str, str, str]:
    subject, message = (
        shorten(options.redactor.text(text), _MAX_TEXT_CHARS)
        for text in (finding.subject, finding.message)
    )
    return finding.kind, finding.severity, subject, message


class _AlertSender:
    def __init__(self, redis: Redis | None, options: FleetOptions) -> None:
        self.channels: Mapping[str, Send] = channels_of(redis, options)
        self.markers = Markers(redis, options, list(self.channels))
        self.warnings: list[str] = []
        self._redactor = options.redactor

    def deliver(self, database: Database, claimed: Sequence[Delivery]) -> None:
        unsent = list(claimed)
        try:
            for channel in self.channels:
                theirs = [one for one in claimed if one.channel == channel]
                deadline, failures = time.monotonic() + _SENDING_S, 0
                for delivery in theirs:
                    if failures >= _MAX_FAILURES or time.monotonic() > deadline:
                        break
                    if self._send(delivery):
                        unsent.remove(delivery)
                        alert_rows.mark_sent(database, delivery)
                    else:
                        failures += 1
                if not failures and (
                    len(theirs) == alert_rows.MAX_DELIVERIES or {*theirs} & {*unsent}
                ):
                    self.warnings.append(f"Further alerts go to {_NAMES[channel]} next time.")
        finally:
            alert_rows.give_back(database, unsent)

    def tell_of_outage(self, alert: Alert) -> None:
        """Send an alert while the database is down. A local file records that it was sent."""
        for channel in self.channels:
            note = _outage_note(channel)
            try:
                note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with note.open("x") as file:
                    file.write(alert.key)
            except FileExistsError:
                continue
            except OSError:  # better twice than never
                pass
            if not self._send(Delivery(channel, alert)):
                with suppress(OSError):
                    note.unlink()
        self.markers.keep([alert.key])

    def end_outage(self) -> None:
        for note in map(_outage_note, self.channels):
            with suppress(OSError, ValueError):
                self.markers.clear([note.read_text()])
                note.unlink()

    def _send(self, delivery: Delivery) -> bool:
        channel, alert = delivery
        # A marker for a cleared alert would suppress it if it came back.
        is_standing = alert.cleared_at is None
        if is_standing and not self.markers.take(alert.key, channel):
            return True
        try:
            self.channels[channel](alert)
        except OncebittenError as error:
            if is_standing:
                self.markers.give_back(alert.key, channel)
            cause = in_words(error, self._redactor)
            warning = f"An alert for {_NAMES[channel]} waits until next time: {cause}"
            self.warnings += [warning] * (warning not in self.warnings)
            return False
        return True


def _outage_note(channel: str) -> Path:
    return Path(home_folder(), f"outage.{channel}")


# Markers in Redis that deduplicate alerts across hosts that share no database.


class Markers:
    """Where Redis is down or may only be read, each host sends for itself."""

    def __init__(self, redis: Redis | None, options: FleetOptions, channels: Sequence[str]) -> None:
        may_write = options.escalation_stream or remote.is_configured()
        self._redis = redis if may_write else None
        self._channels = channels

    def take(self, key: str, channel: str) -> bool:
        """Claim an alert. False if another host has sent it, or is sending it."""
        return self._run([("SET", _name(key, channel), 1, "NX", "EX", CLAIM_S)]) != [None]

    def give_back(self, key: str, channel: str) -> None:
        self._run([("DEL", _name(key, channel))])

    def keep(self, keys: Iterable[str]) -> None:
        self._run([("EXPIRE", name, _KEPT_S) for name in self._names(keys)])

    def clear(self, keys: Iterable[str]) -> None:
        self._run([("DEL", name) for name in self._names(keys)])

    def _names(self, keys: Iterable[str]) -> list[str]:
        return [_name(key, channel) for key in keys for channel in self._channels]

    def _run(self, commands: Sequence[tuple[str | int, ...]]) -> list[object]:
        if self._redis is None or not commands:
            return []
        with suppress(OncebittenError), faults_in_words():
            pipeline = self._redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
            return [reply or None for reply in pipeline.execute()]
        self._redis = None
        return []


def _name(key: str, channel: str) -> str:
    return f"oncebitten:alert:{key}:{channel}"
