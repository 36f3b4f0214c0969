"""Join projects that nothing else ties together, and undo that.

No transcript is read again, so a past session that happened to use the other project's fix does not
count as having followed it.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from oncebitten.config.origin import project_at
from oncebitten.core.errors import InputError
from oncebitten.core.project import Project
from oncebitten.core.text import clean, composed
from oncebitten.ingest.joins import apart, unite
from oncebitten.lessons.publish.files import republish
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import projects
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import every_project, firmness, groups_of, heads_of, place_of


def joined_groups(database: Database) -> list[list[Project]]:
    """Each group, with the project whose name it goes by first."""
    if not database.exists():
        return []
    with database.read() as connection:
        known = every_project(connection)
        return [[known[one] for one in group] for group in groups_of(connection)]


def join(
    database: Database, project: Project, others: Sequence[str], now: float
) -> tuple[list[Project], list[str]]:
    """Join the others and their groups to a project. Give the whole group, and any warnings."""
    with database.write() as connection:
        own_id = _stored_id(connection, project)
        ids = [own_id, *(_other_id(connection, own_id, one) for one in others)]
        known, heads = every_project(connection), heads_of(connection)
        if len({heads.get(one, one) for one in ids}) > 1:
            with apart(connection, ids) as groups:
                _put_head_first(unite(groups, ids), known)
        group = projects.joined_with(connection, own_id)
    return group, _finish(database, now)


def undo(
    database: Database, project: Project, others: Sequence[str], now: float
) -> tuple[list[Project], list[str]]:
    """Take the others out of a project's group or, with none, that project. Give who left."""
    with database.write() as connection:
        own_id = _stored_id(connection, project)
        group = next((one for one in groups_of(connection) if own_id in one), [])
        leaving = [_other_id(connection, own_id, one, group) for one in others] or [own_id]
        known = every_project(connection)
        if strangers := [one for one in leaving if one not in group]:
            stranger = known[strangers[0]]
            to = f"to {known[own_id].name}" if others else "to any project"
            raise InputError(
                f"{stranger.root or place_of(stranger)} is not joined {to}.\n"
                "Nothing was changed. `oncebitten join` lists the joins."
            )
        with apart(connection, [own_id]) as groups:
            groups[0] = [one for one in group if one not in leaving]
            _put_head_first(groups[0], known)
    return [known[one] for one in dict.fromkeys(leaving)], _finish(database, now)


def _finish(database: Database, now: float) -> list[str]:
    refresh(database, now)
    return republish(database)


def _put_head_first(group: list[int], known: Mapping[int, Project]) -> None:
    """The firmest identity leads, since a fleet knows the group by it; then one that is here."""
    group.sort(key=lambda one: (-firmness(known[one]), not os.path.isdir(known[one].root)))


def _stored_id(connection: Connection, project: Project) -> int:
    if not firmness(project) and projects.find(connection, project) is None:
        raise _unknown(project.name)
    return projects.ensure_own(connection, project)


def _other_id(connection: Connection, own_id: int, given: str, among: Sequence[int] = ()) -> int:
    """The project of a folder or, if that is none or this one, the stored one that is called so."""
    given = composed(clean(given)).strip()
    if not given:
        raise InputError("the other project's name is empty.\nGive its folder or its name.")
    path = os.path.realpath(os.path.expanduser(given))
    folder_id = projects.ensure_own(connection, project_at(path)) if os.path.isdir(path) else None
    if folder_id not in (None, own_id) and (not among or folder_id in among):
        return folder_id
    known = every_project(connection)
    found = [
        number
        for number, one in known.items()
        if given in (one.name, one.root, one.key, place_of(one)) or one.root == path
    ]
    others = [one for one in found if one != own_id]
    others = [one for one in others if one in among] or others
    if len(others) > 1:
        choices = "\n".join(f"  {place_of(known[one])}" for one in others)
        raise InputError(f"{len(others)} other projects are {given}. Give one of these:\n{choices}")
    if others or folder_id not in (None, own_id):
        return others[0] if others else folder_id or own_id
    if not (found or folder_id):
        raise _unknown(given)
    if among:
        return own_id
    raise InputError(
        f"{given} is this project already.\n"
        "Nothing was changed. Worktrees, and clones with one remote, need no joining."
    )


def _unknown(given: str) -> InputError:
    return InputError(
        f"{given} is no folder, and no stored project has that name.\n"
        "Nothing was changed. `oncebitten patterns --all` names the projects."
    )
