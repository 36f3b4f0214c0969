"""The projects that a store knows, and which of them is meant."""

from __future__ import annotations

from oncebitten.core.errors import InputError
from oncebitten.core.project import Project, is_worktree_pattern
from oncebitten.store.sql import Reader, rows

#: A folder may gain a repository, and a repository a remote; each is a firmer identity.
_FIRMNESS = ("name", "folder", "git", "remote")


def all_projects(connection: Reader) -> dict[int, Project]:
    found = rows(connection, "SELECT id, key, name, root FROM projects ORDER BY name, id")
    return {row[0]: Project(*row[1:]) for row in found}


def project_ids(connection: Reader, project: Project | None) -> list[int]:
    """The id of one project, if it is stored, or those of all."""
    if project is None:
        return list(all_projects(connection))
    project_id = find(connection, project)
    return [] if project_id is None else [project_id]


def find(connection: Reader, project: Project) -> int | None:
    """The stored project that this one is, by its key, its checkout, or a name that was given."""
    return find_among(all_projects(connection), project)


def find_among(
    known: dict[int, Project], project: Project, *, to_store: bool = False
) -> int | None:
    """Find a project's id by its key, its checkout or its name.

    With `to_store`, a name that only several hosts' private projects have matches none of them.
    """
    for project_id, other in known.items():
        if other.key == project.key:
            return project_id
    if firmness(project) == 0:
        alike = [one for one in known.values() if one.name == project.name]
        if to_store and len(alike) > 1 and all(map(is_a_hosts, alike)):
            return None
        return _by_name(known, project.name)
    same_root = [
        project_id
        for project_id, other in known.items()
        if project.root and other.root == project.root and firmness(other) != firmness(project)
    ]
    # A manager may keep the worktrees of two repositories under one name.
    if same_root and (len(same_root) == 1 or not is_worktree_pattern(project.root)):
        return same_root[0]
    return next((n for n, other in known.items() if other.key == f"name:{project.name}"), None)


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


def firmness(project: Project) -> int:
    return _FIRMNESS.index(project.key.partition(":")[0])
