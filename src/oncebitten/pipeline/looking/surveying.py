"""All that the report shows, however large the store. Looking never creates a store."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import Connection

from oncebitten.model.health import Health
from oncebitten.model.pattern import DAY_S, Pattern
from oncebitten.model.project import Project
from oncebitten.pipeline.advising.served import served_patterns
from oncebitten.pipeline.lessons.ageing import as_of
from oncebitten.pipeline.looking.glancing import project_names
from oncebitten.pipeline.looking.health import health_of
from oncebitten.pipeline.looking.shapes import Json, iso, of_pattern
from oncebitten.pipeline.looking.timeline import Timeline, timeline_of
from oncebitten.store.counts import over_time, rankings, recovery
from oncebitten.store.counts.over_time import Burst
from oncebitten.store.counts.rankings import Hold, Ranked, Ranking, Repeats
from oncebitten.store.counts.recovery import Effects, Told
from oncebitten.store.database import Database
from oncebitten.store.plain.projects import project_ids
from oncebitten.store.rows import merges, patterns

INCIDENT_DAYS = 30
_MAX_INCIDENTS = 10
_MAX_ROWS: dict[Ranking, int] = {"fixed": 50, "unfixed": 50, "withheld": 50, "frequent": 20}


@dataclass(frozen=True, slots=True)
class Entry:
    pattern: Pattern
    #: The latest that failed so.
    command: str
    hold: Hold | None
    #: How it has fared as a "hint" and in a "briefing".
    told: dict[str, Told]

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
    """Of one project, or of all. `rescore`: `now` is not the time of the stored scores."""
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
    failures, sessions = over_time.failures_and_sessions(connection, ids)
    ranked = {name: rankings.first(connection, ids, name, most) for name, most in _MAX_ROWS.items()}
    bursts = over_time.bursts(connection, ids, now - INCIDENT_DAYS * DAY_S, now)
    shown = [one.pattern_id for one in bursts[:_MAX_INCIDENTS]]
    shown += [pattern_id for one in ranked.values() for pattern_id in one.ids]
    return replace(
        empty,
        failures=failures,
        sessions=sessions,
        repeats=rankings.repeats(connection, ids),
        awaiting_approval=rankings.awaiting_approval(connection, ids),
        timeline=timeline_of(over_time.failures_by_day(connection, ids, now)),
        entries=_entries(connection, shown, now),
        ranked=ranked,
        incidents=bursts[:_MAX_INCIDENTS],
        incident_total=len(bursts),
        sessions_by_agent=rankings.sessions_by_agent(connection, ranked["frequent"].ids),
        effects=recovery.of_projects(connection, ids),
    )


def _entries(connection: Connection, ids: list[str], now: float) -> dict[str, Entry]:
    holds, groups, entries = rankings.holds(connection, ids), merges.groups(connection), {}
    found = patterns.with_ids(connection, ids, now)
    served = served_patterns(connection, [pattern for _, pattern in found])
    for (project_id, stored), pattern in zip(found, served, strict=True):
        group = groups.get((project_id, pattern.fingerprint), (pattern.fingerprint,))
        command = rankings.latest_command(connection, project_id, group)
        told = recovery.told_in(connection, [project_id], group)
        hold = holds[pattern.id] or ("invalid" if pattern != stored else None)
        entries[pattern.id] = Entry(pattern, command, hold, told)
    return entries


def _as_plain(entry: Entry) -> Json:
    told = {f"{kind}s": asdict(entry.told.get(kind, Told())) for kind in ("hint", "briefing")}
    return of_pattern(entry.pattern) | {"command": entry.command, "hold": entry.hold} | told
