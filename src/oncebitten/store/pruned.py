"""What is left of the failures that `prune` took, and of those that the retention folded.

A host tells its server to keep those that `prune` took.

A *folded* failure has kept its ids and times. An alike failure, its *heir*, stands for the rest,
and the heir's learning counts it in its `weight`. Before a transaction changes or depends on either
of them, `store.failures` *unfolds* it: it is stored again, as a copy of its heir. So no code that
writes needs to know of folding.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, FromClause, bindparam, func, select, union_all

from oncebitten.core.failure import Failure, StoredFailure
from oncebitten.store.database import in_batches, insert, upsert
from oncebitten.store.fast.failures import whole
from oncebitten.store.schema import failures, pruned, session_learnings
from oncebitten.store.sql import in_lists, rows, rows_among
from oncebitten.store.touched import touch_learnings

#: What a copy has in place of what was tried.
COPIED = "(Folded by the retention. The text is that of an alike failure.)"
#: What failures are looked up by.
By = Literal["id", "call_key", "session_id", "fingerprint", "project_id"]

_IS_FOLDED = pruned.c.folded_into.is_not(None)
_HEIR = failures.alias("heir")
_WITH_HEIR = pruned.join(_HEIR, _HEIR.c.id == pruned.c.folded_into)
_LEARNING = session_learnings.c
_AT_ONCE = 2000


# The failures that `prune` took.


def add(connection: Connection, found: Iterable[StoredFailure]) -> None:
    taken = [
        {
            "failure_id": stored.failure.id,
            "session_id": stored.session_id,
            "project_id": stored.project_id,
            "fingerprint": stored.failure.problem.fingerprint,
        }
        for stored in found
    ]
    upsert(connection, pruned, taken)


def among(connection: Connection, failure_ids: Iterable[str]) -> set[str]:
    query = "SELECT failure_id FROM pruned WHERE failure_id IN :among"
    return {row[0] for row in rows_among(connection, query, failure_ids)}


def of_sessions(connection: Connection, session_ids: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of a session's id and a failure's."""
    query = "SELECT session_id, failure_id FROM pruned WHERE session_id IN :among"
    return sorted((row[0], row[1]) for row in rows_among(connection, query, session_ids))


def remove(connection: Connection, failure_ids: Iterable[str]) -> None:
    for batch in in_batches(failure_ids):
        connection.execute(pruned.delete().where(pruned.c.failure_id.in_(batch), ~_IS_FOLDED))


