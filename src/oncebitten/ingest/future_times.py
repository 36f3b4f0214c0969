"""A time in the future counts as the moment at which it was first seen.

That moment stands when the same record is read again, or it would count anew each time.
"""

from __future__ import annotations

from dataclasses import replace

from oncebitten.core.failure import Failure, StoredFailure
from oncebitten.core.session import Session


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
