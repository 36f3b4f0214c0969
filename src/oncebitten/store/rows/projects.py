"""The projects that a store knows."""

from __future__ import annotations

from sqlalchemy import Connection, select

from oncebitten.errors import InputError
from oncebitten.model.project import Project
from oncebitten.store.database import insert
from oncebitten.store.schema import projects

#: A folder may gain a repository, and a repository a remote; each is a firmer identity.
_FIRMNESS = ("name", "folder", "git", "remote")


def all_projects(connection: Connection) -> dict[int, Project]:
    rows = connection.execute(select(projects).order_by(projects.c.name, projects.c.id))
    return {row.id: Project(row.key, row.name, row.root) for row in rows}


def find(connection: Connection, project: Project) -> int | None:
    """The stored project that this one is, by its key, its checkout, or a name that was given."""
    return find_among(all_projects(connection), project)


def find_among(
    known: dict[int, Project], project: Project, *, to_store: bool = False
) -> int | None:
    """`to_store`: a name that only several hosts' own projects have is that of a new one."""
    for project_id, other in known.items():
        if other.key == project.key:
            return project_id
    if _firmness(project) == 0:
        alike = [one for one in known.values() if one.name == project.name]
        if to_store and len(alike) > 1 and all(map(is_a_hosts, alike)):
            return None
        return _by_name(known, project.name)
    for project_id, other in known.items():
        if project.root and other.root == project.root and _firmness(other) != _firmness(project):
            return project_id
    return next((n for n, other in known.items() if other.key == f"name:{project.name}"), None)


def ensure(connection: Connection, project: Project) -> int:
    """The project's id, storing it if it is new, or its identity if that is now firmer."""
    values = vars(project)
    known = all_projects(connection)
    project_id = find_among(known, project, to_store=True)
    if project_id is None:
        connection.execute(insert(connection, projects).values(values).on_conflict_do_nothing())
        found = connection.execute(select(projects.c.id).where(projects.c.key == project.key))
        return int(found.scalar_one())
    if _firmness(project) > _firmness(known[project_id]):
        connection.execute(projects.update().where(projects.c.id == project_id).values(values))
    return project_id


def is_a_hosts(project: Project) -> bool:
    """Whether it is a folder on another machine, of which a server knows only a hash."""
    return project.key.startswith(("folder:", "git:")) and not project.root


def is_key(key: str) -> bool:
    kind, colon, _ = key.partition(":")
    return bool(colon) and kind in _FIRMNESS


def _by_name(known: dict[int, Project], name: str) -> int | None:
    found = {
        project_id: project
        for project_id, project in known.items()
        if name in (project.name, project.root, project.key.partition(":")[2])
    }
    if len(found) > 1:
        choices = "\n".join(f"  {project.key.partition(':')[2]}" for project in found.values())
        raise InputError(
            f"{len(found)} projects are named {name}. Pass one of these to --project:\n{choices}"
        )
    return next(iter(found), None)


def _firmness(project: Project) -> int:
    return _FIRMNESS.index(project.key.partition(":")[0])
