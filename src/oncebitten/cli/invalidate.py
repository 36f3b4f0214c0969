"""`oncebitten invalidate`."""

from __future__ import annotations

import click

from oncebitten.browse.json_shapes import of_pattern
from oncebitten.browse.phrases import ID_CHARS
from oncebitten.cli import shapes
from oncebitten.cli.deferred_notes import defer_note
from oncebitten.cli.options import Common, common_options, id_argument
from oncebitten.cli.prompts import is_agent_shell
from oncebitten.cli.store_access import chosen_subject, is_store_read_only, open_current_store
from oncebitten.cli.terminal import Screen
from oncebitten.curation.invalidate import invalidate, restore


@click.command("invalidate")
@id_argument
@click.option("--reason", default="", metavar="TEXT", help="Why it is wrong.")
@click.option("--undo", is_flag=True, help="Take the mark away, and what `review` rejected.")
@click.option(
    "--by-agent/--by-person",
    default=None,
    help="Whose word it is.  [default: an agent's in an agent's shell]",
)
@common_options
def invalidate_command(
    common: Common, given: str, reason: str, undo: bool, by_agent: bool | None
) -> None:
    """Mark the lesson of a pattern, or of a failure's pattern, as wrong. Nothing is deleted.

    It is no longer given as a hint or in a briefing. A person's word holds until --undo or a new
    correction. An agent's holds until the fix is seen to work again.

    \b
    Examples:
      oncebitten invalidate 3f9a --reason "that flag hides the error"
      oncebitten invalidate 3f9a --undo
    """
    by_agent = is_agent_shell() if by_agent is None else by_agent
    if by_agent and not undo and is_store_read_only():
        defer_note(common, "invalidate", given, reason)
        return
    database = open_current_store(common)
    subject, screen = chosen_subject(common, database, given), Screen()
    if undo:
        pattern, advice = restore(database, subject, common.now, by_agent=by_agent), None
    else:
        done = invalidate(database, subject, common.now, reason=reason, by_agent=by_agent)
        pattern, advice = done.pattern, done.advice
    name = pattern.id[:ID_CHARS]
    if common.as_json:
        shapes.print_json(of_pattern(pattern))
    elif undo:
        screen.say(f"Pattern {name} is {pattern.status}, confidence {pattern.confidence:.2f}.")
        screen.field("Fix", pattern.solution, "green")
    else:
        screen.say(f"Pattern {name} is marked wrong{', on an agent’s word' * by_agent}.")
        screen.field("Error", pattern.symptom, "red")
        screen.field("Withdrawn", advice)
        screen.field("Fix now", pattern.solution, "green")
        screen.say(
            f"`oncebitten correct {name} --correction TEXT` gives the right fix, and "
            f"`oncebitten invalidate {name} --undo` takes this back.",
            "dim",
        )
