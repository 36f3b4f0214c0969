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
from oncebitten.core.failure import Failure
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Injection, Use
from oncebitten.core.project import Project
from oncebitten.core.remedy import known_remedy
from oncebitten.fixes.actions import ExecutedCommand
from oncebitten.fixes.analysis import Analysis
from oncebitten.lessons import injections, watch_index
from oncebitten.lessons.briefings import card_key, word_key
from oncebitten.lessons.feedback import (
    Advised,
    Cued,
    TriggerWatch,
    Watchlist,
    judge_briefing,
    judge_hint,
)
from oncebitten.lessons.keywords import keywords
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import EVERYWHERE, Source, Sources
from oncebitten.lessons.stops import shell_of, watched_key
from oncebitten.lessons.trigger_guesses import triggers_of
from oncebitten.lessons.triggers import CommandLine, Trigger, top_of
from oncebitten.lessons.watch_keys import keys_of_command
from oncebitten.store import failures, fleet_files, projects
from oncebitten.store.sessions import StoredSession
from oncebitten.store.snapshot import path_in

#: Advice is followed at the start of a command. The rest of a long one is a script or a message.
_COMMAND_CHARS = 200
_MOST_EARLIER_FIXES = 100
#: Stored times are rounded.
_SAME_TIME_S = 1e-3


class Feedback:
    """For one run over sessions, which come oldest first."""

    def __init__(self, *, with_fleet: bool = True, is_for_few: bool = False) -> None:
        """Without the fleet, nothing is read from this machine's snapshots.

        For few sessions, only the advice that bears on each is loaded.
        """
        self._is_for_few = is_for_few
        self._watched: dict[int, Watchlist] = {}
        self._triggers: dict[int, tuple[TriggerWatch, str]] = {}
        #: A known cause's trigger holds in every project.
        self._causes: dict[str, Cued] = {}
        self._reads_snapshots = with_fleet
        self._is_host = with_fleet and os.path.exists(path_in(home_folder(), fleet_files.SNAPSHOT))

    def take(
        self,
        connection: Connection,
        analysis: Analysis,
        stored: StoredSession,
        copies: set[str],
        present: float,
        *,
        is_first: bool = False,
    ) -> None:
        """From a session that was just stored. `copies`: the calls that count for another."""
        watchlist = self._watchlist(connection, stored.project_id, analysis)
        given = injections.of_session(connection, stored.id)
        fleets = FleetAdvice()
        if self._is_host:
            project = projects.all_projects(connection)[stored.project_id]
            fleets = fleet_advice(project, given, list(analysis.executed))
        for advised in fleets.related:
            watchlist.add(advised)
        for lesson in _judge(connection, analysis, given, fleets):
            if self._is_host:  # its pattern may have no solution here
                watchlist.add(lesson)
        own = [*_earlier_fixes(connection, analysis), *analysis.failures]
        used = watch(watchlist, analysis, own, copies)
        used += self._passes(connection, stored.project_id, analysis, own)
        if not is_first:
            used = _news(connection, analysis, used, present)
        used = [replace(one, at=min(one.at, present)) for one in used]
        injections.save_uses(connection, stored.id, stored.project_id, used)

    def _watchlist(self, connection: Connection, project_id: int, analysis: Analysis) -> Watchlist:
        is_known = project_id in self._watched
        watchlist = self._watched.setdefault(project_id, Watchlist())
        if self._is_for_few:
            worked = {run.text for run in analysis.executed if run.worked}
            keys = {key for text in worked for key in keys_of_command(text)}
            errors = {one.problem.fingerprint for one in analysis.failures}
            found = watch_index.bearing_on(connection, project_id, keys, errors)
        else:
            found = [] if is_known else watch_index.of_project(connection, project_id)
        for one in found:
            watchlist.add(one.advised, one.failed_command)
        return watchlist

    def _passes(
        self, connection: Connection, project_id: int, analysis: Analysis, own: Sequence[Failure]
    ) -> Iterator[Use]:
        """The guard's triggers that this session shows to be wrong, its own among them."""
        if project_id not in self._triggers:
            project = projects.all_projects(connection)[project_id]
            self._triggers[project_id] = TriggerWatch(self._causes), project.root
            if self._reads_snapshots:
                self._triggers[project_id][0].add(_known_triggers(project))
        triggers, root = self._triggers[project_id]
        top = top_of(analysis.session.cwd, root)
        for one in own:
            if remedy := one.fix and one.fix.remedy:
                shell = shell_of(analysis.session.client, one.tool)
                line = CommandLine(one.full_chain, one.cwd, top, shell)
                for each in (remedy, known_remedy(remedy.cause, "")):
                    triggers.add(triggers_of(each, line, one.command, one.program, one.problem))
        return triggers.passes(analysis, top)


