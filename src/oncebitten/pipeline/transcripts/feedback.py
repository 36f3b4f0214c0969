"""Learn from what sessions did with the advice that there was."""

from __future__ import annotations

import os
from dataclasses import replace

from sqlalchemy import Connection

from oncebitten.learn import identity
from oncebitten.learn.analysis import Analysis
from oncebitten.learn.following import Advised, Watchlist, judge_briefing, judge_hint
from oncebitten.model.feedback import Use
from oncebitten.pipeline.advising.fleet_advice import FleetAdvice, fleet_advice
from oncebitten.store.fleet import fleet_files
from oncebitten.store.home import home_folder
from oncebitten.store.rows import advice, injections, projects, uses
from oncebitten.store.rows.sessions import StoredSession
from oncebitten.store.snapshot import path_in


class Feedback:
    """For one run over sessions, which come oldest first."""

    def __init__(self) -> None:
        self._watched: dict[int, Watchlist] = {}
        self._is_host = os.path.exists(path_in(home_folder(), fleet_files.SNAPSHOT))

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
        deeds, given = list(analysis.conduct), injections.of_session(connection, session_id)
        fleets = FleetAdvice()
        if self._is_host:
            project = projects.all_projects(connection)[stored.project_id]
            fleets = fleet_advice(project, given, deeds)
        for advised in fleets.related:
            watchlist.add(advised)
        for told in given:
            if told.kind == "hint":
                row = advice.suggested_in(connection, session_id, told.fingerprint)
            else:
                row = advice.of_pattern(connection, told.pattern_id)
            if lesson := fleets.briefed.get(told.pattern_id) or (row and Advised(*row[:3])):
                judge = judge_hint if told.kind == "hint" else judge_briefing
                injections.judge(connection, told, judge(lesson, deeds, analysis.failures))
                if self._is_host:  # its pattern may have no solution here
                    watchlist.add(lesson)
        found = (replace(one, at=min(one.at, present)) for one in watch(watchlist, analysis, seen))
        uses.save(connection, session_id, stored.project_id, found)

    def _watchlist(self, connection: Connection, project_id: int) -> Watchlist:
        if project_id not in self._watched:
            watchlist = self._watched[project_id] = Watchlist()
            for fingerprint, text, program, command in advice.of_project(connection, project_id):
                watchlist.add(Advised(fingerprint, text, program), command)
        return self._watched[project_id]


def watch(watchlist: Watchlist, analysis: Analysis, seen: set[str]) -> list[Use]:
    """What a session did about the advice so far, and about its own, which joins the list."""
    for failure in analysis.failures:
        if failure.fix and failure.fix.remedy and not failure.problem.weak:
            text = failure.fix.remedy.advice
            watchlist.add(
                Advised(failure.problem.fingerprint, text, failure.program), failure.command
            )
    return watchlist.uses(
        list(analysis.conduct),
        analysis.failures,
        lambda deed: not seen or identity.call_id(analysis.session, deed.call_id) not in seen,
    )
