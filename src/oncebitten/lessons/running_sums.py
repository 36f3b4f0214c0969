"""What each pattern's learnings add up to, without reading the old ones again.

A frequent fingerprint keeps its sums up to the start of yesterday, and a refresh adds the learnings
since. A write that changes an earlier one says so in `store.touched`, and the sums begin afresh.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import JSON, ColumnElement, Connection, func, literal_column, select

from oncebitten.core.pattern import DAY_S
from oncebitten.store.database import upsert
from oncebitten.store.fast.failures import Place
from oncebitten.store.schema import learning_sums, session_learnings
from oncebitten.store.touched import Scope

#: Fewer learnings are as quick to add up again.
_WORTH_KEEPING = 20
_LEARNING = session_learnings.c
_PLACE = (_LEARNING.project_id, _LEARNING.fingerprint)


class Story(NamedTuple):
    """The sessions of a pattern that went alike."""

    sessions: int
    latest_at: float
    #: The latest, which stands for them all.
    session_id: str


class Sums(NamedTuple):
    occurrences: int
    resolved: int
    wasted_calls: int
    agents: list[str]
    last_seen: float
    stories: dict[str, Story]

    def then(self, later: Sums) -> Sums:
        stories = dict(self.stories)
        for name, story in later.stories.items():
            earlier = stories[name].sessions if name in stories else 0
            stories[name] = story._replace(sessions=earlier + story.sessions)
        return Sums(
            self.occurrences + later.occurrences,
            self.resolved + later.resolved,
            self.wasted_calls + later.wasted_calls,
            sorted({*self.agents, *later.agents}),
            max(self.last_seen, later.last_seen),
            stories,
        )


_decode = msgspec.json.Decoder(dict[int, Sums]).decode


def counted_afresh(connection: Connection, scope: Scope) -> dict[Place, Sums]:
    return _between(connection, scope.fingerprints, None, None)


def carried_forward(
    connection: Connection, scope: Scope, changed_since: Mapping[str, float | None], now: float
) -> dict[Place, Sums]:
    """The same as `counted_afresh`. Within `derive`, since it stores the sums for next time."""
    found: dict[Place, Sums] = {}
    kept_until, outdated = dict[str, float](), []
    theirs = select(learning_sums).where(learning_sums.c.fingerprint.in_(scope.fingerprints))
    for fingerprint, until, content in connection.execute(theirs):
        since = changed_since.get(fingerprint)
        if since is not None and since <= until + 1:  # a stored time is rounded
            outdated.append(fingerprint)
        else:
            kept_until[fingerprint] = until
            found |= {(number, fingerprint): one for number, one in _decode(content).items()}
    if outdated:
        connection.execute(learning_sums.delete().where(learning_sums.c.fingerprint.in_(outdated)))
    horizon = (now // DAY_S - 1) * DAY_S
    alike, tails = defaultdict(list), defaultdict[float, list[str]](list)
    for fingerprint in scope.fingerprints:
        alike[kept_until.get(fingerprint)].append(fingerprint)
    for until, some in alike.items():
        if until is None or until < horizon:
            _add(found, _between(connection, some, until, horizon))
            _keep(connection, found, set(some), until := horizon)
        tails[until] += some
    for until, some in tails.items():
        _add(found, _between(connection, some, until, None))
    return found


def forget_all(connection: Connection) -> None:
    connection.execute(learning_sums.delete())


def _add(found: dict[Place, Sums], later: Mapping[Place, Sums]) -> None:
    for place, sums in later.items():
        found[place] = found[place].then(sums) if place in found else sums


def _keep(
    connection: Connection, found: Mapping[Place, Sums], fingerprints: set[str], until: float
) -> None:
    by_project: defaultdict[str, dict[int, Sums]] = defaultdict(dict)
    for (project_id, fingerprint), sums in found.items():
        if fingerprint in fingerprints:
            by_project[fingerprint][project_id] = sums
    rows = [
        {"fingerprint": name, "until": until, "content": msgspec.json.encode(some).decode()}
        for name, some in by_project.items()
        if sum(one.occurrences for one in some.values()) >= _WORTH_KEEPING
    ]
    upsert(connection, learning_sums, rows)


def _between(
    connection: Connection, fingerprints: Collection[str], after: float | None, until: float | None
) -> dict[Place, Sums]:
    """The database does the adding."""
    where = Scope(frozenset(fingerprints)).holds(session_learnings)
    if after is not None:
        where &= _LEARNING.created_at > after
    if until is not None:
        where &= _LEARNING.created_at <= until
    as_list = func.json_group_array if connection.dialect.name == "sqlite" else func.json_agg
    query = select(
        *_PLACE,
        func.sum(_LEARNING.weight),
        func.coalesce(func.sum(_LEARNING.weight).filter(_LEARNING.solution.is_not(None)), 0),
        func.sum(_LEARNING.wasted_calls * _LEARNING.weight),
        as_list(_LEARNING.agent_name.distinct(), type_=JSON),
        func.max(_LEARNING.last_seen_at),
    )
    found = {
        (row[0], row[1]): Sums(row[2], row[3], row[4], sorted(row[5]), row[6], {})
        for row in connection.execute(query.where(where).group_by(*_PLACE))
    }
    if found:
        _add_stories(connection, where, found)
    return found


def _add_stories(
    connection: Connection, where: ColumnElement[bool], found: Mapping[Place, Sums]
) -> None:
    # One that was stored before there were stories is a story of its own.
    story = func.coalesce(func.nullif(_LEARNING.story, literal_column("''")), _LEARNING.session_id)
    stories = (
        select(*_PLACE, story.label("story"), func.sum(_LEARNING.weight).label("sessions"))
        .add_columns(func.max(_LEARNING.created_at).label("latest"))
        .where(where)
        .group_by(*_PLACE, story)
        .subquery()
    )
    representative = (
        select(func.min(_LEARNING.session_id))
        .where(*(column == stories.c[column.name] for column in _PLACE))
        .where(_LEARNING.created_at == stories.c.latest, story == stories.c.story)
        .scalar_subquery()
    )
    for project_id, fingerprint, name, *rest in connection.execute(select(stories, representative)):
        if sums := found.get((project_id, fingerprint)):  # outside `derive`, it may be newer
            sums.stories[name] = Story(*rest)
