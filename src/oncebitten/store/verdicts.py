"""What people and agents have ruled: corrections, marks, merges, approvals, rules and the like.

Every change goes through `save` or `remove`. The reads that `list` needs are in `fast.failures`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, select, true

from oncebitten.core.failure import Correction
from oncebitten.core.pattern import Mark, MarkKind, kind_in, slot_of
from oncebitten.store import claims
from oncebitten.store.database import in_batches, insert, upsert
from oncebitten.store.fast.failures import Place
from oncebitten.store.fast.failures import approved_seals as approved_seals
from oncebitten.store.fast.failures import merged_groups as merged_groups
from oncebitten.store.fast.failures import pattern_corrections as pattern_corrections
from oncebitten.store.fast.failures import served_corrections as served_corrections
from oncebitten.store.schema import failures, verdicts
from oncebitten.store.sql import in_lists, rows_among
from oncebitten.store.touched import EVERYTHING, NO_LESSON, touch

#: Kind        Target                          Detail            Other fields
#: correction  A fingerprint                   A failure's id    Those of `Correction`
#: mark        A fingerprint                   See `slot_of`     Those of `Mark`
#: merge       Each fingerprint of a pattern                     `merged_into`
#: approval    A fix's seal, which is a hash
#: rule        Its id                                            `command`, a glob; `text`
#: join        The id of its group's head
#: own         See `store.joins`
#: forgotten   A failure's id or a call's key
#:
#: A mark says why a pattern is invalid or stale, other than by its age, or that a fix is rejected.
#: An "own" is a verdict as a joined project had it before the join. What is forgotten was removed,
#: and neither `learn` nor `import` brings it back, in any project.

Kind = Literal["correction", "mark", "merge", "approval", "rule", "join", "own", "forgotten"]
#: A verdict's kind, project, target and detail. No two have the same.
Key = tuple[Kind, int, str, str]
#: Stands for the failure's id in the correction of a pattern.
WHOLE_PATTERN = ""
#: The project id of what applies to every project: a forgotten id, or a global rule.
NO_PROJECT = 0

_COLUMN = verdicts.c
_HAS_FAILURE = exists().where(
    failures.c.project_id == _COLUMN.project_id, failures.c.fingerprint == _COLUMN.target
)


class Verdict(NamedTuple):
    """One row. A field that its kind has no use for keeps its default."""

    kind: Kind
    project_id: int
    target: str
    detail: str = ""
    created_at: float | None = None
    text: str = ""
    command: str = ""
    by_agent: bool = False
    is_global: bool = False
    is_from_file: bool = False
    reason: str = ""
    advice: str = ""
    merged_into: str = ""

    @staticmethod
    def of_correction(project_id: int, failure_id: str, one: Correction) -> Verdict:
        rest = one.at, one.text, one.command, one.by_agent, one.is_global, one.is_from_file
        return Verdict("correction", project_id, one.fingerprint, failure_id, *rest)

    @staticmethod
    def of_mark(project_id: int, fingerprint: str, mark: Mark) -> Verdict:
        key: Key = "mark", project_id, fingerprint, slot_of(mark.kind, mark.advice)
        return Verdict(*key, mark.at, reason=mark.reason, advice=mark.advice)

    @property
    def key(self) -> Key:
        return self.kind, self.project_id, self.target, self.detail

    @property
    def place(self) -> Place:
        return self.project_id, self.target

    @property
    def at(self) -> float:
        """Its time, or 0 for a kind that has none."""
        return self.created_at or 0

    @property
    def correction(self) -> Correction:
        rest = self.command, self.by_agent, self.is_global, self.is_from_file
        return Correction(self.target, self.text, self.at, *rest)

    @property
    def mark(self) -> Mark:
        return Mark(kind_in(self.detail), self.at, self.reason, self.advice)


# Verdicts of any kind.


def save(connection: Connection, given: Iterable[Verdict], *, overwrite: bool = True) -> None:
    """Upsert verdicts or, without `overwrite`, add only those whose key is new."""
    for some in in_lists(given):
        rows = [one._asdict() for one in some]
        claims.require_all(connection)
        _touch(connection, some)
        if overwrite:
            upsert(connection, verdicts, rows)
        else:
            connection.execute(insert(connection, verdicts).on_conflict_do_nothing(), rows)


def remove(connection: Connection, gone: Iterable[Verdict]) -> None:
    """Remove whatever is stored under their keys."""
    gone = list(gone)
    if rows := [one._asdict() for one in gone]:
        claims.require_all(connection)
        _touch(connection, gone)
        same = (column == bindparam(column.name) for column in verdicts.primary_key)
        connection.execute(verdicts.delete().where(*same), rows)


def _touch(connection: Connection, changed: Iterable[Verdict]) -> None:
    """Mark the lessons affected as out of date. An approval names no error, so it touches all."""
    ruled_on = (one for one in changed if one.kind not in ("own", "forgotten"))
    wider = {"approval": EVERYTHING, "join": EVERYTHING, "rule": NO_LESSON}
    touch(connection, (wider.get(one.kind, one.target) for one in ruled_on))


def find(connection: Connection, kind: Kind, *where: ColumnElement[bool]) -> list[Verdict]:
    """The verdicts of one kind, sorted by key."""
    found = connection.execute(select(verdicts).where(_COLUMN.kind == kind, *where))
    return sorted(map(Verdict._make, found))


def about(connection: Connection, places: Collection[Place]) -> dict[Key, Verdict]:
    """The verdicts on these (project id, fingerprint or seal) pairs."""
    said = select(verdicts).where(_COLUMN.kind.in_(["correction", "mark", "merge", "approval"]))
    queries = (said.where(_COLUMN.target.in_(some)) for some in in_batches(p[1] for p in places))
    found = sorted(Verdict(*row) for query in queries for row in connection.execute(query))
    return {one.key: one for one in found if one.place in places}


def remove_orphans(connection: Connection, *kinds: Kind) -> None:
    """Remove the verdicts on patterns with no failure left, which nobody could see or undo."""
    for kind in kinds:
        orphans = find(connection, kind, ~_HAS_FAILURE)
        if kind == "merge" and orphans:  # a merged pattern lasts while any part has a failure
            alive = {(m.project_id, m.merged_into) for m in find(connection, kind, _HAS_FAILURE)}
            orphans = [one for one in orphans if (one.project_id, one.merged_into) not in alive]
        remove(connection, orphans)


# Corrections. Each is of one failure, or of a whole pattern.


def save_correction(
    connection: Connection, project_id: int, failure_id: str, correction: Correction
) -> None:
    """Replace a failure's correction, or a pattern's. One with no text only removes it."""
    write = save if correction.text else remove
    write(connection, [Verdict.of_correction(project_id, failure_id, correction)])


def add_pattern_correction(connection: Connection, project_id: int, correction: Correction) -> None:
    """Correct a pattern, unless it has a correction of its own."""
    if correction.text:
        given = Verdict.of_correction(project_id, WHOLE_PATTERN, correction)
        save(connection, [given], overwrite=False)


def remove_corrections(connection: Connection, failure_ids: Iterable[str]) -> None:
    for batch in in_batches(failure_ids):
        remove(connection, find(connection, "correction", _COLUMN.detail.in_(batch)))


# Marks.


def marks_by_pattern(
    connection: Connection, among: Collection[str] | None = None
) -> dict[Place, list[Mark]]:
    """Each pattern's marks, oldest first. `among` narrows it to some fingerprints."""
    found: dict[Place, list[Mark]] = {}
    marks = find(connection, "mark", true() if among is None else _COLUMN.target.in_(among))
    for one in sorted(marks, key=lambda one: (one.at, one.detail)):
        found.setdefault(one.place, []).append(one.mark)
    return found


