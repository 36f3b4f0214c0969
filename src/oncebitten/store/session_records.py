"""Per-session files, in which a hook leaves state for later hooks and the learner. Light."""

from __future__ import annotations

import marshal
import os

from oncebitten.core import json_text
from oncebitten.core.digest import digest
from oncebitten.core.files import make_folder, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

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
    """The records, the turns that wait, and the files of `hook.marks` and `store.places`."""
    for name in ("sessions", "waiting", "tries", "stops", "places"):
        folder = os.path.join(home, name)
        for entry in os.scandir(folder) if os.path.isdir(folder) else ():
            try:
                if entry.stat().st_mtime < now - _KEPT_S:
                    os.unlink(entry.path)
            except FileNotFoundError:
                continue  # a hook has just removed it


class Due:
    """A session whose transcript has grown since it was last learned from."""

    def __init__(
        self,
        client: str,
        session_id: str,
        root: str,
        agent: str,
        transcripts: tuple[str, ...],
        is_last: bool = False,
    ) -> None:
        self.client = client
        self.session_id = session_id
        self.root = root
        self.agent = agent
        self.transcripts = transcripts
        #: The session has ended, and not just a turn.
        self.is_last = is_last


def mark_due(home: str, due: Due) -> None:
    name = digest(due.session_id + "".join(due.transcripts))[:32]
    write_whole(os.path.join(home, "due", name), marshal.dumps(vars(due)))


def due_files(home: str, folder_name: str = "due") -> list[str]:
    folder = os.path.join(home, folder_name)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if not name.startswith(".")]


def take_due(home: str) -> Iterator[Due]:
    """Those that are due or have waited. Each is removed as it is given, so a kill loses no other.

    One that is made meanwhile stays for the next round.
    """
    for path in due_files(home):
        yield from _take(_put_off(home, path))
    for path in due_files(home, "waiting"):
        yield from _take(path)


def put_off_if(home: str, can_wait: Callable[[list[Due]], bool]) -> bool:
    """Move the marks that are due among those that wait, if all of them can."""
    seen = {path: os.stat(path) for path in due_files(home)}
    if not can_wait([due for due in map(_due_in, seen) if due]):
        return False
    for path, before in seen.items():
        moved = _put_off(home, path)
        after = os.stat(moved)
        if (after.st_ino, after.st_mtime_ns) != (before.st_ino, before.st_mtime_ns):
            os.replace(moved, path)  # another turn has ended meanwhile
    return True


def _put_off(home: str, path: str) -> str:
    moved = os.path.join(home, "waiting", os.path.basename(path))
    make_folder(os.path.dirname(moved))
    os.replace(path, moved)
    return moved


def _take(path: str) -> list[Due]:
    due = _due_in(path)
    os.unlink(path)
    return [due] if due else []


def _due_in(path: str) -> Due | None:
    try:
        return Due(**marshal.loads(_read(path)))
    except (EOFError, TypeError, ValueError):
        return None  # the transcript is still there for `learn`
