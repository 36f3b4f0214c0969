"""The files that a host keeps about its fleet. Light."""

from __future__ import annotations

import os

from oncebitten.core.files import write_whole

SNAPSHOT = "fleet-snapshot"
#: A random id. It is a file, since the hook needs it and opens no database.
HOST = "fleet-host"
#: How the last exchange went.
STATUS = "fleet.json"
LOCK = "fleet.lock"


def host_id(home: str) -> str:
    """This host's id in its fleet. Empty until `make_host_id` has run."""
    try:
        with open(os.path.join(home, HOST), "rb") as file:
            found = file.read(64).strip().decode("ascii", "replace")
    except OSError:
        return ""
    return found if len(found) == 16 and not found.strip("0123456789abcdef") else ""


def make_host_id(home: str) -> str:
    """Return the host's id, making one if there is none. The caller holds `LOCK`."""
    if not host_id(home):
        write_whole(os.path.join(home, HOST), os.urandom(8).hex().encode())
    return host_id(home)
