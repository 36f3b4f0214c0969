"""Find and read the transcripts of every client."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncebitten.clients import compressed
from oncebitten.clients.checkpoints import CannotResumeError, Progress
from oncebitten.clients.records import (
    Damage,
    FailureTest,
    Format,
    Source,
    UnknownRecords,
    UnreadableError,
    detect,
)
from oncebitten.core.session import Session
from oncebitten.core.skipped import Skipped
from oncebitten.core.step import CLIENTS, LONG_COMMAND, MAX_COMMAND_CHARS, Step

if TYPE_CHECKING:
    from oncebitten.clients.registry import Client

_SIDE_ENDINGS = (".meta.json", ".md", ".log", ".lock", ".tmp", "-wal", "-shm", "-journal")


def read(
    path: Path,
    only_session: str = "",
    *,
    with_contents: bool = False,
    has_failed: FailureTest | None = None,
    progress: Progress | None = None,
    client: str = "",
) -> Iterator[Step | Session | Skipped]:
    """Each session's steps in call order, then its `Session`; last, what had to be skipped.

    Bad input never raises. If the file fails midway, the steps before the `Skipped` have no
    `Session` to close them. Of a database, `only_session` picks one session and its sub-agents.
    What a read or a search found is left out, unless `with_contents` asks for it.
    `has_failed` judges a scripted command that ended but whose exit code the script did not print.
    Without it, the status of such a command stays unknown.
    With `progress` it starts at that checkpoint, or raises `CannotResumeError`. With `client`, only
    that one's own transcripts are known, and no other client's code is loaded.
    """
    calls, left_out = 0, Damage("call")
    try:
        source = Source(path, has_failed)
        if source.is_database:
            client, items = _read_database(source, only_session, client)
        else:
            formats = {module_of(client, "transcript"): client} if client else _formats()
            found = detect(source, list(formats))
            source.progress = progress if source.has_plain_lines else None
            client, items = formats[found], found.read(source)
        if progress and progress.start.offset and not source.progress:
            raise CannotResumeError
        for item in items:
            if isinstance(item, Step):
                calls += 1
                if len(item.command) > MAX_COMMAND_CHARS:
                    left_out.note(f"with {LONG_COMMAND}", calls)
                    continue
                if item.was_stopped and item.kind not in ("read", "search"):
                    item.status, item.exit_code = "cancelled", None
                if item.status == "ok" and item.kind in ("read", "search") and not with_contents:
                    item.output = ""
            elif not item.id:
                name = str(path.absolute()).removesuffix(compressed.ENDING)
                item.id = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
            yield item
    except UnreadableError as error:
        yield Skipped(str(path), str(error))
    except MemoryError:
        yield Skipped(str(path), "too large for the memory that is free")
    except OSError as error:
        yield Skipped(str(path), f"can't be read: {(error.strerror or 'unknown cause').lower()}")
    else:
        for damage in (source.damage, left_out):
            yield from (Skipped(str(path), reason) for reason in damage.reasons())
        for kind, count in source.damage.unknown_kinds.items():
            reason = f"{count} {'record' if count == 1 else 'records'} of the unknown kind {kind}"
            yield UnknownRecords(str(path), reason, client, kind, count)


def _clients() -> dict[str, Client]:
    """Loading them all takes longer than a turn in which nothing is new."""
    from oncebitten.clients import registry

    return registry.CLIENTS


def module_of(client: str, part: str) -> Any:
    """One of those that `registry.Client` lists, loaded alone. None if the client has none."""
    path = f"oncebitten.clients.{client.replace('-', '_')}.{part}"
    return import_module(path) if client in CLIENTS and find_spec(path) else None


@cache
def _formats() -> dict[Format, str]:
    """Each format, with the name of its client."""
    return {
        one: name
        for name, client in _clients().items()
        for one in (client.transcript, client.stream)
        if one
    }


def _read_database(
    source: Source, only_session: str, only_client: str
) -> tuple[str, Iterator[Step | Session]]:
    """With the first reader that does not refuse it."""
    names = [only_client] if only_client else [n for n, one in _clients().items() if one.database]
    for client in names:
        items = module_of(client, "database").read(source, only_session)
        try:
            return client, chain(list(islice(items, 1)), items)
        except UnreadableError as error:
            refusal = error
    raise refusal


def first_call_at(path: Path) -> float | None:
    """The time of the first tool call, reading no further than its result."""
    return next((item.at for item in read(path) if isinstance(item, Step)), None)


def stamp(path: Path) -> str:
    """Text that changes whenever the content may have."""
    parts = []
    # SQLite keeps recent writes in a log beside the database, which itself stays as it was.
    for file in (path, f"{os.path.realpath(path)}-wal"):
        try:
            status = os.stat(file)
        except OSError:
            continue
        parts.append(f"{status.st_size}:{status.st_mtime_ns}")
    return "+".join(parts)


# Find the files that may be transcripts.


def find(paths: Sequence[Path], *, client: str = "") -> Iterator[Path]:
    """The files among `paths` and under them, sorted, and each only once.

    With `client`, no other client's code is loaded, and so more may be found.
    """
    seen: set[str] = set()
    found = [path for path in sorted(paths) if not os.path.isdir(path) and _is_new(path, seen)]
    folders = sorted((path for path in paths if os.path.isdir(path)), reverse=True)
    while folders:
        folder = folders.pop()
        if not _is_new(folder, seen):
            continue
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            found.append(folder)  # so that reading it reports why
            continue
        names = _worth_a_look(folder, names, client)
        entries = [folder / name for name in names if not name.endswith(_SIDE_ENDINGS)]
        found += [path for path in entries if os.path.isfile(path) and _is_new(path, seen)]
        folders += filter(os.path.isdir, reversed(entries))
    # While both exist, the compressed one may be half written, or older.
    twins = {f"{path}{compressed.ENDING}" for path in found}
    return iter(sorted(path for path in found if str(path) not in twins))


def _worth_a_look(folder: Path, names: list[str], only_client: str) -> list[str]:
    if only_client:
        layout = module_of(only_client, "layout")
        return layout.worth_a_look(folder, names) if layout else names
    for client in _clients().values():
        names = client.layout.worth_a_look(folder, names) if client.layout else names
    return [name for name in names if name not in _side_names()]


@cache
def _side_names() -> set[str]:
    """What lies among transcripts and is none."""
    theirs = (client.settings.SIDE_FILES for client in _clients().values())
    return {".git", "node_modules", ".DS_Store"}.union(*theirs)


def _is_new(path: Path, seen: set[str]) -> bool:
    count = len(seen)
    seen.add(os.path.realpath(path))
    return len(seen) > count
