"""`oncebitten invalidate`."""

from __future__ import annotations

import os

import click

from oncebitten.browse.json_shapes import of_pattern
from oncebitten.browse.phrases import ID_CHARS, status_of
from oncebitten.browse.same_fix import is_known_elsewhere, marked_alike, with_same_fix
from oncebitten.browse.subjects import find
from oncebitten.cli import shapes
from oncebitten.cli.also import also_option, refuse_agents_also, show_others
from oncebitten.cli.deferred_notes import defer_note
from oncebitten.cli.options import Common, common_options, id_argument
from oncebitten.cli.prompts import is_agent_shell
from oncebitten.cli.store_access import is_store_read_only, open_current_store, subject_to_rule_on
from oncebitten.cli.terminal import Screen
from oncebitten.curation.init import shared_files
from oncebitten.curation.invalidate import invalidate, restore
from oncebitten.store.captures.folders import project_named


@click.command("invalidate")
@id_argument
@click.option("--reason", default="", metavar="TEXT", help="Why it is wrong.")
@click.option("--undo", is_flag=True, help="Bring it back, with any fix that `review` rejected.")
@also_option
@click.option(
    "--by-agent/--by-person",
    default=None,
    help="Whose word it is.  [default: an agent's in an agent's shell]",
)
@common_options
def invalidate_command(
    common: Common, given: str, reason: str, undo: bool, also: bool, by_agent: bool | None
) -> None:
    """Mark an error's lesson as wrong, so that agents are no longer told it.

    That ends its hints, briefings and stops at once, and deletes nothing. ID is a pattern's or a
    failure's. To reject one fix and let the error learn another, use `review`.

    Your mark holds until --undo or your next correction. An agent's holds until the fix is seen to
    work again, and can't set your correction aside.

    \b
    Examples:
      oncebitten invalidate 3f9a --reason "that flag hides the error"
      oncebitten invalidate 3f9a --also    # its whole row in `patterns`
      oncebitten invalidate 3f9a --undo
    """
    by_agent = is_agent_shell() if by_agent is None else by_agent
    refuse_agents_also(also=also, by_agent=by_agent)
    if by_agent and not undo and is_store_read_only():
        defer_note(common, "invalidate", given, reason)
        return
    database = open_current_store(common)
    (subject, told), screen = subject_to_rule_on(common, database, given), Screen()
    find_others = marked_alike if undo else with_same_fix
    others = [] if by_agent else find_others(database, subject, common.now)
    if undo:
        pattern, advice = restore(database, subject, common.now, by_agent=by_agent), None
    else:
        done = invalidate(
            database, subject, common.now, reason=reason, by_agent=by_agent, told=told
        )
        pattern, advice = done.pattern, done.advice
    for other in others if also else ():
        detail = find(database, other.id, common.now)
        if undo:
            restore(database, detail, common.now)
        else:
            invalidate(database, detail, common.now, reason=reason)
    name = pattern.id[:ID_CHARS]
    if common.as_json:
        shapes.print_json(of_pattern(pattern))
    elif undo:
        screen.say(
            f"Pattern {name} is no longer marked wrong."
            if pattern.status != "invalid"
            else f"Pattern {name} stays {status_of(pattern)}."
        )
        screen.field("Fix", pattern.solution, "green")
        if also:
            show_others(screen, "The mark is also taken off", others)
        elif others:
            show_others(screen, "The same fix is still withdrawn for", others)
            first = others[0].id[:ID_CHARS]
            screen.say(f"To bring it back there: `oncebitten invalidate {first} --undo --also`")
    else:
        screen.say(f"Pattern {name} is marked wrong{', on an agent’s word' * by_agent}.")
        screen.field("Error", pattern.symptom, "red")
        screen.field("Withdrawn", advice)
        screen.field("Fix now", pattern.solution, "green")
        if also:
            show_others(screen, "It is also withdrawn for", others)
        elif others:
            show_others(screen, "Agents are still told that fix for", others)
            first = others[0].id[:ID_CHARS]
            screen.say(f"To withdraw it there too: `oncebitten invalidate {first} --also`")
        if (
            advice
            and not by_agent
            and (also or not others)
            and is_known_elsewhere(database, advice)
        ):
            screen.say(
                "It is a known cause that another project has met too, so an error that is new "
                "here may still get it.",
                "yellow",
            )
        errors = {one.fingerprint for one in (pattern, *(others if also else ()))}
        for path in _files_sharing(errors, advice) if not by_agent else ():
            screen.say(f"Your team still gets it from {path}. Delete that, and commit.", "yellow")
        screen.say(
            f"To give the right fix: `oncebitten correct {name} --correction 'THE FIX'`", "dim"
        )
        back = f"oncebitten invalidate {name} --undo{' --also' * also}"
        screen.say(f"To take this back: `{back}`", "dim")


def _files_sharing(fingerprints: set[str], advice: str | None) -> list[str]:
    """Those of this checkout that give this advice for these errors."""
    root = project_named(None).root
    entries = (file.entry for file, _ in (shared_files(root, os.getcwd()) if root else ()))
    theirs = (one for one in entries if one.get("fingerprint") in fingerprints)
    return [one["path"] for one in theirs if one.get("fix", "") == advice]
