"""Per-session files, in which a hook leaves state for later hooks and the learner. Light."""

from __future__ import annotations

import marshal
import os

from oncebitten.core import json_text
from oncebitten.core.digest import digest
from oncebitten.core.files import make_folder, write_whole

_KEPT_S = 30 * 86400


def record_folder(home: str) -> str:
    return os.path.join(home, "sessions")


def add_once(home: str, session_id: str, name: str, fields: dict[str, str]) -> bool:
    """Add a line to a session's record, and say whether it is the first with this name.

    Parallel hooks each append a line and then read; the one whose line came first wins.
    """
    make_folder(record_folder(home))
    start = f"\n{name}\t".encode()
    line = start + json_text.dumps(fields | {"nonce": os.urandom(4).hex()}).encode()
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT
    with open(os.open(_record_path(home, session_id), flags, 0o600), "r+b", 0) as file:
        if start in file.read():
            return False
        file.write(line)
        file.seek(0)
        record = file.read()
    return record.startswith(line, record.find(start))


def lines_of(home: str, session_id: str) -> dict[str, dict[str, str]]:
    return lines_in(_record_path(home, session_id))


def lines_in(path: str) -> dict[str, dict[str, str]]:
    """The fields of the first line of each name, in order. Damaged lines are skipped."""
    found: dict[str, dict[str, str]] = {}
    for line in _read(path).decode(errors="replace").split("\n"):
        name, _, text = line.partition("\t")
        try:
            fields = json_text.loads(text)
        except ValueError:
            continue
        if isinstance(fields, dict) and all(isinstance(one, str) for one in fields.values()):
            found.setdefault(name, fields)
    return found


def compactions(home: str, session_id: str) -> tuple[int, bool]:
    """How often a session has lost its context, and whether it was briefed since the last time."""
    record = _read(_record_path(home, session_id))
    count = 0
    while f"\ncompacted {count + 1}\t".encode() in record:
        count += 1
    return count, f"\nbriefed {count}\t".encode() in record


def is_briefing_due(home: str, session_id: str) -> bool:
    return not compactions(home, session_id)[1]


def _record_path(home: str, session_id: str) -> str:
    return os.path.join(record_folder(home), digest(session_id)[:32])


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def drop_old(home: str, now: float) -> None:
    """The records, and the files of `hook.marks`."""
    for folder in (record_folder(home), os.path.join(home, "tries"), os.path.join(home, "stops")):
        for entry in os.scandir(folder) if os.path.isdir(folder) else ():
            try:
                if entry.stat().st_mtime < now - _KEPT_S:
                    os.unlink(entry.path)
            except FileNotFoundError:
                continue  # a hook has just removed it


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
