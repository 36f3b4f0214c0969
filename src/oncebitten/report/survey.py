"""All that the report shows, however large the store. Looking never creates a store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import Connection, func, select

from oncebitten.browse import advice_effects
from oncebitten.browse.advice_effects import AdviceCounts, Effects
from oncebitten.browse.cures import Curer, advised_errors
from oncebitten.browse.fast_list import project_names
from oncebitten.browse.health import health_of
from oncebitten.browse.json_shapes import Json, iso, of_pattern
from oncebitten.browse.metrics import Health
from oncebitten.clients.settings.protocol import Places
from oncebitten.config.origin import project_at
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S, Pattern
from oncebitten.core.project import Project
from oncebitten.lessons import patterns
from oncebitten.lessons.served import served_patterns
from oncebitten.lessons.synthesis import as_of
from oncebitten.report import pattern_rows
from oncebitten.report.checkouts import LocalProject, local_projects, project_in
from oncebitten.report.commands import scope_of
from oncebitten.report.hooks import Hooks, hooks_in
from oncebitten.report.lesson_rows import Lessons, lessons_of
from oncebitten.report.pattern_rows import Burst, Entry, Ranked, Ranking, Repeats
from oncebitten.report.stops import STOP_DAYS, Stops, stops_in
from oncebitten.report.timeline import Timeline, failures_by_day, timeline_of
from oncebitten.store import fleet_files, projects, pruned
from oncebitten.store.database import Database
from oncebitten.store.failures import IS_CALL, visible_in
from oncebitten.store.fast.projects import project_ids

INCIDENT_DAYS = 30
_MAX_INCIDENTS = 10
_MAX_LESSONS = 200
_MAX_ROWS: dict[Ranking, int] = {
    "fixed": 50,
    "unfixed": 100,
    "general": 50,
    "withheld": 50,
    "frequent": 20,
}


@dataclass(frozen=True, slots=True)
class Survey:
    #: None for the whole store.
    project: str | None
    at: float
    health: Health
    known_projects: list[str] = field(default_factory=list)
    #: Those that it covers, by id, and the options that tell a command to cover the same.
    projects: dict[int, LocalProject] = field(default_factory=dict)
    scope: tuple[str, ...] = ("--all",)
    failures: int = 0
    sessions: int = 0
    #: Captures of other projects that `list` and `stats` take in for every project.
    global_failures: int = 0
    repeats: Repeats = field(default_factory=Repeats)
    awaiting_approval: int = 0
    to_review: int = 0
    timeline: Timeline = field(default_factory=Timeline)
    lessons: Lessons = field(default_factory=lambda: Lessons([], 0))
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
    stops: Stops = field(default_factory=Stops)
    hooks: Hooks = field(default_factory=Hooks)
    #: The checkouts that have shared files, whether or not the store has their projects.
    sharing: list[LocalProject] = field(default_factory=list)
    #: Agents here are also told a fleet's lessons, which are not in this store.
    is_fleet_host: bool = False

    @property
    def title(self) -> str:
        if self.project is None:
            return "All projects"
        return next((one.label for one in self.projects.values()), self.project)

    def is_guarded(self, project_ids: Sequence[int]) -> bool:
        return self.hooks.guards(self.projects[one].checkout for one in project_ids)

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
            "timeline": {
                "days_per_bar": self.timeline.days_per_bar,
                "starts": list(map(iso, self.timeline.starts)),
                "failures": self.timeline.by_category(),
                "kinds": self.timeline.failures,
            },
            "lessons": {
                "total": self.lessons.total,
                "costliest": [one.as_plain() for one in self.lessons.rows],
            },
            **{
                name: {"total": one.total, "wasted_calls": one.wasted_calls, "ids": one.ids}
                for name, one in self.ranked.items()
            },
            "incidents": {"total": self.incident_total, "latest": incidents},
            "sessions_by_agent": self.sessions_by_agent,
            "patterns": {key: _as_plain(entry) for key, entry in self.entries.items()},
            "effects": asdict(self.effects),
            "stops": {"total": self.stops.total, "days": STOP_DAYS},
            "health": self.health.as_plain(),
        }


def survey(
    database: Database, project: Project | None, places: Places, now: float, *, rescore: bool
) -> Survey:
    """Survey one project, or all. `rescore` is for a `now` other than that of the stored scores."""
    name = project.name if project else None
    found = Survey(name, now, health_of(database, project), project_names(database))
    if database.exists():
        advising, silenced = _with_solutions(database, now if rescore else None)
        with database.read() as connection:
            ids = project_ids(connection, project)
            found = _with_counts(connection, found, ids, silenced)
            found = _with_lessons(connection, found, ids, advising, places)
    if rescore:
        for pattern in as_of(database, [entry.pattern for entry in found.entries.values()], now):
            found.entries[pattern.id] = replace(found.entries[pattern.id], pattern=pattern)
    local = list(found.projects.values())
    checkouts = [one.checkout for one in local if one.checkout]
    if not (project and local) and places.project not in checkouts:
        checkouts.insert(0, places.project)
        here = project_in(places.project)
        local += [here] if name in (None, here.project.name) else []
    return replace(
        found,
        hooks=hooks_in(places, checkouts),
        sharing=[one for one in local if one.files],
        is_fleet_host=os.path.exists(os.path.join(home_folder(), fleet_files.SNAPSHOT)),
    )


def _with_solutions(database: Database, clock: float | None) -> tuple[list[Pattern], list[str]]:
    """The patterns that advise something, and the ids of those whose advice is silenced.

    They are of all projects, since a lesson about the machine spans them.
    """
    with database.read() as connection:
        stored = patterns.without_windows(connection, pattern_rows.HAS_FIX)
        served = served_patterns(connection, [pattern for _, pattern in stored])
    advising = [one for one in served if one.solution]
    silenced = [one.id for one in served if not one.solution]
    return advising if clock is None else as_of(database, advising, clock), silenced


def _with_counts(
    connection: Connection, found: Survey, ids: list[int], silenced: Sequence[str]
) -> Survey:
    now = found.at
    failures, sessions, global_failures = _count_failures(connection, ids)
    ranked = pattern_rows.first_ranked(connection, ids, silenced, _MAX_ROWS)
    risky, to_review = pattern_rows.count_risky(connection, ids)
    bursts = pattern_rows.find_bursts(connection, ids, now - INCIDENT_DAYS * DAY_S, now)
    shown = [one.pattern_id for one in bursts[:_MAX_INCIDENTS]]
    drawn = {*shown, *ranked["unfixed"].ids, *ranked["general"].ids}
    shown += [pattern_id for one in ranked.values() for pattern_id in one.ids]
    return replace(
        found,
        failures=failures,
        sessions=sessions,
        global_failures=global_failures,
        repeats=pattern_rows.count_repeats(connection, ids),
        awaiting_approval=risky,
        to_review=to_review,
        timeline=timeline_of(failures_by_day(connection, ids, now)),
        entries=pattern_rows.entries_of(connection, shown, drawn, now),
        ranked=ranked,
        incidents=bursts[:_MAX_INCIDENTS],
        incident_total=len(bursts),
        sessions_by_agent=pattern_rows.sessions_by_agent(connection, ranked["frequent"].ids),
        effects=advice_effects.of_projects(connection, ids),
    )


def _count_failures(connection: Connection, ids: Sequence[int]) -> tuple[int, int, int]:
    """The projects' own failures, their sessions, and the others that `stats` counts for them."""
    every = pruned.every_failure(connection).c
    is_own = every.project_id.in_(ids)
    own = func.count().filter(is_own), func.count(every.session_id.distinct()).filter(is_own)
    query = select(*own, func.count()).where(visible_in(ids), IS_CALL)
    failures, sessions, visible = connection.execute(query).one()
    return failures, sessions, visible - failures


def _with_lessons(
    connection: Connection,
    found: Survey,
    ids: list[int],
    advising: Sequence[Pattern],
    places: Places,
) -> Survey:
    is_all, heads = found.project is None, projects.heads_of(connection)
    here = projects.find(connection, project_at(str(places.project)))
    curer = Curer(projects.all_projects(connection), here, places, found.at)
    local = local_projects(connection, ids, curer.checkouts)
    stops = stops_in(connection, local, found.at, is_all=is_all)
    errors = advised_errors(connection, advising, set(ids))
    sole = ids[0] if ids and not is_all else None
    return replace(
        found,
        projects=local,
        scope=scope_of(sole, projects.every_project(connection), heads),
        stops=stops,
        lessons=lessons_of(connection, errors, curer, local, stops, _MAX_LESSONS),
    )


def _as_plain(entry: Entry) -> Json:
    told = {
        f"{kind}s": asdict(entry.told.get(kind, AdviceCounts())) for kind in ("hint", "briefing")
    }
    return of_pattern(entry.pattern) | {"command": entry.command, "hold": entry.hold} | told
