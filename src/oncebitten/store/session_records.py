"""The small files in which hooks leave word for later hooks, and for the learner. Light."""

from __future__ import annotations

import marshal
import os

from oncebitten.store.files import make_folder, write_whole
from oncebitten.text.digest import digest

_KEPT_S = 30 * 86400


def is_first_hint(home: str, session_id: str, fingerprint: str, now: float) -> bool:
    """Note that a session is to be told of an error, and say whether it has not been already.

    Parallel hooks each append a line and then read; the one whose line came first speaks.
    """
    folder = os.path.join(home, "sessions")
    make_folder(folder)
    start = f"hint {fingerprint} ".encode()
    line = start + f"{now:.3f} {os.urandom(4).hex()}\n".encode()
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT
    with open(
        os.open(os.path.join(folder, digest(session_id)[:32]), flags, 0o600), "r+b", 0
    ) as file:
        if start in file.read():
            return False
        file.write(line)
        file.seek(0)
        record = file.read()
    return record.startswith(line, record.find(start))


def drop_old(home: str, now: float) -> None:
    folder = os.path.join(home, "sessions")
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if entry.stat().st_mtime < now - _KEPT_S:
            os.unlink(entry.path)


class Due:
    """A session whose transcript has grown since it was last learned from."""

    def __init__(
        self, client: str, session_id: str, root: str, agent: str, transcripts: tuple[str, ...]
    ) -> None:
        self.client = client
        self.session_id = session_id
        self.root = root
        self.agent = agent
        self.transcripts = transcripts


def mark_due(home: str, due: Due) -> None:
    name = digest(due.session_id + "".join(due.transcripts))[:32]
    write_whole(os.path.join(home, "due", name), marshal.dumps(vars(due)))


def due_files(home: str) -> list[str]:
    folder = os.path.join(home, "due")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if not name.startswith(".")]


def take_due(home: str) -> list[Due]:
    """Remove the marks and return them. One that is made meanwhile stays for the next round."""
    found = []
    for path in due_files(home):
        with open(path, "rb") as file:
            os.unlink(path)
            try:
                found.append(Due(**marshal.load(file)))
            except (EOFError, TypeError, ValueError):
                continue  # the transcript is still there for `learn`
    return found
