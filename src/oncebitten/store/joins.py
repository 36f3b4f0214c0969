"""Make several projects one, and take them apart. `store.origins` says how their rows move.

Verdicts on patterns, approvals and rules can't simply move, since two projects may each have one
under the same key. So each project's own are put on a shelf, as the kind "own", and the head gets
them pooled. While a pooled verdict is unchanged, its originals stand, and go back at the end.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import cast

from sqlalchemy import Connection

from oncebitten.fixes.approval import agents_remedies, seal_of
from oncebitten.store import failures, origins, schema, verdicts
from oncebitten.store.fast.projects import groups_of
from oncebitten.store.verdicts import WHOLE_PATTERN, Key, Kind, Verdict

_POOLED: tuple[Kind, ...] = ("correction", "mark", "merge", "approval", "rule")


def join(connection: Connection, group: Sequence[int]) -> None:
    """Join projects that are in no group, under the first. The caller rebuilds the learnings."""
    own = _verdicts_of(connection, group)
    origins.gather(connection, group)
    verdicts.remove(connection, own)
    verdicts.save(connection, [*map(shelved, own), *_pooled(own, group[0])])
    verdicts.save(connection, _links(group))


def take_apart(connection: Connection, group: Sequence[int]) -> None:
    """Undo `join`. What was ruled meanwhile goes to each project that it bears on."""
    live, own = _verdicts_of(connection, group[:1]), _standing(connection, group)
    origins.spread(connection, group[0])
    verdicts.remove(connection, [*live, *_shelf(connection, group), *_links(group)])
    heirs = _heirs(connection, group, live)
    # Of a pattern's verdict, the project that gave it may have no failure left.
    kept = [
        one
        for one in own
        if one.kind not in ("correction", "mark") or one.project_id in heirs[_slot(one)]
    ]
    verdicts.save(connection, kept)
    returned = {one._replace(project_id=group[0]) for one in kept}
    regrouped = {one.target for one in kept if one.kind == "merge"}
    given = (
        one._replace(project_id=heir)
        for one in live
        if one not in returned and not (one.kind == "merge" and one.target in regrouped)
        for heir in heirs[_slot(one)]
    )
    verdicts.save(connection, given, overwrite=False)


def shelved(one: Verdict) -> Verdict:
    return one._replace(kind="own", detail=f"{one.kind} {one.detail}")


def unshelved(one: Verdict) -> Verdict:
    kind, _, detail = one.detail.partition(" ")
    return one._replace(kind=cast("Kind", kind), detail=detail)


def clear_shelves(connection: Connection) -> None:
    """Remove the originals of verdicts that have since been changed or removed."""
    standing = {shelved(one) for g in groups_of(connection) for one in _standing(connection, g)}
    verdicts.remove(connection, set(verdicts.find(connection, "own")) - standing)


def _links(group: Sequence[int]) -> list[Verdict]:
    return [Verdict("join", one, str(group[0])) for one in group[1:]]


def _slot(one: Verdict) -> Key:
    """Its key, whatever the project."""
    return one._replace(project_id=0).key


def _verdicts_of(connection: Connection, project_ids: Sequence[int]) -> list[Verdict]:
    theirs = schema.verdicts.c.project_id.in_(project_ids)
    found = (one for kind in _POOLED for one in verdicts.find(connection, kind, theirs))
    return [one for one in found if one.kind != "correction" or one.detail == WHOLE_PATTERN]


def _shelf(connection: Connection, group: Sequence[int]) -> list[Verdict]:
    return verdicts.find(connection, "own", schema.verdicts.c.project_id.in_(group))


def _pooled(own: Sequence[Verdict], head: int) -> list[Verdict]:
    """Of two under one key, a person's wins, then the later. Merges that overlap become one."""
    ranked = sorted(own, key=lambda one: (not one.by_agent, one.at, one.project_id == head, one))
    found = {_slot(one): one._replace(project_id=head) for one in ranked if one.kind != "merge"}
    into: dict[str, str] = {}
    for one in (one for one in ranked if one.kind == "merge"):
        old = into.setdefault(one.target, one.target)
        new = into.setdefault(one.merged_into, one.merged_into)
        into |= {part: new for part, first in into.items() if first == old}
    merges = (Verdict("merge", head, part, merged_into=first) for part, first in into.items())
    return [*found.values(), *merges]


def _standing(connection: Connection, group: Sequence[int]) -> list[Verdict]:
    """The originals whose pooled verdict is as the join left it."""
    own = list(map(unshelved, _shelf(connection, group)))
    pooled = _pooled(own, group[0])
    changed = set(pooled).symmetric_difference(_verdicts_of(connection, group[:1]))
    # A merged pattern stands or falls as a whole.
    patterns = {one.merged_into for one in changed if one.kind == "merge"}
    changed.update(one for one in pooled if one.merged_into in patterns)
    fallen = set(map(_slot, changed))
    return [one for one in own if _slot(one) not in fallen]


def _heirs(
    connection: Connection, group: Sequence[int], live: Sequence[Verdict]
) -> Mapping[Key, Sequence[int]]:
    """For each verdict, the projects that have its error or its fix. If none has, all of them."""

    @cache
    def seals_of(project_id: int) -> set[str]:
        found = failures.oldest_first(connection, [project_id])
        theirs = (one for one in found if one.project_id == project_id)
        return {seal_of(remedy) for one in theirs for remedy in agents_remedies(one)}

    parts: dict[str, set[str]] = {}
    for one in live:
        if one.kind == "merge":
            parts[one.target] = parts.setdefault(one.merged_into, {one.merged_into})
            parts[one.target].add(one.target)
    met = failures.places_among(connection, {(n, one.target) for n in group for one in live})
    found = {}
    for one in live:
        if one.kind == "approval":
            heirs = [number for number in group if one.target in seals_of(number)]
        else:
            errors = parts.get(one.target, [one.target])
            heirs = [number for number in group if any((number, e) in met for e in errors)]
        found[_slot(one)] = heirs or group
    return found