def remove_of_pattern(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> None:
    theirs = pruned.c.project_id == project_id, pruned.c.fingerprint.in_(fingerprints)
    connection.execute(pruned.delete().where(*theirs, ~_IS_FOLDED))


# Fold a learning into another, and unfold it.


class Folded(NamedTuple):
    failure_id: str
    session_id: str
    project_id: int
    #: That of its learning, which is another than its own in a merged pattern.
    fingerprint: str
    folded_into: str
    call_id: str
    call_key: str
    captured_at: float
    fixed_at: float | None

    @staticmethod
    def of(stored: StoredFailure, fingerprint: str, heir_id: str) -> Folded:
        one = stored.failure
        own = one.call_id, stored.call_key, one.at, one.fix.at if one.fix else None
        return Folded(one.id, stored.session_id, stored.project_id, fingerprint, heir_id, *own)

    def copy_of(self, heir: StoredFailure) -> StoredFailure:
        fix = heir.failure.fix and replace(heir.failure.fix, at=self.fixed_at)
        own = replace(heir.failure, id=self.failure_id, call_id=self.call_id, at=self.captured_at)
        return replace(
            heir,
            failure=replace(own, fix=fix, tried=(COPIED,)),
            project_id=self.project_id,
            session_id=self.session_id,
            call_key=self.call_key,
            correction=None,
        )


def is_copy(failure: Failure) -> bool:
    return COPIED in failure.tried


def has_folded(connection: Connection) -> bool:
    # The least of an index is found at once, whatever the planner knows of the table.
    return rows(connection, "SELECT min(folded_into) FROM pruned")[0][0] is not None


def fold(connection: Connection, pairs: Sequence[tuple[Folded, StoredFailure]]) -> None:
    """Fold whole learnings, given each of their failures with its heir."""
    if not pairs:
        return
    upsert(connection, pruned, [one._asdict() for one, _ in pairs])
    for batch in in_batches(one.failure_id for one, _ in pairs):
        connection.execute(failures.delete().where(failures.c.id.in_(batch)))
    heirs = {(one.session_id, one.fingerprint): heir.session_id for one, heir in pairs}
    for fingerprint in {key[1] for key in heirs}:
        theirs = _LEARNING.session_id.in_([key[0] for key in heirs if key[1] == fingerprint])
        connection.execute(
            session_learnings.delete().filter_by(fingerprint=fingerprint).where(theirs)
        )
    _reweigh(connection, Counter((heir, key[1]) for key, heir in heirs.items()), 1)


def bearing_on(connection: Connection, by: By, values: Iterable[object]) -> list[Folded]:
    """The folded failures that have one of these values, or whose heir's learning has.

    With each come the others of its learning.
    """
    own = "failure_id" if by == "id" else by
    of_heirs = f"""
        SELECT pruned.session_id, pruned.fingerprint FROM failures
        JOIN pruned ON folded_into = failures.id WHERE failures.{by} IN :among"""
    if by == "fingerprint":  # only by way of the projects does an index find one
        queries = [f"{of_heirs} AND failures.project_id IN (SELECT id FROM projects)"]
    else:
        theirs = f"WHERE {own} IN :among AND folded_into IS NOT NULL"
        queries = [of_heirs, f"SELECT session_id, fingerprint FROM pruned {theirs}"]
    values = list(filter(None, values))
    keys = {tuple(row) for query in queries for row in rows_among(connection, query, values)}
    query = select(*(pruned.c[name] for name in Folded._fields)).where(_IS_FOLDED)
    return [
        Folded(*row)
        for batch in in_batches(session_id for session_id, _ in keys)
        for row in connection.execute(query.where(pruned.c.session_id.in_(batch)))
        if (row.session_id, row.fingerprint) in keys
    ]


def unfold(connection: Connection, found: Sequence[Folded]) -> list[StoredFailure]:
    """Give whole learnings their rows again, and return the copies that are to be stored.

    In a store that was recovered, a heir, its learning or a session may be missing.
    """
    heirs = _heirs_of(connection, found)
    query = "SELECT id FROM sessions WHERE id IN :among"
    known = {row[0] for row in rows_among(connection, query, (one.session_id for one in found))}
    groups: dict[tuple[str, str], list[Folded]] = {}
    for one in found:
        if one.folded_into in heirs and one.session_id in known:
            groups.setdefault((one.session_id, one.fingerprint), []).append(one)
    sources = {key: (heirs[some[0].folded_into].session_id, key[1]) for key, some in groups.items()}
    summed = {
        (row["session_id"], row["fingerprint"]): row
        for batch in in_batches(session_id for session_id, _ in sources.values())
        for row in connection.execute(
            select(session_learnings).where(_LEARNING.session_id.in_(batch))
        ).mappings()
    }
    learnings = [
        {**summed[sources[key]], "session_id": key[0], "weight": 1, "tried": [COPIED]}
        | {"created_at": min(one.captured_at for one in some)}
        | {"last_seen_at": max(one.captured_at for one in some)}
        for key, some in groups.items()
        if sources[key] in summed
    ]
    if learnings:
        connection.execute(
            insert(connection, session_learnings).on_conflict_do_nothing(), learnings
        )
        _reweigh(connection, Counter(sources.values()), -1)
    for batch in in_batches(one.failure_id for one in found):
        connection.execute(pruned.delete().where(pruned.c.failure_id.in_(batch)))
    return [one.copy_of(heirs[one.folded_into]) for some in groups.values() for one in some]


def _heirs_of(connection: Connection, found: Iterable[Folded]) -> dict[str, StoredFailure]:
    ids = list({one.folded_into for one in found})
    return {heir.failure.id: heir for heir in whole(connection, ids)}


def _reweigh(connection: Connection, counts: Counter[tuple[str, str]], sign: int) -> None:
    touch_learnings(connection, ((fingerprint, 0) for _, fingerprint in counts))
    key: dict[str, Any] = {"session_id": bindparam("session"), "fingerprint": bindparam("error")}
    change = session_learnings.update().filter_by(**key)
    connection.execute(
        change.values(weight=_LEARNING.weight + bindparam("more")),
        [{"session": one[0], "error": one[1], "more": sign * n} for one, n in counts.items()],
    )


# Read as if nothing had been folded.


def copies(connection: Connection, project_ids: Sequence[int]) -> Iterator[StoredFailure]:
    """The folded failures of these projects, as they would be unfolded."""
    query = select(*(pruned.c[name] for name in Folded._fields))
    query = query.where(_IS_FOLDED, pruned.c.project_id.in_(project_ids))
    query = query.order_by(pruned.c.captured_at, pruned.c.failure_id)
    found = connection.execute(query.execution_options(yield_per=_AT_ONCE))
    for some in in_lists(map(Folded._make, found), _AT_ONCE):
        heirs = _heirs_of(connection, some)
        yield from (one.copy_of(heirs[one.folded_into]) for one in some if one.folded_into in heirs)


def every_failure(connection: Connection) -> FromClause:
    """For counting. It has the name of `failures`, so `visible_in` holds for it too."""
    if not has_folded(connection):
        return failures
    own = "session_id", "project_id", "captured_at"
    alike = "fingerprint", "tool", "program", "source", "file", "solution", "problem"
    folded = select(
        pruned.c.failure_id, *(pruned.c[name] for name in own), *(_HEIR.c[name] for name in alike)
    )
    stored = select(*(failures.c[name] for name in ("id", *own, *alike)))
    return union_all(stored, folded.select_from(_WITH_HEIR)).subquery("failures")


def every_learning(connection: Connection) -> FromClause:
    """For counting what a `weight` can't say: in which session, or when."""
    if not has_folded(connection):
        return session_learnings
    own = "session_id", "project_id", "fingerprint"
    alike: list[Any] = [_LEARNING[name] for name in ("solution", "wasted_calls")]
    key = [*(pruned.c[name] for name in own), *alike]
    is_heirs = _LEARNING.session_id == _HEIR.c.session_id
    folded = (
        select(*key, func.min(pruned.c.captured_at), func.max(pruned.c.captured_at))
        .select_from(_WITH_HEIR)
        .join(session_learnings, is_heirs & (_LEARNING.fingerprint == pruned.c.fingerprint))
        .group_by(*key)
    )
    times = _LEARNING.created_at, _LEARNING.last_seen_at
    stored = select(*(_LEARNING[name] for name in own), *alike, *times)
    return union_all(stored, folded).subquery("every_learning")
