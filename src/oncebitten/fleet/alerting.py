"""Turn findings into learnings, and tell of each once."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oncebitten.errors import OncebittenError
from oncebitten.fleet.channels import STREAM, WEBHOOK, Send, channels_of
from oncebitten.fleet.checks.names import in_words
from oncebitten.fleet.finding import SPEND_UNREADABLE, Finding
from oncebitten.fleet.markers import Markers
from oncebitten.fleet.options import FleetOptions
from oncebitten.learn.reported import safe_name
from oncebitten.model.project import Project
from oncebitten.pipeline.costs import alerts
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.store.database import Database
from oncebitten.store.home import home_folder
from oncebitten.store.rows.alerts import Alert, Delivery
from oncebitten.text.clean import shorten

if TYPE_CHECKING:
    from redis import Redis

_MAX_TEXT_CHARS = 4500
#: For each channel in one run, and well within a claim. One failure may be one alert's own.
_SENDING_S = 60
_MAX_FAILURES = 3
_NAMES = {WEBHOOK: "the webhook", STREAM: "the escalation stream"}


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
    """Gives warnings, and never raises for a fault of the store or a channel.

    An earlier finding has cleared if it is `ruled_out`, or is of the `checked_kinds` and is not
    among these. The last three are those of `Survey`.
    """
    courier = _Courier(redis, options)
    found = {one.key: _words(one, options) for one in findings}
    keys, agent = [one.key for one in ruled_out], safe_name(agent, options.redactor)
    survey = alerts.Survey(found, checked_kinds, keys, project, agent, learns)
    try:
        changes = alerts.record(database, survey, list(courier.channels), now)
    except OncebittenError as error:
        for outage in (one for one in findings if one.kind == SPEND_UNREADABLE):
            courier.tell_of_outage(Alert(os.urandom(8).hex(), outage.key, *found[outage.key], now))
        cause = in_words(error, options.redactor)
        return [f"Findings wait to be stored and sent: {cause}", *courier.warnings]
    courier.end_outage()
    courier.markers.clear(one.key for one in changes.cleared)
    try:
        courier.deliver(database, changes.claimed)
        courier.markers.keep(found)
        if changes.learned:
            synthesize(database, now)
    except OncebittenError as error:
        courier.warnings.append(in_words(error, options.redactor))
    if findings and options.escalation_stream and redis is None:
        courier.warnings.append("Nothing goes to the escalation stream: set ONCEBITTEN_REDIS_URL.")
    return courier.warnings


def _words(finding: Finding, options: FleetOptions) -> tuple[str, str, str, str]:
    subject, message = (
        shorten(options.redactor.text(text), _MAX_TEXT_CHARS)
        for text in (finding.subject, finding.message)
    )
    return finding.kind, finding.severity, subject, message


class _Courier:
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
                        alerts.mark_sent(database, delivery)
                    else:
                        failures += 1
                if not failures and (len(theirs) == alerts.MAX_DELIVERIES or {*theirs} & {*unsent}):
                    self.warnings.append(f"Further alerts go to {_NAMES[channel]} next time.")
        finally:
            alerts.give_back(database, unsent)

    def tell_of_outage(self, alert: Alert) -> None:
        """With the database down, a file of this host's says that it was sent."""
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
        # A marker for one that has cleared would hold back its return.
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
