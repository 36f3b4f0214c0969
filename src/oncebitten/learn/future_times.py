"""A time in the future counts as the moment at which it was first seen.

That moment stands when the same record is read again, or it would count anew each time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from oncebitten.learn.costs import Slice
from oncebitten.model.failure import Failure, StoredFailure
from oncebitten.model.session import Session

#: Stored times and sums are rounded.
_SAME_TIME_S, _SAME_DOLLARS = 1e-3, 1e-6


def is_same_work(session: Session, known: Session | None) -> bool:
    """Whether the session has done nothing since it was stored as `known`."""
    return known is not None and (session.cost_usd, session.turns) == (known.cost_usd, known.turns)


def cap_session(session: Session, present: float, known: Session | None = None) -> Session:
    start, end = session.started_at or 0.0, session.ended_at or 0.0
    if max(start, end) <= present:
        return session
    if known and is_same_work(session, known):
        present = min(present, known.ended_at or present)
    return replace(session, started_at=min(start, present), ended_at=min(end, present))


def cap_failure(failure: Failure, present: float, known: StoredFailure | None = None) -> Failure:
    if failure.at > present:
        failure = replace(failure, at=min(present, known.failure.at) if known else present)
    if failure.fix and (failure.fix.at or 0.0) > present:
        first_seen = known and known.failure.fix and known.failure.fix.at
        failure = replace(failure, fix=replace(failure.fix, at=min(present, first_seen or present)))
    return failure


def cap_spending(
    slices: Sequence[Slice], present: float, known: Sequence[Slice] = (), *, is_same: bool = False
) -> Sequence[Slice]:
    """The `known` dollars stay where they are, and only the rest is spent at `present`.

    With `is_same`, as from `is_same_work`, that holds even once the clock has caught up.
    """
    last = max((at for at, _ in slices), default=0.0)
    has_moved = is_same and known and last > max(known)[0] + _SAME_TIME_S
    if last <= present and not has_moved:
        return slices
    past = {at: dollars for at, dollars in known or slices if at <= present}
    total, recorded = sum(dollars for _, dollars in slices), sum(past.values())
    if recorded > total + _SAME_DOLLARS:
        return [(at, dollars * total / recorded) for at, dollars in past.items()]
    if total > recorded + _SAME_DOLLARS:
        at = round(present, 6)
        past[at] = past.get(at, 0.0) + total - recorded
    return list(past.items())
