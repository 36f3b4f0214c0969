"""What the guard has stopped, and what it would stop.

The database has no stops. The hook notes each in its session's record, which is kept on that
machine for 30 days.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, select

from oncebitten.core.digest import digest
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S
from oncebitten.core.project import Project
from oncebitten.hook.guard import times_seen_to_pass
from oncebitten.lessons.lookup import Sources
from oncebitten.lessons.rules import rules_in_force
from oncebitten.lessons.stops import Guard
from oncebitten.report.checkouts import LocalProject
from oncebitten.store.fast.projects import find, is_key
from oncebitten.store.schema import sessions
from oncebitten.store.session_records import lines_in, record_folder

STOP_DAYS = 30
_STOPPED = "stopped "
#: A record is named by so much of the digest of its session's id.
_NAME_CHARS = 32


class RecordedStop(NamedTuple):
    #: The rule's or the lesson's, as in `lessons.stops.Stop`.
    name: str
    #: None if it is not known in which of the store's projects the session ran.
    project_id: int | None


class Rule(NamedTuple):
    pattern: str
    say: str
    stops: int


@dataclass(slots=True)
class Stops:
    recorded: Counter[RecordedStop] = field(default_factory=Counter)
    #: For each project, the names of the lessons that would stop a command, with their errors.
    in_force: dict[int, list[tuple[str, list[str]]]] = field(default_factory=dict)
    #: Those that stopped most come first.
    rules: list[Rule] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.recorded.total()


def stops_in(
    connection: Connection, projects: Mapping[int, LocalProject], now: float, *, is_all: bool
) -> Stops:
    recorded = _recorded(connection, now)
    found = Stops(Counter(one for one in recorded if is_all or one.project_id in projects))
    rules: dict[str, dict[str, str]] = {}
    sources = Sources(home_folder(), Project.named(""))
    with suppress(OncebittenError), sources:  # with a damaged snapshot, nothing is stopped
        for project_id, local in projects.items():
            if local.settings and local.settings.enabled:
                own, fleet = sources.of(local.project)
                guard = Guard(own, fleet, local.settings, now, times_seen_to_pass)
                found.in_force[project_id] = list(guard.lessons_in_force())
                rules |= {one["id"]: one for one in rules_in_force(own, fleet, local.settings)}
    by_name = Counter(one.name for one in found.recorded.elements())
    listed = (Rule(one["pattern"], one["say"], by_name[name]) for name, one in rules.items())
    found.rules = sorted(listed, key=lambda one: -one.stops)
    return found


def _recorded(connection: Connection, now: float) -> Iterator[RecordedStop]:
    records = dict(_records_with_stops())
    if not records:
        return
    since = now - STOP_DAYS * DAY_S
    # A sub-agent's record may name no project, and a session that is under way is not yet stored.
    query = select(sessions.c.client_session_id, sessions.c.project_id)
    rows = connection.execute(query.where(sessions.c.ended_at > since - DAY_S))
    stored = {digest(session_id)[:_NAME_CHARS]: project_id for session_id, project_id in rows}
    for file_name, lines in records.items():
        project_id = stored.get(file_name) or _project_in(connection, lines.get("start", {}))
        for name, fields in lines.items():
            with suppress(KeyError, ValueError):
                if name.startswith(_STOPPED) and since < float(fields["at"]) <= now:
                    yield RecordedStop(name.removeprefix(_STOPPED), project_id)


def _records_with_stops() -> Iterator[tuple[str, dict[str, dict[str, str]]]]:
    folder, names = record_folder(home_folder()), []
    with suppress(OSError):
        names = os.listdir(folder)
    for name in names:
        path = os.path.join(folder, name)
        with suppress(OSError), open(path, "rb") as file:
            if f"\n{_STOPPED}".encode() in file.read():  # parsing the others is the slow part
                yield name, lines_in(path)


def _project_in(connection: Connection, start: Mapping[str, str]) -> int | None:
    key, name, root = (start.get(f"project{one}", "") for one in ("", "_name", "_root"))
    with suppress(OncebittenError):  # a name that several projects have
        return find(connection, Project(key, name, root)) if is_key(key) else None
    return None
