"""Fetch what the fleet has learned of this host's projects, since the version that it holds.

What is held stays until the answer is known to be whole.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import write_whole
from oncebitten.core.project import Project
from oncebitten.fleet.sync.remote import Remote
from oncebitten.fleet.sync.status import Status
from oncebitten.lessons.lookup import fleet_id
from oncebitten.store import fleet_files, snapshot_writer
from oncebitten.store.snapshot import BASE_KEY, Snapshot, Table, path_in

_DRAFT = f".{fleet_files.SNAPSHOT}.new"
_MAX_BYTES = 1 << 30


def pull(remote: Remote, home: str, status: Status, projects: Collection[Project]) -> bool:
    """Return whether anything is new. The caller holds `fleet_files.LOCK`.

    A host with no project yet takes all, since its agents may start in any.
    """
    wanted = _wanted(home, status, projects)
    is_new = _fetch(remote, home, status, wanted)
    # The answer names the fleet's projects, so it may be the first to know one of these.
    if is_new and (now_wanted := _wanted(home, status, projects)) != wanted:
        _fetch(remote, home, status, now_wanted)
    return is_new


def _wanted(home: str, status: Status, projects: Collection[Project]) -> list[int] | None:
    """By the fleet's ids. One that was asked for before stays."""
    if not projects:
        return None
    found = set(status.projects or ())
    with suppress(OncebittenError), Snapshot(home, fleet_files.SNAPSHOT) as held:
        found.update(filter(None, (fleet_id(held.get, one, home) for one in projects)))
    return sorted(found)


def _fetch(remote: Remote, home: str, status: Status, wanted: list[int] | None) -> bool:
    held = snapshot_writer.held_version(home, fleet_files.SNAPSHOT)
    since = held if status.etag and wanted == status.projects else ""
    asked = {} if wanted is None else {"projects": ",".join(map(str, wanted))}
    asked |= {"since": since} if since else {}
    headers, draft = {"If-None-Match": status.etag} if since else {}, path_in(home, _DRAFT)
    try:
        with remote.request("GET", "/api/snapshot", headers, params=asked) as reply:
            if reply.status == 304 and since:
                return False
            write_whole(draft, _bounded(reply.chunks, remote))
        version, base = _verified(draft, since, remote)
        is_new, status.etag = True, ""
        if base:
            changes = snapshot_writer.entries_of_file(draft)
            # Any of them may be of something that a host has forgotten or redacted.
            snapshot_writer.amend(home, fleet_files.SNAPSHOT, changes.items(), version, erases=True)
            is_new = bool(changes)
        else:
            snapshot_writer.adopt(home, fleet_files.SNAPSHOT, draft)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    status.etag, status.projects = reply.etag if reply.etag.isascii() else "", wanted
    return is_new


def _verified(draft: str, since: str, remote: Remote) -> tuple[str, str | None]:
    """Its version and, if it holds only changes, the version that they are changes to."""
    with suppress(OncebittenError), Table(draft) as table:
        table.verify()
        if (base := table.bucket_of(BASE_KEY).get(BASE_KEY)) in (None, since):
            return table.version(), base
    raise OncebittenError(
        f"the snapshot from {remote.url} is damaged, or of another version of oncebitten.\n"
        "It was not taken. Check that the server and this host have the same version."
    )


def _bounded(chunks: Iterator[bytes], remote: Remote) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > _MAX_BYTES:
            raise OncebittenError(f"the snapshot from {remote.url} is over {_MAX_BYTES >> 30} GB.")
        yield chunk
