"""Store failures that are made again whenever their source changes: findings, reported errors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from oncebitten.core.failure import StoredFailure
from oncebitten.diagnose import fingerprint
from oncebitten.ingest.costs.slices import cap_failure
from oncebitten.ingest.deduplicate import withdraw
from oncebitten.store import failures
from oncebitten.store.verdicts import corrections, forgotten


def renew(
    connection: Connection, wanted: Mapping[str, StoredFailure | None], present: float = math.inf
) -> set[str]:
    """Store each failure under its id, or remove the one there. Gives the sessions that changed.

    What was forgotten stays out, no correction is lost, and no time is after `present`.
    """
    before = failures.with_ids(connection, wanted)
    rows = {
        key: replace(one, failure=cap_failure(one.failure, present, before.get(key)))
        for key, one in wanted.items()
        if one
    }
    gone = forgotten.among(connection, [*rows, *(one.call_key for one in rows.values())])
    changed = [
        one
        for key, one in rows.items()
        if gone.isdisjoint((key, one.call_key)) and not _is_same(before.get(key), one)
    ]
    failures.save(connection, changed, fingerprint.VERSION)
    replaced = [(before[one.failure.id], one) for one in changed if one.failure.id in before]
    _carry_corrections(connection, [(old, new.project_id) for old, new in replaced])
    dropped = [one for key, one in before.items() if key not in rows]
    _drop(connection, dropped)
    return {one.session_id for one in (*changed, *dropped, *(old for old, _ in replaced))}


def move(connection: Connection, project_ids: Mapping[str, int]) -> None:
    """Let sessions' failures follow them to these projects. A capture's file names its own."""
    moving = [
        (one, project_ids[one.session_id])
        for one in failures.of_sessions(connection, project_ids)
        if not one.file and one.project_id != project_ids[one.session_id]
    ]
    for project_id in {project_id for _, project_id in moving}:
        ids = (one.failure.id for one, target in moving if target == project_id)
        failures.update(connection, ids, project_id=project_id)
    _carry_corrections(connection, moving)


def _is_same(old: StoredFailure | None, new: StoredFailure) -> bool:
    return (
        old is not None
        and (old.project_id, old.session_id) == (new.project_id, new.session_id)
        and vars(old.failure.problem) == vars(new.failure.problem)
        and replace(old.failure, problem=new.failure.problem) == new.failure
    )


def _carry_corrections(connection: Connection, moved: Iterable[tuple[StoredFailure, int]]) -> None:
    for old, project_id in moved:
        if old.project_id == project_id:
            continue
        if old.correction:
            corrections.remove_of_failures(connection, [old.failure.id])
            corrections.save(connection, project_id, old.failure.id, old.correction)
        if shared := old.pattern_correction:
            corrections.add_missing(connection, project_id, shared)
            if not failures.has_others(connection, old):
                taken_back = replace(shared, text="")
                corrections.save(connection, old.project_id, corrections.WHOLE_PATTERN, taken_back)


def _drop(connection: Connection, dropped: Sequence[StoredFailure]) -> None:
    """A correction lasts only while its pattern has a failure, so the last one stays."""
    corrected = [one for one in dropped if one.correction or one.pattern_correction]
    failures.remove(connection, (one.failure.id for one in dropped if one not in corrected))
    for stored in corrected:
        if failures.has_others(connection, stored):
            withdraw(connection, stored)
