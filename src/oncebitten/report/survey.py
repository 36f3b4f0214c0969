"""All that the report shows, however large the store. Looking never creates a store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    and_,
    case,
    cast,
    exists,
    extract,
    func,
    select,
    tuple_,
)

from oncebitten.browse import advice_effects
from oncebitten.browse.advice_effects import AdviceCounts, Effects
from oncebitten.browse.fast_list import project_names
from oncebitten.browse.health import health_of
from oncebitten.browse.json_shapes import Json, iso, of_pattern
from oncebitten.browse.metrics import Health
from oncebitten.core.pattern import DAY_S, HOUR_S, INCIDENT_SESSIONS, Pattern
from oncebitten.core.project import Project
from oncebitten.lessons import patterns
from oncebitten.lessons.served import served_patterns
from oncebitten.lessons.synthesis import as_of
from oncebitten.store import pruned, verdicts
from oncebitten.store.database import Database
from oncebitten.store.failures import IS_CALL, visible_in
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.schema import (
    failures,
    knowledge_patterns,
    session_learnings,
)
from oncebitten.store.schema import verdicts as verdict_rows

_MAX_BARS = 45
_BAR_DAYS = (1, 7, 28)
_MIN_BARS = 7

#: Why a fix is kept from agents. "gone": it names a file that is no longer there.
Hold = Literal["invalid", "gone", "risky", "untrusted"]
Ranking = Literal["fixed", "unfixed", "withheld", "frequent"]
_PATTERN, _VERDICT = knowledge_patterns.c, verdict_rows.c
_IS_REPEAT = (_PATTERN.occurrences > 1) & ~_PATTERN.weak
_IS_GONE = exists().where(
    _VERDICT.kind == "mark",
    _VERDICT.detail == "gone",
    _VERDICT.project_id == _PATTERN.project_id,
    _VERDICT.advice == _PATTERN.solution,
)
_IS_UNTRUSTED = tuple_(_PATTERN.project_id, _PATTERN.fingerprint).in_(
    select(failures.c.project_id, failures.c.fingerprint).where(
        failures.c.id.in_(select(_VERDICT.detail).filter_by(kind="correction", is_from_file=True)),
        ~failures.c.is_trusted,
    )
)
_HOLD = case(
    (_PATTERN.status == "invalid", "invalid"),
    (_IS_GONE, "gone"),
    (_PATTERN.withheld.is_not(None), "risky"),
    (_IS_UNTRUSTED, "untrusted"),
)
_RANKINGS: dict[Ranking, tuple[ColumnElement[bool], ColumnElement[Any]]] = {
    "fixed": (_IS_REPEAT & _PATTERN.solution.is_not(None) & ~_IS_GONE, _PATTERN.wasted_calls),
    "unfixed": (_IS_REPEAT & _PATTERN.solution.is_(None) & _HOLD.is_(None), _PATTERN.occurrences),
    "withheld": (_HOLD.is_not(None), _PATTERN.wasted_calls),
    "frequent": (_IS_REPEAT, _PATTERN.occurrences),
}

INCIDENT_DAYS = 30
_MAX_INCIDENTS = 10
_MAX_ROWS: dict[Ranking, int] = {"fixed": 50, "unfixed": 50, "withheld": 50, "frequent": 20}


# Gather daily counts into few enough bars to draw.


@dataclass(frozen=True, slots=True)
class Timeline:
    days_per_bar: int = 1
    #: Of each bar, in Unix seconds.
    starts: list[float] = field(default_factory=list)
    #: The failures in each bar, by category, the largest category first.
    failures: dict[str, list[int]] = field(default_factory=dict)


def timeline_of(by_day: Sequence[tuple[int, str, int]]) -> Timeline:
    """Group daily counts into bars up to the latest failure. What is too old to fit is left out."""
    if not by_day:
        return Timeline()
    first, last = min(by_day)[0], max(by_day)[0]
    step = next((days for days in _BAR_DAYS if (last - first) // days < _MAX_BARS), _BAR_DAYS[-1])
    bars = min(max((last - first) // step + 1, _MIN_BARS), _MAX_BARS)
    start = last + 1 - bars * step
    series: dict[str, list[int]] = {}
    for day, category, number in by_day:
        if day >= start:
            series.setdefault(category, [0] * bars)[(day - start) // step] += number
    return Timeline(
        step,
        [(start + bar * step) * DAY_S for bar in range(bars)],
        dict(sorted(series.items(), key=lambda item: (-sum(item[1]), item[0]))),
    )


# The patterns that most deserve a person's time, picked and counted by the database.


@dataclass(frozen=True, slots=True)
class Repeats:
    """Errors that came back in a later session. Those too general to have one fix are left out."""

    errors: int = 0
    times: int = 0
    wasted_calls: int = 0


class Ranked(NamedTuple):
    #: Of the first few patterns, in order.
    ids: list[str]
    #: How many there are in all, and what their repeats cost.
    total: int
    wasted_calls: int


def _count_repeats(connection: Connection, project_ids: Sequence[int]) -> Repeats:
    sums = (func.sum(one) for one in (_PATTERN.occurrences - 1, _PATTERN.wasted_calls))
    query = select(func.count(), *sums).where(_PATTERN.project_id.in_(project_ids), _IS_REPEAT)
    return Repeats(*(number or 0 for number in connection.execute(query).one()))


def _first_ranked(
    connection: Connection, project_ids: Sequence[int], ranking: Ranking, limit: int
) -> Ranked:
    where, measure = _RANKINGS[ranking]
    query = (
        select(_PATTERN.id, func.count().over(), func.sum(_PATTERN.wasted_calls).over())
        .where(_PATTERN.project_id.in_(project_ids), where)
        .order_by(
            measure.desc(), _PATTERN.priority.desc(), _PATTERN.wasted_calls.desc(), _PATTERN.id
        )
    )
    rows = connection.execute(query.limit(limit)).all()
    return Ranked([row[0] for row in rows], *(rows[0][1:] if rows else (0, 0)))


def awaiting_approval(connection: Connection, project_ids: Sequence[int]) -> int:
    query = select(func.count()).where(_PATTERN.project_id.in_(project_ids), _HOLD == "risky")
    return connection.execute(query.select_from(knowledge_patterns)).scalar_one()


def _holds_of(connection: Connection, pattern_ids: Sequence[str]) -> dict[str, Hold | None]:
    rows = connection.execute(select(_PATTERN.id, _HOLD).where(_PATTERN.id.in_(pattern_ids)))
    return {row[0]: row[1] for row in rows}


def latest_command(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> str:
    """The command that last failed with a pattern's error, or empty if there is none.

    The pattern's own fingerprint comes first in `fingerprints`.
    """
    # By way of the learnings, whose index gives the latest without reading the others.
    session = (
        select(session_learnings.c.session_id)
        .filter_by(project_id=project_id, fingerprint=fingerprints[0])
        .order_by(session_learnings.c.created_at.desc())
        .limit(1)
    )
    query = select(failures.c.command).where(
        failures.c.session_id == session.scalar_subquery(),
        failures.c.fingerprint.in_(fingerprints),
        IS_CALL,
    )
    return connection.scalar(query.order_by(failures.c.captured_at.desc()).limit(1)) or ""


def sessions_by_agent(
    connection: Connection, pattern_ids: Sequence[str]
) -> dict[str, dict[str, int]]:
    """For each pattern, in how many sessions each agent met it."""
    group = _PATTERN.id, session_learnings.c.agent_name
    query = select(*group, func.sum(session_learnings.c.weight)).where(
        is_of_pattern(session_learnings.c), _PATTERN.id.in_(pattern_ids)
    )
    found: dict[str, dict[str, int]] = {pattern_id: {} for pattern_id in pattern_ids}
    for pattern_id, agent, sessions in connection.execute(query.group_by(*group).order_by(*group)):
        found[pattern_id][agent] = sessions
    return found


def is_of_pattern(columns: Any) -> ColumnElement[bool]:
    return and_(*(columns[name] == _PATTERN[name] for name in ("project_id", "fingerprint")))


# How many failures came: in all, day by day, and in bursts.


class Burst(NamedTuple):
    pattern_id: str
    #: When it was last an incident, and the most sessions that met it in one hour.
    at: float
    sessions: int


def failures_and_sessions(connection: Connection, project_ids: Sequence[int]) -> tuple[int, int]:
    """Count failures and sessions. Cheaper than `subjects.Totals`, which takes more passes."""
    every = pruned.every_failure(connection).c
    query = select(func.count(), func.count(every.session_id.distinct()))
    found, sessions = connection.execute(query.where(visible_in(project_ids), IS_CALL)).one()
    return found, sessions


def failures_by_day(
    connection: Connection, project_ids: Sequence[int], now: float
) -> list[tuple[int, str, int]]:
    """Days since 1970 in UTC, categories and counts, of the failures that `stats` counts."""
    every = pruned.every_failure(connection).c
    each = (
        select(
            (_seconds(every.captured_at) // DAY_S).label("day"),
            every.problem["category"].as_string().label("category"),
        )
        .where(visible_in(project_ids), IS_CALL, every.captured_at <= now)
        .subquery()
    )
    rows = connection.execute(select(each, func.count()).group_by(*each.c))
    return [(day, category, number) for day, category, number in rows]


def _find_bursts(
    connection: Connection, project_ids: Sequence[int], since: float, now: float
) -> list[Burst]:
    """The patterns that were an incident at some time between the two, the latest first."""
    learning = pruned.every_learning(connection).c
    error = learning.project_id, learning.fingerprint
    hot = func.count().over(
        partition_by=error, order_by=_seconds(learning.created_at), range_=(1 - HOUR_S, 0)
    )
    hours = (
        select(*error, learning.created_at, hot.label("hot"))
        .where(learning.project_id.in_(project_ids))
        .where(learning.created_at > since - HOUR_S, learning.created_at <= now)
        .subquery()
    )
    pattern_id, latest = knowledge_patterns.c.id, func.max(hours.c.created_at)
    query = (
        select(pattern_id, latest, func.max(hours.c.hot))
        .where(is_of_pattern(hours.c), hours.c.hot >= INCIDENT_SESSIONS, hours.c.created_at > since)
        .group_by(pattern_id)
        .order_by(latest.desc(), pattern_id)
    )
    return [Burst(*row) for row in connection.execute(query)]


def _seconds(moment: ColumnElement[Any]) -> ColumnElement[int]:
    # PostgreSQL keeps the fraction, which a cast alone would round up into the next day.
    return cast(func.floor(extract("epoch", moment)), BigInteger)


# The whole survey.


@dataclass(frozen=True, slots=True)
class Entry:
    pattern: Pattern
    #: The latest command that failed with this error.
    command: str
    hold: Hold | None
    #: How it has fared as a "hint" and in a "briefing".
    told: dict[str, AdviceCounts]

    @property
    def is_advised(self) -> bool:
        """Whether agents are given its solution. Another fix may be withheld even so."""
        return self.pattern.solution is not None and self.hold not in ("gone", "invalid")


@dataclass(frozen=True, slots=True)
class Survey:
    #: None for the whole store.
    project: str | None
    at: float
    health: Health
    known_projects: list[str] = field(default_factory=list)
    failures: int = 0
    sessions: int = 0
    repeats: Repeats = field(default_factory=Repeats)
    awaiting_approval: int = 0
    timeline: Timeline = field(default_factory=Timeline)
    #: Every pattern that the fields below name, by id.
    entries: dict[str, Entry] = field(default_factory=dict)
    ranked: dict[Ranking, Ranked] = field(
        default_factory=lambda: dict.fromkeys(_MAX_ROWS, Ranked([], 0, 0))
    )
    incidents: list[Burst] = field(default_factory=list)
    incident_total: int = 0
    #: Of the "frequent" patterns.
    sessions_by_agent: dict[str, dict[str, int]] = field(default_factory=dict)
    effects: Effects = field(default_factory=Effects)

    def as_plain(self) -> Json:
        """The JSON that scripts rely on."""
        incidents = [
            {"id": one.pattern_id, "at": iso(one.at), "sessions": one.sessions}
            for one in self.incidents
        ]
        return {
            "project": self.project,
            "as_of": iso(self.at),
            "failures": self.failures,
            "sessions": self.sessions,
            "repeats": asdict(self.repeats),
            "awaiting_approval": self.awaiting_approval,
            "timeline": asdict(self.timeline) | {"starts": list(map(iso, self.timeline.starts))},
            **{
                name: {"total": one.total, "wasted_calls": one.wasted_calls, "ids": one.ids}
                for name, one in self.ranked.items()
            },
            "incidents": {"total": self.incident_total, "latest": incidents},
            "sessions_by_agent": self.sessions_by_agent,
            "patterns": {key: _as_plain(entry) for key, entry in self.entries.items()},
            "effects": asdict(self.effects),
            "health": self.health.as_plain(),
        }


def survey(database: Database, project: Project | None, now: float, *, rescore: bool) -> Survey:
    """Survey one project, or all. `rescore` is for a `now` other than that of the stored scores."""
    name = project.name if project else None
    found = Survey(name, now, health_of(database, project), project_names(database))
    if not database.exists():
        return found
    with database.read() as connection:
        found = _filled(connection, found, project_ids(connection, project))
    if rescore:
        for pattern in as_of(database, [entry.pattern for entry in found.entries.values()], now):
            found.entries[pattern.id] = replace(found.entries[pattern.id], pattern=pattern)
    return found


def _filled(connection: Connection, empty: Survey, ids: list[int]) -> Survey:
    now = empty.at
    failures, sessions = failures_and_sessions(connection, ids)
    ranked = {name: _first_ranked(connection, ids, name, most) for name, most in _MAX_ROWS.items()}
    bursts = _find_bursts(connection, ids, now - INCIDENT_DAYS * DAY_S, now)
    shown = [one.pattern_id for one in bursts[:_MAX_INCIDENTS]]
    shown += [pattern_id for one in ranked.values() for pattern_id in one.ids]
    return replace(
        empty,
        failures=failures,
        sessions=sessions,
        repeats=_count_repeats(connection, ids),
        awaiting_approval=awaiting_approval(connection, ids),
        timeline=timeline_of(failures_by_day(connection, ids, now)),
        entries=_entries(connection, shown, now),
        ranked=ranked,
        incidents=bursts[:_MAX_INCIDENTS],
        incident_total=len(bursts),
        sessions_by_agent=sessions_by_agent(connection, ranked["frequent"].ids),
        effects=advice_effects.of_projects(connection, ids),
    )


def _entries(connection: Connection, ids: list[str], now: float) -> dict[str, Entry]:
    holds, groups, entries = _holds_of(connection, ids), verdicts.merged_groups(connection), {}
    found = patterns.with_ids(connection, ids, now)
    served = served_patterns(connection, [pattern for _, pattern in found])
    for (project_id, stored), pattern in zip(found, served, strict=True):
        group = groups.get((project_id, pattern.fingerprint), (pattern.fingerprint,))
        command = latest_command(connection, project_id, group)
        told = advice_effects.told_in(connection, [project_id], group)
        hold = holds[pattern.id] or ("invalid" if pattern != stored else None)
        entries[pattern.id] = Entry(pattern, command, hold, told)
    return entries


def _as_plain(entry: Entry) -> Json:
    told = {
        f"{kind}s": asdict(entry.told.get(kind, AdviceCounts())) for kind in ("hint", "briefing")
    }
    return of_pattern(entry.pattern) | {"command": entry.command, "hold": entry.hold} | told
