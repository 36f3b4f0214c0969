"""What a client itself shows: its version, and whether its latest sessions reached the hook.

Our own trial proves only that the installed command works, and not that the client runs it.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from oncebitten import config
from oncebitten.browse.phrases import count
from oncebitten.clients import transcripts
from oncebitten.clients.settings.protocol import ClientSettings, Places
from oncebitten.config.places import is_inside
from oncebitten.core.errors import OncebittenError
from oncebitten.core.pattern import DAY_S
from oncebitten.core.project import identify
from oncebitten.core.session import Session
from oncebitten.install.finding import Finding
from oncebitten.install.targets import history_of
from oncebitten.store.session_records import lines_of

_VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}\.\d{1,4}(?:\.\d{1,6})?)")
_VERSION_TIMEOUT_S = 20
#: A session's record is kept for longer than this.
_RECENT_S = 14 * DAY_S
_FILES_READ = 12
_READING_S = 3


def check_version(client: ClientSettings) -> Finding:
    name, tested = client.NAME, client.TESTED_VERSIONS
    # A relative entry would run a program that came with the repository.
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    path = shutil.which(client.PROGRAM, path=folders)
    version = _version_of(path) if path else ""
    said = (
        f"Version {version}."
        if version
        else f"Its version is not known, as `{client.PROGRAM}` is not on the PATH."
    )
    if path and not version:
        message = f"`{client.PROGRAM} --version` failed, or gave no version."
        return Finding(name, "warning", message, "Check that the client starts.")
    if not tested:
        message = f"{said} oncebitten follows its docs, and has never been run with it."
        return Finding(name, "warning", message, "After a failed command, try `oncebitten list`.")
    said += f" oncebitten was tested with {' and '.join(tested)}."
    if version and _major(version) not in map(_major, tested):
        advice = "Upgrade oncebitten, and after a failed command check `oncebitten list`."
        return Finding(
            name, "warning", f"{said} Another major version may ignore the hook.", advice
        )
    return Finding(name, "ok", said)


def _version_of(path: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            timeout=_VERSION_TIMEOUT_S,
            check=True,
        )
        if found := _VERSION.search((done.stdout + done.stderr).decode(errors="replace")):
            return found[1]
    return ""


def _major(version: str) -> str:
    return version.partition(".")[0]


def check_sessions(
    client: ClientSettings, places: Places, since: float, project: Path | None, home: str
) -> Finding | None:
    """Those `since` the hook was installed, user-wide or in `project`. None if it keeps none."""
    name = client.NAME
    if not client.history_folders(places.user_home, places.environ):
        return None
    found = [
        one
        for one in _sessions(history_of(name, places), since)
        if (project is None or is_inside(os.path.realpath(one.cwd), os.path.realpath(project)))
        and _is_captured_in(one.cwd, home)
    ]
    if not found:
        return Finding(name, "ok", "No session has yet shown that the client runs the hook.")
    found.sort(key=lambda one: -(one.ended_at or 0))
    seen = [bool(lines_of(home, one.id)) for one in found]
    if seen[0]:
        return Finding(name, "ok", "The hook saw its latest session.")
    unseen = [*seen, True].index(True)
    return Finding(
        name,
        "warning",
        f"The hook never saw its latest {count(unseen, 'session') if unseen > 1 else 'session'}.",
        "The client may not load it, or was started without hooks, or with another "
        "ONCEBITTEN_HOME. Restart it, send a prompt, and run `oncebitten doctor` again. "
        "`oncebitten learn` reads what was missed.",
    )


def _sessions(folders: Sequence[Path], since: float) -> Iterator[Session]:
    """A person's recent ones that have gone on since then, as far as a quick look finds them."""
    times = {file: _changed_at(file) for file in transcripts.find(folders)}
    recent = sorted((file for file in times if times[file] > since), key=times.__getitem__)
    deadline = time.monotonic() + _READING_S
    for file in reversed(recent[-_FILES_READ:]):
        found = []
        for item in transcripts.read(file):
            if time.monotonic() > deadline:
                return  # a part of a database would lack its latest sessions
            if isinstance(item, Session) and item.task and not item.parent_id:
                found.append(item)
        # A file's time is that of its session, unless it holds many.
        earliest = max(time.time() - _RECENT_S, since if len(found) > 1 else 0)
        yield from (one for one in found if (one.ended_at or 0) > earliest)


def _changed_at(file: Path) -> float:
    """A database's recent writes are in its log."""
    times = [0.0]
    for path in (file, f"{file}-wal"):
        with suppress(OSError):
            times.append(os.path.getmtime(path))
    return max(times)


def _is_captured_in(folder: str, home: str) -> bool:
    try:
        return config.load(identify(folder).root, home).enabled
    except OncebittenError:
        return False
