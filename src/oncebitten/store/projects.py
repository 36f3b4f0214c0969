"""The projects that a store knows."""

from __future__ import annotations

import json

from sqlalchemy import Connection, select

from oncebitten.core.project import Project, is_worktree_pattern
from oncebitten.store import claims
from oncebitten.store.database import insert
from oncebitten.store.fast.projects import all_projects as all_projects
from oncebitten.store.fast.projects import every_project as every_project
from oncebitten.store.fast.projects import find as find
from oncebitten.store.fast.projects import find_among as find_among
from oncebitten.store.fast.projects import find_own as find_own
from oncebitten.store.fast.projects import firmness as firmness
from oncebitten.store.fast.projects import heads_of as heads_of
from oncebitten.store.fast.projects import is_a_hosts as is_a_hosts
from oncebitten.store.fast.projects import is_key as is_key
from oncebitten.store.fast.projects import joined_with as joined_with
from oncebitten.store.notes import note_in, set_note
from oncebitten.store.schema import projects, upload_counts
from oncebitten.store.touched import NO_LESSON, touch, touch_projects

_ANY_HOST = select(upload_counts.c.host).limit(1)


def ensure(connection: Connection, project: Project) -> int:
    """The id for a project's new rows. In case that is a head's, tell `origins.note` of them."""
    own_id = ensure_own(connection, project)
    return heads_of(connection).get(own_id, own_id)


def ensure_own(connection: Connection, project: Project) -> int:
    """Return the project's id, storing the project if it is new or now better identified."""
    values = vars(project)
    known = every_project(connection)
    project_id = find_among(known, project, heads_of(connection), to_store=True)
    if project_id is None:
        claims.require(connection, [claims.PROJECTS])
        connection.execute(insert(connection, projects).values(values).on_conflict_do_nothing())
        touch(connection, [NO_LESSON])
        found = connection.execute(select(projects.c.id).where(projects.c.key == project.key))
        return int(found.scalar_one())
    stored = known[project_id]
    is_path = not project.key.startswith(("name:", "remote:"))
    # On a server, a folder that happens to have the name is no checkout of its hosts' project.
    if is_path and stored.key.startswith("name:") and connection.scalar(_ANY_HOST):
        return project_id
    gains_checkout = (
        project.key == stored.key
        and is_worktree_pattern(stored.root)
        and bool(project.root)
        and not is_worktree_pattern(project.root)
    )
    if gains_checkout or firmness(project) > firmness(stored):
        identify_as(connection, project_id, project)
    elif not firmness(project) and project.name == stored.name:
        keep_name(connection, project.name, project_id)
    return project_id


def identify_as(connection: Connection, project_id: int, project: Project) -> None:
    """Give a stored project a firmer identity. If it was known by a name, it keeps that."""
    claims.require(connection, [claims.PROJECTS])
    stored = every_project(connection)[project_id]
    connection.execute(projects.update().where(projects.c.id == project_id).values(vars(project)))
    if not firmness(stored):
        keep_name(connection, stored.name, project_id)
    touch(connection, [NO_LESSON])
    touch_projects(connection, [project_id])  # their triggers are relative to its root


# The names by which people and reports have called projects. A host without a remote has only the
# name to find a project by, so a name keeps its first meaning whatever becomes of that one's key.


def called(connection: Connection) -> dict[str, int]:
    """For each such name, its project's own id."""
    known = every_project(connection)
    kept = {name: number for name, number in _kept_names(connection).items() if number in known}
    return kept | {one.name: number for number, one in known.items() if not firmness(one)}


def keep_name(connection: Connection, name: str, project_id: int) -> None:
    """Record that a project was called so, unless the name has a meaning already."""
    if name not in called(connection):
        claims.require(connection, [claims.PROJECTS])
        names = _kept_names(connection) | {name: project_id}
        set_note(connection, "project names", json.dumps(names))
        touch(connection, [NO_LESSON])


def _kept_names(connection: Connection) -> dict[str, int]:
    return dict(json.loads(note_in(connection, "project names") or "{}"))
