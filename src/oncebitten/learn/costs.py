"""What a session cost, when it was spent, and the hours in which an agent spent too much."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from oncebitten.learn.analysis import Analysis
from oncebitten.learn.findings import is_over
from oncebitten.model.pattern import HOUR_S
from oncebitten.model.session import Session, Usage

#: A time, and what was spent in the minutes up to it.
Slice = tuple[float, float]

_SLICE_S = 300
_MAX_EVEN_SLICES = 288


def copied_turns(analysis: Analysis, seen: Collection[str]) -> int:
    """How many turns a session that is read for the first time has from one that it resumed."""
    is_known = [any(one in seen for one in ids) for ids in analysis.call_ids]
    copied = is_known.index(False) if False in is_known else len(is_known)
    if not (copied and analysis.places):
        return 0
    turn, prompt = analysis.places[copied - 1]
    if copied < len(is_known) and analysis.places[copied][1] == prompt:
        return turn
    # The replies that closed that prompt were copied too.
    return max([turn, *(one.turn for one in analysis.session.usage if one.prompt == prompt)])


def charged(
    session: Session, copied: int, price: Callable[[Usage, float], float | None]
) -> tuple[Session, list[Slice]]:
    """The session with only its own tokens and cost, and the shape of its spending in time."""
    session, end = replace(session, copied_turns=copied), session.ended_at or 0.0
    if copied:
        if session.usage:
            session.count(tuple(one for one in session.usage if one.turn > copied))
        # A client's total may or may not hold what was copied.
        session.cost_usd = None
    used = [one for one in session.usage if any(one.tokens)]
    given = [one.cost_usd for one in used if one.cost_usd is not None]
    if used and len(given) == len(used):
        weights = given
        session.cost_usd = sum(given) if session.cost_usd is None else session.cost_usd
    elif session.cost_usd is None:
        prices = [
            price(one if one.model else one._replace(model=session.model), one.at or end)
            for one in used
        ]
        weights = [dollars or 0.0 for dollars in prices]
        if prices and None not in prices:
            session.cost_usd, session.is_cost_estimated = round(sum(weights), 6), True
        else:
            weights = [sum(one.tokens) for one in used]
    else:
        weights = [sum(one.tokens) for one in used]
    if any(one.is_total or one.at is None for one in used):
        return session, even_shape(session)
    slices: dict[float, Slice] = {}
    for one, weight in zip(used, weights, strict=True):
        at = one.at or end
        latest, total = slices.get(at // _SLICE_S, (at, 0.0))
        slices[at // _SLICE_S] = max(latest, at), total + weight
    return session, sorted(slices.values())


def even_shape(session: Session) -> list[Slice]:
    """For a session of which only the start and the end are known."""
    end = session.ended_at or 0.0
    length = max(0.0, end - (session.started_at or end))
    if length > _MAX_EVEN_SLICES * _SLICE_S:
        count = _MAX_EVEN_SLICES
        return [(end - length * number / count, 1.0) for number in reversed(range(count))]
    # Whole slices back from the end, so that any hour holds exactly an hour's share.
    whole, rest = divmod(length, _SLICE_S)
    shape = [(end - _SLICE_S * number, float(_SLICE_S)) for number in reversed(range(int(whole)))]
    return [(end - _SLICE_S * whole, rest or 1.0), *shape] if rest >= 1 or not whole else shape


def spread(session: Session, shape: Sequence[Slice]) -> list[Slice]:
    """The session's cost, shared out in the proportions of the shape."""
    if not session.cost_usd:
        return []
    if not any(weight for _, weight in shape):
        shape = even_shape(session)
    total = sum(weight for _, weight in shape)
    return [(at, session.cost_usd * weight / total) for at, weight in shape if weight]


def overspends(
    slices: Sequence[Slice], since: float, until: float, limit: float, known: Sequence[float]
) -> Iterator[tuple[int, float]]:
    """The place of each slice that ends an hour over the limit, with that hour's total.

    `slices` are one agent's, in order. None is within an hour of another, or of a `known` one.
    """
    times = [at for at, _ in slices]
    totals = [0.0, *accumulate(dollars for _, dollars in slices)]
    taken = list(known)
    for index, at in enumerate(times):
        if since <= at <= until:
            total = totals[bisect_right(times, at)] - totals[bisect_right(times, at - HOUR_S)]
            if is_over(total, limit) and all(abs(at - other) >= HOUR_S for other in taken):
                taken.append(at)
                yield index, total
