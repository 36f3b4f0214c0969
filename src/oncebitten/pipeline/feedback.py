"""Learn from what sessions did with the advice that there was."""

from __future__ import annotations

from sqlalchemy import Connection

from oncebitten.learn import identity
from oncebitten.learn.analysis import Analysis
from oncebitten.learn.following import Advised, Watchlist, judge_briefing, judge_hint
from oncebitten.model.feedback import Use
from oncebitten.store import advice, injections, sessions, uses


class Feedback:
    """For one run over sessions, which come oldest first."""

    def __init__(self) -> None:
        self._watched: dict[int, Watchlist] = {}

    def take(
        self, connection: Connection, analysis: Analysis, session_id: str, seen: set[str]
    ) -> None:
        """From a session that was just stored under this id. `seen`: calls known before."""
        stored = sessions.with_id(connection, session_id)
        if stored is None:
            return
        watchlist = self._watchlist(connection, stored.project_id)
        uses.save(connection, session_id, stored.project_id, watch(watchlist, analysis, seen))
        deeds = list(analysis.conduct)
        for told in injections.of_session(connection, session_id):
            if told.kind == "hint":
                row, judge = (
                    advice.suggested_in(connection, session_id, told.fingerprint),
                    judge_hint,
                )
            else:
                row, judge = advice.of_pattern(connection, told.pattern_id), judge_briefing
            if row:
                judgement = judge(Advised(*row[:3]), deeds, analysis.failures)
                injections.judge(connection, told, judgement)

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
