"""How patterns, failures and empty results look in lists."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oncebitten.browse.fast_list import offered_fix
from oncebitten.browse.phrases import ID_CHARS, awaiting_approval, count, day, minute, why_no_fix
from oncebitten.cli.terminal import Screen
from oncebitten.core.failure import StoredFailure
from oncebitten.core.project import Project
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import withheld_risk

if TYPE_CHECKING:
    from pathlib import Path

    from oncebitten.core.pattern import Pattern

_PROJECTS_SHOWN = 12
#: How a command that has no `--all` is made to cover every project.
UNNAMED = "it with no project"


def show_patterns(
    screen: Screen, patterns: Sequence[Pattern], *, with_status: bool, with_project: bool
) -> None:
    for pattern in patterns:
        indent = " " * 7
        screen.say()
        screen.say(pattern.symptom, "red", lead=f"{pattern.occurrences:>4}×  ", max_lines=2)
        if pattern.solution:
            screen.say(pattern.solution, "green", lead="  fix  ")
        if pattern.withheld:
            screen.say(awaiting_approval(pattern.withheld, pattern.id), "yellow", lead=" held  ")
        elif not pattern.solution and pattern.status != "invalid":
            screen.say(why_no_fix(pattern), "dim", lead=indent)
        facts = [pattern.id[:ID_CHARS], *([pattern.project] if with_project else [])]
        if pattern.wasted_calls:
            facts.append(f"{count(pattern.wasted_calls, 'call')} wasted")
        facts.append(f"last {day(pattern.last_seen)}")
        if with_status:
            facts.append(f"{pattern.status} {pattern.confidence:.2f}")
            facts += ["INCIDENT"] if pattern.windows.is_incident else []
        screen.say(" · ".join(facts), "dim", lead=indent)
        if with_status and pattern.reason:
            screen.say(f"{pattern.status.capitalize()}: {pattern.reason}.", "dim", lead=indent)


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
            screen.say(fix, "green", lead="fix  ".rjust(len(indent)), max_lines=3)
        if withheld:
            notice = awaiting_approval(withheld, failure.id)
            screen.say(notice, "yellow", lead="held  ".rjust(len(indent)))
        facts = f"{minute(failure.at)} · {stored.project} · {stored.agent}"
        screen.say(f"{facts} · [{stored.source}]", "dim", lead=indent)


def show_nothing(
    screen: Screen,
    what: str,
    project: Project | None,
    known: Sequence[str],
    *,
    wider: str = "`--all`",
) -> None:
    """Say that there is none of `what`, and where else to look."""
    if not known:
        screen.say("Nothing has been learned yet. Run `oncebitten learn`.")
        return
    screen.say(f"No {what} in {f'the project {project.name}' if project else 'any project'}.")
    if others := [name for name in known if project and name != project.name]:
        more = ", …" if len(others) > _PROJECTS_SHOWN else "."
        screen.say(f"Try {wider}, or `--project` with: {', '.join(others[:_PROJECTS_SHOWN])}{more}")
    else:
        screen.say("`oncebitten learn` takes in newer sessions.")


def show_no_history(places: Sequence[Path]) -> None:
    screen = Screen(stderr=True)
    screen.say("No transcripts were found. Looked in:")
    for place in places:
        screen.say(str(place), lead="  ")
    screen.say("If yours are somewhere else, give their folder as PATH.")
