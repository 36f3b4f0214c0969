"""Fetch the fleet's snapshot. The one before stays until the new one is known to be whole."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress

from oncebitten.errors import OncebittenError
from oncebitten.store.files import write_whole
from oncebitten.store.fleet import fleet_files
from oncebitten.store.fleet.fleet_status import Status
from oncebitten.store.fleet.remote import Remote
from oncebitten.store.snapshot import Snapshot, path_in

_DRAFT = f".{fleet_files.SNAPSHOT}.new"
_MAX_BYTES = 1 << 30


def pull(remote: Remote, home: str, status: Status) -> bool:
    """Say whether there is a new one. For the holder of `fleet_files.LOCK`."""
    path, draft = path_in(home, fleet_files.SNAPSHOT), path_in(home, _DRAFT)
    is_held = status.etag and _checksum(path) == status.checksum
    headers = {"If-None-Match": status.etag} if is_held else {}
    try:
        with remote.request("GET", "/api/snapshot", headers) as reply:
            if reply.status == 304 and is_held:
                return False
            write_whole(draft, _bounded(reply.chunks, remote))
        _verify(home, remote)
        status.etag = reply.etag if reply.etag.isascii() else ""
        status.checksum = _checksum(draft)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    return True


def _verify(home: str, remote: Remote) -> None:
    try:
        with Snapshot(home, _DRAFT) as snapshot:
            snapshot.verify()
    except OncebittenError:
        raise OncebittenError(
            f"the snapshot from {remote.url} is damaged, or of another version of oncebitten.\n"
            "It was not taken. Check that the server and this host have the same version."
        ) from None


def _bounded(chunks: Iterator[bytes], remote: Remote) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > _MAX_BYTES:
            raise OncebittenError(f"the snapshot from {remote.url} is over {_MAX_BYTES >> 30} GB.")
        yield chunk


def _checksum(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
