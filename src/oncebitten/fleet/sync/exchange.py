"""A host's exchange with its server: push what is new here, then pull what the fleet knows.

Failures are analysed, and the use of advice is judged, on the host. So a lesson goes stale for
working unaided only on the evidence of hosts that have its fix.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from oncebitten.core.durable_files import locked
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.fleet.sync import status as sync_status
from oncebitten.fleet.sync.pull import pull
from oncebitten.fleet.sync.push import Push
from oncebitten.fleet.sync.remote import RefusedError, Remote, UnreachableError
from oncebitten.fleet.sync.remote import is_configured as is_configured
from oncebitten.ingest.captures.index import take_in_captures
from oncebitten.store import fleet_files, outbox, projects
from oncebitten.store.database import Database
from oncebitten.store.snapshot import changes_of

_LOCK_WAIT_S = 15.0


@dataclass(slots=True)
class Exchanged:
    #: Empty if no server is set, or its address is invalid.
    server: str = ""
    #: How many sessions, and how many corrections and the like, the server took.
    sessions: int = 0
    verdicts: int = 0
    #: How many sessions, patterns and approvals it has yet to take.
    waiting: int = 0
    #: "new", "unchanged", or None if it could not be asked for.
    snapshot: str | None = None
    warnings: list[str] = field(default_factory=list)


def exchange(
    database: Database, now: float, *, resend: bool = False, also: Project | None = None
) -> Exchanged:
    """Push, then pull. Faults become warnings. Does nothing without ONCEBITTEN_SERVER_URL.

    The lessons of the store's projects are pulled, and `also` those of one that it may lack.
    """
    done, home = Exchanged(), home_folder()
    if not is_configured():
        return done
    with _errors_as_warnings(done.warnings), _sync_lock(home):
        status = sync_status.read(home)
        with _errors_as_warnings(done.warnings):
            remote = Remote.from_environment()
            assert remote
            if remote.url != status.url:
                status = sync_status.Status(remote.url)
            done.server = remote.url
            done.warnings += [remote.warning] if remote.warning else []
            if _push(database, remote, home, now, done, resend):
                own = _own_projects(database, also)
                done.snapshot = "new" if pull(remote, home, status, own) else "unchanged"
                status.pulled_at = now
        done.warnings[:] = status.faults = list(dict.fromkeys(done.warnings))
        sync_status.write(home, status)
    return done


def leave(database: Database) -> int | None:
    """Forget the fleet. Gives how much was never sent, or None if this was no host."""
    home = home_folder()
    paths = [os.path.join(home, name) for name in (fleet_files.SNAPSHOT, fleet_files.STATUS)]
    paths.append(changes_of(paths[0]))
    if not os.path.lexists(os.path.join(home, fleet_files.HOST)):
        return None
    with _sync_lock(home):
        unsent, was_host = 0, any(map(os.path.lexists, paths))
        if database.exists() and not database.is_shared:
            with database.write() as connection:
                unsent = outbox.backlog(connection).size
                outbox.leave(connection)
        for path in paths:
            with suppress(FileNotFoundError):
                os.unlink(path)
    return unsent if was_host else None


def _own_projects(database: Database, also: Project | None) -> list[Project]:
    if not database.exists():
        return []
    with database.read() as connection:
        found = list(projects.every_project(connection).values())
    return [*found, also] if found and also else found


def _push(
    database: Database, remote: Remote, home: str, now: float, done: Exchanged, resend: bool
) -> bool:
    """Send the outbox. Return False if the server is busy or unreachable: no pull should follow."""
    host = fleet_files.make_host_id(home)
    with _errors_as_warnings(done.warnings):
        take_in_captures(database, now)
    # A shared store is already the fleet's, so there is nothing to send.
    if database.is_shared or not database.exists():
        return True
    push, is_there = Push(database, remote, host, now), True
    try:
        push.queue(resend=resend)
        push.run()
    except OncebittenError as error:
        done.warnings.append(_one_line(error))
        is_busy = isinstance(error, RefusedError) and error.status in (429, 503)
        is_there = not (is_busy or isinstance(error, UnreachableError))
    done.sessions, done.verdicts = push.sessions, push.verdicts
    done.warnings += _remarks(push)
    with _errors_as_warnings(done.warnings), database.read() as connection:
        done.waiting = outbox.backlog(connection).size
    return is_there


def _remarks(push: Push) -> Iterator[str]:
    if push.is_resending:
        yield "the server has lost what this host had sent, so all of it was queued again."
    for reason, count in push.refusals.items():
        yield f"the server refused {count:,} of this host's items, which stay queued: {reason}."
    if push.dropped:
        yield (
            f"the server set aside {push.dropped:,} of this host's corrections, marks, merges and "
            "approvals, for want of an admin token or because another's stands. They hold here."
        )


@contextmanager
def _sync_lock(home: str) -> Iterator[None]:
    """Hold the sync lock. Two syncs at once could deliver a session's states out of order."""
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        with locked(os.path.join(home, fleet_files.LOCK), waits=False) as is_held:
            if is_held:
                yield
                return
        if time.monotonic() > deadline:
            raise OncebittenError("another process is still at work with the server.")
        time.sleep(0.05)


@contextmanager
def _errors_as_warnings(warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except OncebittenError as error:
        warnings.append(_one_line(error))
    except OSError as error:
        warnings.append(f"can't write to {home_folder()}: {error.strerror}.")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split("\n"))
