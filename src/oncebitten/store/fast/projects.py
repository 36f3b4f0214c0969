"""The projects that a store knows, and which of them is meant."""

from __future__ import annotations

from collections.abc import Mapping

from oncebitten.core.errors import InputError
from oncebitten.core.project import Project, is_worktree_pattern
from oncebitten.store.sql import Reader, rows

#: A folder may gain a repository, and a repository a remote; each is a firmer identity.
_FIRMNESS = ("name", "folder", "git", "remote")


def all_projects(connection: Reader) -> dict[int, Project]:
    """Of joined projects, only the head: no row of another table has the others' ids."""
    heads = heads_of(connection)
    return {n: one for n, one in every_project(connection).items() if heads.get(n, n) == n}


def every_project(connection: Reader) -> dict[int, Project]:
    """With each of those that are joined."""
    found = rows(connection, "SELECT id, key, name, root FROM projects ORDER BY name, id")
    return {row[0]: Project(*row[1:]) for row in found}


def groups_of(connection: Reader) -> list[list[int]]:
    """The ids of each group of joined projects, its head first."""
    query = """
        SELECT projects.id, project_id FROM verdicts
        JOIN projects ON CAST(projects.id AS TEXT) = target WHERE kind = 'join' ORDER BY 1, 2"""
    found: dict[int, list[int]] = {}
    for head, project_id in rows(connection, query):
        found.setdefault(head, [head]).append(project_id)
    return list(found.values())


def heads_of(connection: Reader) -> dict[int, int]:
    """For each joined project, the id under which its rows are stored."""
    return {one: group[0] for group in groups_of(connection) for one in group}


def joined_with(connection: Reader, project_id: int) -> list[Project]:
    """The project's group, its head first, or else the project alone."""
    group = next((one for one in groups_of(connection) if project_id in one), [project_id])
    known = every_project(connection)
    return [known[one] for one in group]


def project_ids(connection: Reader, project: Project | None) -> list[int]:
    """The id of one project, if it is stored, or those of all."""
    if project is None:
        return list(all_projects(connection))
    project_id = find(connection, project)
    return [] if project_id is None else [project_id]


def find(connection: Reader, project: Project) -> int | None:
    """The id under which a project's rows are stored: its own, or its group's head's."""
    own_id = find_own(connection, project)
    return own_id and heads_of(connection).get(own_id, own_id)


def find_own(connection: Reader, project: Project) -> int | None:
    return find_among(every_project(connection), project, heads_of(connection))


def find_among(
    known: dict[int, Project],
    project: Project,
    heads: Mapping[int, int] | None = None,
    *,
    to_store: bool = False,
) -> int | None:
    """Find a project's own id by its key, its checkout or its name.

    With `to_store`, a name that only several hosts' private projects have matches none of them.
    """
    heads = heads or {}
    for project_id, other in known.items():
        if other.key == project.key:
            return project_id
    if firmness(project) == 0:
        alike = {heads.get(n, n): one for n, one in known.items() if one.name == project.name}
        if to_store and len(alike) > 1 and all(map(is_a_hosts, alike.values())):
            return None
        return _by_name(known, heads, project.name)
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


def place_of(project: Project) -> str:
    """Its remote or path, which tells it from others of its name."""
    return project.key.partition(":")[2]


def _by_name(known: dict[int, Project], heads: Mapping[int, int], name: str) -> int | None:
    found = {
        project_id: project
        for project_id, project in known.items()
        if name in (project.name, project.root, place_of(project))
    }
    if len({heads.get(one, one) for one in found}) > 1:
        choices = "\n".join(f"  {place_of(project)}" for project in found.values())
        raise InputError(
            f"{len(found)} projects are named {name}. Pass one of these to --project:\n{choices}"
        )
    return next(iter(found), None)


def firmness(project: Project) -> int:
    return _FIRMNESS.index(project.key.partition(":")[0])
