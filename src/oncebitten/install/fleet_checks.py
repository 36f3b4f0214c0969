"""Is this host in step with its fleet? Told from the last exchange, without the network."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, suppress

from oncebitten.errors import OncebittenError
from oncebitten.install.finding import Finding
from oncebitten.pipeline.looking.shapes import iso
from oncebitten.store import snapshot
from oncebitten.store.database import Database
from oncebitten.store.fleet import fleet_files, fleet_status, outbox
from oncebitten.store.fleet.remote import Remote

#: Between two runs of a one-minute cron, something is always waiting.
_OVERDUE_S = 600
_LEAVE = "`oncebitten sync --leave` leaves the fleet."


def check_fleet(home: str, now: float, *, can_read: bool) -> Iterator[Finding]:
    """Nothing, for one who is in no fleet. `can_read`: the database is known to answer."""
    status = fleet_status.read(home)
    try:
        remote = Remote.from_environment()
    except OncebittenError as error:
        yield Finding.of_error("fleet", error)
        return
    if not (remote or status.url):
        return
    if remote is None:
        message = (
            f"This host takes lessons from {status.url}, but ONCEBITTEN_SERVER_URL is not set."
        )
        yield Finding("fleet", "warning", message, f"Set it wherever agents run. {_LEAVE}")
    elif remote.url != status.url:
        message = f"Nothing has been exchanged with {remote.url} yet."
        yield Finding("fleet", "warning", message, "Run `oncebitten sync`.")
        return
    if status.faults:
        said = "\n".join(status.faults)
        yield Finding("fleet", "warning", f"The last exchange ended with warnings:\n{said}")
    yield _check_snapshot(home, status)
    if can_read:
        with suppress(OncebittenError), closing(Database()) as database:
            yield from _check_outbox(database, now, has_faults=bool(status.faults))


def _check_snapshot(home: str, status: fleet_status.Status) -> Finding:
    path = snapshot.path_in(home, fleet_files.SNAPSHOT)
    if not (status.pulled_at and os.path.lexists(path)):
        message = "The fleet's lessons have not been fetched."
        return Finding("fleet", "warning", message, "Run `oncebitten sync`.")
    try:
        with snapshot.Snapshot(home, fleet_files.SNAPSHOT) as known:
            known.verify()
    except (OncebittenError, OSError):
        return Finding("fleet", "fault", f"{path} is damaged.", "Run `oncebitten sync`.")
    message = f"The fleet's lessons are as {status.url} had them at {iso(status.pulled_at)}."
    return Finding("fleet", "ok", message)


def _check_outbox(database: Database, now: float, *, has_faults: bool) -> Iterator[Finding]:
    if database.is_shared:
        message = "This host writes to PostgreSQL itself, so it sends nothing to the server."
        yield Finding("fleet", "ok", message, "That database must be the server's own.")
    elif database.exists():
        with database.read() as connection:
            backlog = outbox.backlog(connection)
        if backlog.since is None:
            yield Finding("fleet", "ok", "Nothing is waiting to be sent.")
            return
        is_stuck = has_faults or backlog.refusals or now - backlog.since > _OVERDUE_S
        lines = [
            f"Waiting to be sent since {iso(backlog.since)}: sessions, {backlog.sessions:,}; "
            f"corrections and marks, {backlog.others:,}.",
            *(f"Refused, {number:,}: {reason}." for reason, number in backlog.refusals.items()),
        ]
        advice = "They are kept until the server takes them. `oncebitten sync` tries again."
        if backlog.refusals:
            advice = "They are tried again each hour, with another token, and by `sync --resend`."
        yield Finding("fleet", "warning" if is_stuck else "ok", "\n".join(lines), advice)
