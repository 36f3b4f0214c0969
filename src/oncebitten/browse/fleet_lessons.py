"""What a host can tell of its fleet's lessons, which are in a snapshot and not in its store."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.lessons.lookup import fleet_id, lacks_fleets_lessons
from oncebitten.store import fleet_files
from oncebitten.store.snapshot import Snapshot

ON_THE_SERVER = "with the server's home and database URL"


class FleetLesson(NamedTuple):
    #: Its pattern's, on the server.
    id: str
    fingerprint: str
    #: As a mark names it.
    advice: str
    #: As a briefing or a stop words it.
    text: str


def what_is_served(project: Project | None) -> str:
    """What agents here get from the fleet, and how to see it. Empty if this is no host."""
    home = home_folder()
    with suppress(OncebittenError, OSError), Snapshot(home, fleet_files.SNAPSHOT) as held:
        if held.version():
            if project and lacks_fleets_lessons(home, project):
                return (
                    f"The fleet's lessons of {project.name} have not been fetched. "
                    "Run `oncebitten sync` in that project."
                )
            if project and not fleet_id(held.get, project, home):
                return (
                    f"At the last sync the fleet knew no such project as {project.name}, so its "
                    "agents get only the fleet's global lessons."
                )
            return (
                "Agents here also get the fleet's lessons. `oncebitten brief TASK` shows those "
                f"for a task; to list all, run `oncebitten patterns --all` {ON_THE_SERVER}."
            )
    if os.environ.get("ONCEBITTEN_SERVER_URL", "").strip():
        return "The fleet's lessons have not been fetched. Run `oncebitten sync`."
    return ""


def is_served(project: Project) -> bool:
    """Whether the fleet knows the project, and this host has fetched its lessons."""
    home = home_folder()
    with suppress(OncebittenError, OSError), Snapshot(home, fleet_files.SNAPSHOT) as held:
        return bool(fleet_id(held.get, project, home)) and not lacks_fleets_lessons(home, project)
    return False


def find_in_fleet(
    start: str, projects: list[Project], *, is_named: bool = False
) -> tuple[FleetLesson, Project | None] | None:
    """The one lesson whose id starts so, and the first of `projects` in which it is told.

    With `is_named`, it must be told in one of them.
    """
    home, found = home_folder(), dict[str, tuple[FleetLesson, Project | None]]()
    with suppress(OncebittenError, OSError), Snapshot(home, fleet_files.SNAPSHOT) as held:
        for place, card in _cards(held) if start else ():
            if not card.get("id", "").startswith(start):
                continue
            theirs = (
                one
                for one in projects
                if card.get("is_global") or str(fleet_id(held.get, one, home)) == place
            )
            advice = card.get("advice") or card["lesson"]["remedy"]["advice"]
            text = f"{card['when']} {card['fix']}".strip()
            if (project := next(theirs, None)) or not is_named:
                lesson = FleetLesson(card["id"], card["fingerprint"], advice, text)
                found.setdefault(lesson.id, (lesson, project))
    return next(iter(found.values())) if len(found) == 1 else None


def _cards(held: Snapshot) -> Iterator[tuple[str, dict[str, Any]]]:
    """All that a briefing or a stop may give an id of, each with its project's id in the fleet."""
    tables = held.base, held.changes
    keys = {key for one in tables for number in range(one.count()) for key in one.bucket(number)}
    for key in sorted(keys):
        place, _, rest = key.partition("\0")
        kind = rest.partition("\0")[0]
        if kind in ("card", "standing", "stop") and (value := held.get(key)):
            for card in value if kind == "standing" else [value]:
                yield place or str(card["project"]), card
