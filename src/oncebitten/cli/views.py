"""How patterns, failures and empty results look in lists."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from contextlib import closing
from difflib import get_close_matches
from typing import TYPE_CHECKING

import click

from oncebitten.browse.fast_list import namesakes, offered_fix
from oncebitten.browse.phrases import ID_CHARS, awaiting_approval, count, day, minute, why_no_fix
from oncebitten.cli.retyped import again
from oncebitten.cli.terminal import Screen
from oncebitten.core.failure import StoredFailure
from oncebitten.core.project import Project
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import withheld_risk
from oncebitten.store.fast.projects import place_of

if TYPE_CHECKING:
    from pathlib import Path

    from oncebitten.browse.pattern_rows import PatternRow
    from oncebitten.core.pattern import Pattern

_PROJECTS_SHOWN = 12
_ALIKE_SHOWN = 3
#: How a command that has no `--all` is made to cover every project.
UNNAMED = ()


def show_patterns(
    screen: Screen, patterns: Sequence[Pattern], *, with_status: bool, with_project: bool
) -> None:
    for pattern in patterns:
        _show_pattern(screen, pattern, with_status=with_status, with_project=with_project)


def show_rows(
    screen: Screen, rows: Sequence[PatternRow], *, with_status: bool, with_project: bool
) -> None:
    for row in rows:
        _show_pattern(screen, row.pattern, row, with_status=with_status, with_project=with_project)
        for one in row.alike[:_ALIKE_SHOWN]:
            said = f"{one.id[:ID_CHARS]} · {one.occurrences}× {one.symptom}"
            screen.say(said, "dim", lead=" also  ", max_lines=1)
        if rest := [one.id[:ID_CHARS] for one in row.alike[_ALIKE_SHOWN:]]:
            screen.say(f"{len(rest):,} more: {' '.join(rest)}", "dim", lead=" also  ", max_lines=1)


def _show_pattern(
    screen: Screen,
    pattern: Pattern,
    row: PatternRow | None = None,
    *,
    with_status: bool,
    with_project: bool,
) -> None:
    indent = " " * 7
    screen.say()
    symptom = row.symptom if row else pattern.symptom
    screen.say(symptom, "red", lead=f"{pattern.occurrences:>4}×  ", max_lines=2)
    if row and row.untold_id:
        why = f"`oncebitten show {row.untold_id[:ID_CHARS]}` says why."
        screen.say(f"A fix was seen, but agents get no hint of it. {why}", "dim", lead=indent)
    elif pattern.solution:
        screen.say(pattern.solution, "green", lead="  fix  ")
        if row and row.reach:
            screen.say(row.reach, "dim", lead=indent)
    elif row and row.borrowed:
        screen.say(row.borrowed, "green", lead="  fix  ")
        screen.say("It comes from a similar error, a rule or a shared lesson.", "dim", lead=indent)
    elif not pattern.withheld and pattern.status != "invalid":
        screen.say(why_no_fix(pattern), "dim", lead=indent)
    if pattern.withheld:
        has_fix = bool(pattern.solution or (row and row.borrowed))
        notice = awaiting_approval(pattern.withheld, pattern.id, is_another=has_fix)
        screen.say(notice, "yellow", lead="risky  ")
    facts = [pattern.id[:ID_CHARS], *([pattern.project] if with_project else [])]
    if pattern.wasted_calls:
        facts.append(f"{count(pattern.wasted_calls, 'call')} wasted")
    facts.append(f"last {day(pattern.last_seen)}")
    if with_status and pattern.status == "stale":
        facts.append("stale")
    if with_status and pattern.windows.is_incident:
        facts.append(f"{pattern.windows.hot} sessions in the last hour")
    if pattern.status == "invalid":
        screen.say(f"Its fix is withdrawn, since {pattern.reason}.", "dim", lead=indent)
    screen.say(" · ".join(facts), "dim", lead=indent)


def show_failures(screen: Screen, failures: Sequence[StoredFailure]) -> None:
    for number, stored in enumerate(failures):
        failure, indent = stored.failure, " " * (ID_CHARS + 2)
        if number:
            screen.say()
        command = shorten(failure.command, 300) or "(no command given)"
        screen.say(command, "bold", lead=f"{failure.id[:ID_CHARS]}  ", max_lines=1)
        screen.say(failure.problem.headline, "red", lead=indent, max_lines=2)
        withheld = withheld_risk(stored)
        seen = None if withheld or stored.advised_by else offered_fix(stored)
        if fix := seen.summary if seen else stored.advice:
            # What got one session past it is no fix unless the next would be told.
            label, style = ("fix  ", "green") if stored.advice else ("then  ", "")
            screen.say(fix, style, lead=label.rjust(len(indent)), max_lines=3)
        if withheld:
            notice = awaiting_approval(withheld, failure.id, is_another=bool(fix))
            screen.say(notice, "yellow", lead="risky  ".rjust(len(indent)))
        facts = f"{minute(failure.at)} · {stored.project} · {stored.agent}"
        screen.say(f"{facts} · [{stored.source}]", "dim", lead=indent)


def show_nothing(
    screen: Screen,
    what: str,
    project: Project | None,
    known: Sequence[str],
    *,
    wider: tuple[str, ...] | None = ("--all",),
) -> None:
    """Say that there is none of `what`, and where else to look.

    `wider` are the options with which the command covers every project, if it can.
    """
    from oncebitten.browse.fleet_lessons import what_is_served  # `list` seldom needs it

    served = what_is_served(project)
    if known:
        _show_other_places(screen, what, project, known, wider)
    else:
        lack = "This host has learned nothing itself" if served else "Nothing has been learned"
        screen.say(f"{lack} yet. Run `oncebitten learn`.")
    if served:
        screen.say(served)


def _show_other_places(
    screen: Screen,
    what: str,
    project: Project | None,
    known: Sequence[str],
    wider: tuple[str, ...] | None,
) -> None:
    is_named = click.get_current_context().params.get("project")
    place = f"the project {project.name}" if project else "any project"
    screen.say(f"No {what} in {place}{', where you are' * bool(project and not is_named)}.")
    others = [one for one in known if project and one not in (project.name, place_of(project))]
    # `known` has a name that only one project has, and else each project's place.
    may_be_shared = project and any(project.name in one for one in known)
    is_shared = project and may_be_shared and not is_named and _tell_of_namesakes(screen, project)
    if not others:
        if not is_shared:
            screen.say("`oncebitten learn` takes in newer sessions.")
        return
    meant = get_close_matches(is_named or "", others, 1) or others
    if wider is not None:
        screen.say(f"For every project: {again(*wider, any_project=True)}")
    screen.say(f"For another project: {again('--project', meant[0], any_project=True)}")
    if len(others) > 1:
        more = ", …" if len(others) > _PROJECTS_SHOWN else "."
        screen.say(f"The others are {', '.join(others[:_PROJECTS_SHOWN])}{more}")


def _tell_of_namesakes(screen: Screen, project: Project) -> bool:
    from oncebitten.browse.subjects import open_database  # `list` seldom needs it

    with closing(open_database()) as database:
        found = namesakes(database, project)
    for place in map(place_of, found[:_ALIKE_SHOWN]):
        screen.say(f"Another project has that name: {place}. For that: {again('--project', place)}")
        screen.say(f"If this is the same one, `oncebitten join {shlex.quote(place)}` unites them.")
    return bool(found)


def show_no_history(places: Sequence[Path]) -> None:
    screen, command = Screen(stderr=True), click.get_current_context().info_name
    screen.say("No transcripts of agents' sessions were found. Looked in:")
    for place in places:
        screen.say(str(place), lead="  ")
    screen.say(f"If yours are somewhere else, give their folder: `oncebitten {command} FOLDER`")