def marks_on(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> list[Verdict]:
    theirs = _COLUMN.project_id == project_id, _COLUMN.target.in_(fingerprints)
    return find(connection, "mark", *theirs)


def save_mark(connection: Connection, project_id: int, fingerprint: str, mark: Mark) -> None:
    save(connection, [Verdict.of_mark(project_id, fingerprint, mark)])


def remove_marks(
    connection: Connection, project_id: int, fingerprint: str, kinds: Collection[MarkKind]
) -> int:
    """Remove a fingerprint's marks of these kinds, and return how many there were."""
    gone = [
        one for one in marks_on(connection, project_id, [fingerprint]) if one.mark.kind in kinds
    ]
    remove(connection, gone)
    return len(gone)


def remove_rejection(
    connection: Connection, project_id: int, fingerprint: str, advice: str
) -> None:
    found = marks_on(connection, project_id, group_of(connection, project_id, fingerprint))
    remove(connection, (m for m in found if m.mark.kind == "rejected" and m.advice == advice))


# Merges. Failures keep their own fingerprints, so that a merge can be undone.


def group_of(connection: Connection, project_id: int, fingerprint: str) -> tuple[str, ...]:
    return merged_groups(connection).get((project_id, fingerprint), (fingerprint,))


def merge(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> None:
    """Merge these fingerprints, and any already merged with them, into the first's pattern."""
    known = merged_groups(connection)
    members = [member for one in fingerprints for member in known.get((project_id, one), (one,))]
    if len(parts := set(members)) > 1:
        save(connection, (Verdict("merge", project_id, p, merged_into=members[0]) for p in parts))


def unmerge(connection: Connection, project_id: int, merged_into: str) -> None:
    theirs = _COLUMN.project_id == project_id, _COLUMN.merged_into == merged_into
    remove(connection, find(connection, "merge", *theirs))


# Approvals.


def add_approvals(connection: Connection, project_id: int, seals: Iterable[str]) -> None:
    save(connection, (Verdict("approval", project_id, seal) for seal in seals), overwrite=False)


def remove_approvals(connection: Connection, project_id: int, seals: Iterable[str]) -> None:
    remove(connection, (Verdict("approval", project_id, seal) for seal in seals))


# What was removed and must not come back.


def add_forgotten(connection: Connection, ids: Iterable[str]) -> None:
    given = (Verdict("forgotten", NO_PROJECT, one) for one in set(ids) if one)
    save(connection, given, overwrite=False)


def forgotten_among(connection: Connection, ids: Iterable[str]) -> set[str]:
    query = "SELECT target FROM verdicts WHERE kind = 'forgotten' AND target IN :among"
    return {row[0] for row in rows_among(connection, query, ids)}


def all_forgotten(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(_COLUMN.target).filter_by(kind="forgotten")))
