"""How a host's last exchange with its server went."""

from __future__ import annotations

from pathlib import Path

import msgspec

from oncebitten.core.files import write_whole
from oncebitten.store import fleet_files


class Status(msgspec.Struct):
    url: str = ""
    #: When the snapshot was last known to be the server's.
    pulled_at: float | None = None
    #: Of the snapshot as it was pulled.
    etag: str = ""
    #: The fleet's ids for the projects that were asked for. None for all.
    projects: list[int] | None = None
    faults: list[str] = []


def read(home: str) -> Status:
    try:
        return msgspec.json.decode(Path(home, fleet_files.STATUS).read_bytes(), type=Status)
    except (OSError, msgspec.DecodeError):
        return Status()


def write(home: str, status: Status) -> None:
    write_whole(str(Path(home, fleet_files.STATUS)), msgspec.json.encode(status))
