"""Files, one for each session, that say a call which worked needs a closer look. Light.

They are looked for after every such call, so without `os` or a hash: either takes longer to import
than all the rest takes to run.
"""

from __future__ import annotations

import posix

#: The folders. A session has failed since its last change; the guard has stopped it.
TRIES, STOPS = "tries", "stops"
_MAX_NAME_CHARS = 200


def path_of(folder: str, session_id: str) -> str:
    given = posix.environ.get(b"ONCEBITTEN_HOME", b"")
    if given.startswith(b"/") and given.isascii():
        home = given.decode()
    else:
        from oncebitten.core.files import home_folder

        home = home_folder()
    return f"{home}/{folder}/{session_id.encode(errors='replace').hex()[-_MAX_NAME_CHARS:]}"


def exists(folder: str, session_id: str) -> bool:
    return bool(session_id) and posix.access(path_of(folder, session_id), posix.F_OK)


def add(folder: str, session_id: str, line: str = "") -> str:
    """Make the file or add to it, and return what it held."""
    from oncebitten.core.files import make_folder

    path = path_of(folder, session_id)
    make_folder(path.rpartition("/")[0])
    flags = posix.O_RDWR | posix.O_APPEND | posix.O_CREAT
    with open(posix.open(path, flags, 0o600), "r+b", 0) as file:
        earlier = file.read()
        file.write(f"\n{line}".encode())
    return earlier.decode(errors="replace")


def remove(folder: str, session_id: str) -> None:
    try:
        posix.unlink(path_of(folder, session_id))
    except OSError:
        return  # another hook was first, or nothing can be written here
