"""Work on joined projects one by one, and join them again."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select

from oncebitten.ingest.intake import ingest
from oncebitten.store import failures as store_failures
from oncebitten.store import joins
from oncebitten.store.fast.projects import groups_of
from oncebitten.store.schema import failures


@contextmanager
def apart(connection: Connection, project_ids: Collection[int]) -> Iterator[list[list[int]]]:
    """Take apart the groups of these projects, within a write transaction.

    It yields them, each with its head first, and at the end joins the groups then in that list.
    """
    groups = [group for group in groups_of(connection) if not set(group).isdisjoint(project_ids)]
    before = [one for group in groups for one in group]
    for group in groups:
        joins.take_apart(connection, group)
    yield groups
    for group in groups:
        if len(group) > 1:
            joins.join(connection, group)
    if changed := {*before, *(one for group in groups for one in group)}:
        store_failures.unfold(connection, "project_id", changed)
        theirs = select(failures.c.session_id).where(failures.c.project_id.in_(changed))
        with ingest(connection, is_regrouped=True) as intake:
            intake.touched.update(connection.scalars(theirs.distinct()))


def unite(groups: list[list[int]], project_ids: Iterable[int]) -> list[int]:
    """Make these projects and their groups one group in the list, led as the first's was."""
    united: list[int] = []
    for project_id in project_ids:
        if project_id not in united:
            group = next((one for one in groups if project_id in one), None)
            united += groups.pop(groups.index(group)) if group else [project_id]
    groups.append(united)
    return united
