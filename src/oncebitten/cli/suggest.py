"""`oncebitten suggest`."""

from __future__ import annotations

import sys

import click

from oncebitten.browse import cures
from oncebitten.browse.cures import TERMINAL, Suggestion
from oncebitten.browse.fast_list import project_names
from oncebitten.browse.json_shapes import Json, iso
from oncebitten.browse.phrases import ID_CHARS, count, day
from oncebitten.browse.subjects import list_patterns
from oncebitten.cli import shapes
from oncebitten.cli.options import (
    COUNT,
    Common,
    chosen_project,
    common_options,
    every_project_option,
)
from oncebitten.cli.retyped import in_project
from oncebitten.cli.stale_note import explain_stale
from oncebitten.cli.store_access import by_the_clock, open_to_read
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_nothing
from oncebitten.install.targets import places_here

_SHOWN = 10
_INDENT = " " * 7
_LEFT_OUT = {
    cures.IN_PLACE: "whose cure is in place already",
    cures.STALE: "whose fix is stale",
    cures.UNPROVEN: "whose fix is not proven, until you give it with `oncebitten correct`",
    cures.UNFIT: "whose fix is for one file, folder or moment, or names a secret",
}


@click.command("suggest")
@click.option(
    "--limit",
    type=COUNT,
    metavar="N",
    help=f"At most this many.  [default: {_SHOWN}; all with --json]",
)
@every_project_option
@common_options
def suggest_command(common: Common, limit: int | None, every_project: bool) -> None:
    """Show a lasting cure for each repeated error, the costliest first.

    A cure is a line for the AGENTS.md, CLAUDE.md or GEMINI.md that your agents read, or the
    setting or package that removes the cause. Nothing is edited: you make the change, and the cure
    then leaves the list.

    A fix is listed once transcripts have proved it, or you have given it with `correct`. Errors
    with one cure count together. What is about your machine goes in your own files, and is counted
    over all projects.

    \b
    Examples:
      oncebitten suggest
      oncebitten suggest --all --limit 3
    """
    database = open_to_read(common)
    project = None if every_project else chosen_project(common)
    patterns = by_the_clock(common, database, list_patterns(database, None, common.now))
    result = cures.suggest(database, patterns, project, places_here(), common.now)
    if common.as_json:
        shapes.print_json([_as_json(one) for one in result.found[:limit]])
        return
    screen, shown = Screen(), result.found[: limit or _SHOWN]
    if shown:
        share = f"{len(shown)} of " if len(shown) < len(result.found) else ""
        where = project.name if project else "all projects"
        heading = f"{share}{count(len(result.found), 'lasting cure')} for {where}."
        screen.say(f"{heading} Nothing has been changed.", "bold")
        for suggestion in shown:
            _show(screen, suggestion, with_project=project is None)
    elif result.left_out:
        listing = in_project("patterns --fixed" + " --all" * every_project, common.project)
        screen.say(f"No lasting cure to suggest. {listing} has every fix.")
    else:
        show_nothing(screen, "error with a fix has come back", project, project_names(database))
    if result.left_out:
        screen.say()
        screen.say("Left out:", "dim")
    for reason, words in _LEFT_OUT.items():
        if number := result.left_out[reason]:
            screen.say(f"{count(number, 'repeated error')} {words}", "dim", lead="  ")
    if result.left_out[cures.STALE]:
        own = (one for one in patterns if not project or one.project == project.name)
        explain_stale(screen, (one for one in own if one.occurrences > 1))


def _show(screen: Screen, suggestion: Suggestion, *, with_project: bool) -> None:
    first = suggestion.patterns[0]
    screen.say()
    screen.say(first.symptom, "red", lead=f"{suggestion.sessions:>4}×  ", max_lines=1)
    spread = f" in {suggestion.projects:,} projects" if suggestion.projects > 1 else ""
    facts = [
        first.id[:ID_CHARS],
        count(suggestion.sessions, "session") + spread,
        f"{count(suggestion.wasted_calls, 'call')} wasted",
        f"last {day(suggestion.last_seen)}",
    ]
    screen.say(" · ".join(facts), "dim", lead=_INDENT)
    unwrapped = Screen()
    unwrapped.width = sys.maxsize  # so that a line can be copied whole
    of_project = f" in {suggestion.project}" if with_project and suggestion.project else ""
    for text in dict.fromkeys(change.text for change in suggestion.changes):
        alike = [change for change in suggestion.changes if change.text == text]
        *first_ones, last = (one.target + " (new)" * one.is_new_file for one in alike)
        files = " and ".join(filter(None, (", ".join(first_ones), last)))
        is_command = alike[0].target == TERMINAL
        screen.say("Run:" if is_command else f"Add to {files}{of_project}:", lead=_INDENT)
        unwrapped.say(text, "green", lead=f"{_INDENT}  ")
    if suggestion.note:
        screen.say(suggestion.note, "dim", lead=_INDENT)


def _as_json(suggestion: Suggestion) -> Json:
    changes = suggestion.changes
    return {
        "id": suggestion.patterns[0].id,
        "cure": "\n".join(dict.fromkeys(change.text for change in changes)),
        "target": changes[0].target,
        "wasted_calls": suggestion.wasted_calls,
        "kind": suggestion.kind,
        "project": suggestion.project,
        "changes": [change._asdict() for change in changes],
        "note": suggestion.note,
        "cause": suggestion.cause,
        "sessions": suggestion.sessions,
        "last_seen": iso(suggestion.last_seen),
        "patterns": [pattern.id for pattern in suggestion.patterns],
    }
