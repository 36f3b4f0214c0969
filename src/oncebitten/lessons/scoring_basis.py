"""Notice a change in what all scores rest on: the release, and each project's settings."""

from __future__ import annotations

import msgspec
from sqlalchemy import Connection

from oncebitten import __version__, config
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import HOUR_S
from oncebitten.core.project import Project
from oncebitten.core.session import Thresholds
from oncebitten.store import notes, projects, touched


class _Basis(msgspec.Struct):
    checked_at: float
    release: str
    #: By the id of each project that sets it.
    unmatched_days: dict[int, int]


def thresholds_of(project: Project) -> Thresholds:
    try:
        settings = config.load(project.root, home_folder())
    except InputError:  # whoever works in that project is told
        return Thresholds()
    return Thresholds.of(settings)


def is_check_due(connection: Connection, now: float) -> bool:
    """Once an hour, since it reads every project's settings."""
    noted = _noted(connection)
    return not (noted and noted.release == __version__ and abs(now - noted.checked_at) <= HOUR_S)


def touch_outdated(connection: Connection, now: float) -> None:
    """Touch the patterns that were scored on another basis than today's."""
    noted, usual = _noted(connection), Thresholds().unmatched_days
    known = projects.all_projects(connection)
    days = {number: thresholds_of(project).unmatched_days for number, project in known.items()}
    if noted is None or noted.release != __version__:
        touched.touch(connection, [touched.EVERYTHING])
    elif changed := [n for n in known if days[n] != noted.unmatched_days.get(n, usual)]:
        touched.touch_projects(connection, changed)
    basis = _Basis(now, __version__, {n: one for n, one in days.items() if one != usual})
    notes.set_note(connection, "scoring basis", msgspec.json.encode(basis).decode())


def _noted(connection: Connection) -> _Basis | None:
    try:
        return msgspec.json.decode(notes.note_in(connection, "scoring basis"), type=_Basis)
    except msgspec.DecodeError:
        return None