def _earlier_fixes(connection: Connection, analysis: Analysis) -> list[Failure]:
    """The session's latest failures with a fix, of those that were not analysed again."""
    if not analysis.earlier.calls:
        return []
    again = {one.call_id for one in analysis.failures}
    found = failures.fixed_in(connection, analysis.id, _MOST_EARLIER_FIXES + len(again))
    return [one.failure for one in found if one.failure.call_id not in again]


def _judge(
    connection: Connection, analysis: Analysis, given: Sequence[Injection], fleets: FleetAdvice
) -> list[Advised]:
    """Store what came of each hint and briefed lesson, and return their advice."""
    judged = injections.judgements_of(connection, analysis.id) if given else {}
    settled = analysis.earlier.errors.keys() - {run.fingerprint for run in analysis.executed}
    lessons = []
    for told in given:
        before = judged.get((told.kind, told.fingerprint))
        if told.kind != "hint":
            own = watch_index.of_pattern(connection, told.pattern_id)
        elif before and told.fingerprint in settled:
            continue
        else:
            own = watch_index.suggested_in(connection, analysis.id, told.fingerprint)
        if lesson := fleets.briefed.get(told.pattern_id) or own:
            judge = judge_hint if told.kind == "hint" else judge_briefing
            if (judgement := judge(lesson, analysis, before)) != before:
                injections.save_judgement(connection, told, judgement)
            lessons.append(lesson)
    return lessons


def _news(
    connection: Connection, analysis: Analysis, found: Sequence[Use], present: float
) -> list[Use]:
    """Of the uses in a session that was read before. Removes those that it has since disproved."""
    errors = {one.problem.fingerprint for one in analysis.failures}
    stored = injections.uses_of(connection, analysis.id, errors | {u.fingerprint for u in found})
    known = {(one.fingerprint, one.kind, one.advice_id): one.at for one in stored}
    aided = {one.fingerprint for one in stored if one.kind == "followed" and analysis.earlier.calls}
    worked = {(one.fingerprint, one.advice_id) for one in found if one.kind == "worked"}

    def is_news(use: Use) -> bool:
        at = known.get((use.fingerprint, use.kind, use.advice_id))
        if not use.advice_id:  # the first run that was unaided
            return at is None and use.fingerprint not in aided
        if at is None or use.at > present:  # a time in the future was capped when first read
            return at is None
        if use.kind in ("worked", "failed"):  # the first trial
            is_first = use.fingerprint not in analysis.earlier.errors
            return is_first and abs(use.at - at) > _SAME_TIME_S
        return use.at > at + _SAME_TIME_S

    disproved = [
        one
        for one in stored
        if (not one.advice_id and one.fingerprint in errors)
        or (one.kind == "failed" and (one.fingerprint, one.advice_id) in worked)
    ]
    injections.remove_uses(connection, analysis.id, disproved)
    return list(filter(is_news, found))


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


def watch(
    watchlist: Watchlist, analysis: Analysis, own: Sequence[Failure], copies: set[str]
) -> list[Use]:
    """What a session did about the advice so far, and about its own, which joins the list."""
    for failure in own:
        if failure.fix and failure.fix.remedy and not failure.problem.weak:
            advised = Advised.of(failure.problem.fingerprint, failure.fix.remedy, failure.program)
            watchlist.add(advised, failure.command)
    return watchlist.uses(
        list(analysis.executed),
        analysis.failures,
        lambda run: not copies or identity.call_id(analysis.session, run.call_id) not in copies,
        analysis.earlier.errors,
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
