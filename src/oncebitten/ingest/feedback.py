"""Learn from what sessions did with the advice that there was."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from oncebitten import config
from oncebitten.core import identity
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Injection, Use
from oncebitten.core.project import Project
from oncebitten.core.remedy import known_remedy
from oncebitten.fixes.actions import ExecutedCommand
from oncebitten.fixes.analysis import Analysis
from oncebitten.lessons import injections
from oncebitten.lessons.briefings import card_key, word_key
from oncebitten.lessons.feedback import Advised, TriggerWatch, Watchlist, judge_briefing, judge_hint
from oncebitten.lessons.keywords import keywords
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import EVERYWHERE, Source, Sources
from oncebitten.lessons.stops import shell_of, watched_key
from oncebitten.lessons.trigger_guesses import triggers_of
from oncebitten.lessons.triggers import CommandLine, Trigger, top_of
from oncebitten.store import fleet_files, projects
from oncebitten.store.sessions import StoredSession
from oncebitten.store.snapshot import path_in

#: Advice is followed at the start of a command. The rest of a long one is a script or a message.
_COMMAND_CHARS = 200


class Feedback:
    """For one run over sessions, which come oldest first."""

    def __init__(self, *, with_fleet: bool = True) -> None:
        """Without the fleet, nothing is read from this machine's snapshots."""
        self._watched: dict[int, Watchlist] = {}
        self._triggers: dict[int, tuple[TriggerWatch, str]] = {}
        #: A known cause's trigger holds in every project.
        self._causes: dict[str, Trigger] = {}
        self._reads_snapshots = with_fleet
        self._is_host = with_fleet and os.path.exists(path_in(home_folder(), fleet_files.SNAPSHOT))

    def take(
        self,
        connection: Connection,
        analysis: Analysis,
        stored: StoredSession,
        seen: set[str],
        present: float,
    ) -> None:
        """From a session that was just stored. `seen`: calls known before."""
        session_id = stored.id
        watchlist = self._watchlist(connection, stored.project_id)
        executed, given = list(analysis.executed), injections.of_session(connection, session_id)
        fleets = FleetAdvice()
        if self._is_host:
            project = projects.all_projects(connection)[stored.project_id]
            fleets = fleet_advice(project, given, executed)
        for advised in fleets.related:
            watchlist.add(advised)
        for told in given:
            if told.kind == "hint":
                row = injections.suggested_in(connection, session_id, told.fingerprint)
            else:
                row = injections.advice_of_pattern(connection, told.pattern_id)
            if lesson := fleets.briefed.get(told.pattern_id) or (row and Advised.of(*row[:3])):
                if told.kind == "hint":
                    judgement = judge_hint(lesson, executed, analysis.failures)
                else:
                    judgement = judge_briefing(lesson, executed)
                injections.save_judgement(connection, told, judgement)
                if self._is_host:  # its pattern may have no solution here
                    watchlist.add(lesson)
        used = watch(watchlist, analysis, seen)
        used += self._passes(connection, stored.project_id, analysis)
        found = (replace(one, at=min(one.at, present)) for one in used)
        injections.save_uses(connection, session_id, stored.project_id, found)

    def _watchlist(self, connection: Connection, project_id: int) -> Watchlist:
        if project_id not in self._watched:
            watchlist = self._watched[project_id] = Watchlist()
            for row in injections.advice_of_project(connection, project_id):
                watchlist.add(Advised.of(*row[:3]), row[3])
        return self._watched[project_id]

    def _passes(self, connection: Connection, project_id: int, analysis: Analysis) -> Iterator[Use]:
        """The guard's triggers that this session shows to be wrong, its own among them."""
        if project_id not in self._triggers:
            project = projects.all_projects(connection)[project_id]
            self._triggers[project_id] = TriggerWatch(self._causes), project.root
            if self._reads_snapshots:
                self._triggers[project_id][0].add(_known_triggers(project))
        triggers, root = self._triggers[project_id]
        top = top_of(analysis.session.cwd, root)
        for one in analysis.failures:
            if remedy := one.fix and one.fix.remedy:
                shell = shell_of(analysis.session.client, one.tool)
                line = CommandLine(one.full_chain, one.cwd, top, shell)
                for each in (remedy, known_remedy(remedy.cause, "")):
                    triggers.add(triggers_of(each, line, one.command, one.program, one.problem))
        return triggers.passes(analysis, top)


def _known_triggers(project: Project) -> list[Trigger]:
    """A damaged snapshot or config gives none. Others tell of that, and learning does not wait."""
    found: list[Trigger] = []
    with suppress(OncebittenError, OSError), Sources(home_folder(), project) as (own, fleet):
        for source, place in (
            (own, own.project),
            (own, EVERYWHERE),
            (fleet, fleet and fleet.project),
        ):
            found += (source and source.get(watched_key(place))) or ()
        shared = config.load(project.root, home_folder()).lessons
        found += (one["stop"] for one in shared if one["stop"])
    return found


def watch(watchlist: Watchlist, analysis: Analysis, seen: set[str]) -> list[Use]:
    """What a session did about the advice so far, and about its own, which joins the list."""
    for failure in analysis.failures:
        if failure.fix and failure.fix.remedy and not failure.problem.weak:
            advised = Advised.of(failure.problem.fingerprint, failure.fix.remedy, failure.program)
            watchlist.add(advised, failure.command)
    return watchlist.uses(
        list(analysis.executed),
        analysis.failures,
        lambda run: not seen or identity.call_id(analysis.session, run.call_id) not in seen,
    )


# The fleet's advice that bears on a session. This host's database may hold none of it.


@dataclass(slots=True)
class FleetAdvice:
    #: The briefed lessons that were the fleet's, by the pattern's id.
    briefed: dict[str, Advised] = field(default_factory=dict)
    #: The lessons that share a word with a command that worked.
    related: list[Advised] = field(default_factory=list)


def fleet_advice(
    project: Project, told: Sequence[Injection], executed: Sequence[ExecutedCommand]
) -> FleetAdvice:
    found = FleetAdvice()
    # The next exchange replaces a damaged one, and learning does not wait for that.
    with suppress(OncebittenError, OSError), Sources(home_folder(), project) as (own, fleet):
        if fleet is None:
            return found
        for one in told:
            card = fleet.get(card_key(one.pattern_id))
            is_fleets = card and not own.is_corrected(one.fingerprint)
            if is_fleets and (
                card["project"] == fleet.project or not own.get(card_key(card["id"]))
            ):
                found.briefed[one.pattern_id] = _advised(card)
        found.related = _related(fleet, executed)
    return found


def _related(fleet: Source, executed: Sequence[ExecutedCommand]) -> list[Advised]:
    words = {word for run in executed if run.worked for word in keywords(run.text[:_COMMAND_CHARS])}
    keys = (word_key(place, word) for word in words for place in (fleet.project, EVERYWHERE))
    ids = {one for key in keys for one, weight in fleet.get(key) or () if weight >= 1}
    return [_advised(card) for one in ids if (card := fleet.get(card_key(one)))]


def _advised(card: dict[str, Any]) -> Advised:
    return Advised.of(
        card["fingerprint"], Lesson.from_plain(card["lesson"]).remedy, card["program"]
    )
