"""`oncebitten share`."""

from __future__ import annotations

import os
from collections import defaultdict

import click

from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.cli.lesson_cards import show_lesson_file
from oncebitten.cli.options import Common, chosen_project, common_options
from oncebitten.cli.prompts import can_ask, is_agent_shell
from oncebitten.cli.retyped import again
from oncebitten.cli.shapes import print_json
from oncebitten.cli.stale_note import explain_stale, fixes_now
from oncebitten.cli.store_access import open_current_store
from oncebitten.cli.tab_completion import complete_id
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.errors import InputError
from oncebitten.curation import share
from oncebitten.curation.share_drafts import GLOBAL_RULE, OF_MACHINE, STALE

_IDS_SHOWN = 8
_IN_PLAIN_WORDS = {
    "withheld as risky": "risky, and not approved with `oncebitten approve`",
}
_MAY_BE_NAMED = (OF_MACHINE, GLOBAL_RULE, STALE, share.DELETED)


@click.command("share")
@click.argument("given", metavar="[ID]...", nargs=-1, shell_complete=complete_id)
@click.option("--yes", "-y", is_flag=True, help="Don't ask about each.")
@common_options
def share_command(common: Common, given: tuple[str, ...], yes: bool) -> None:
    """Write lessons and rules to .oncebitten/lessons/, for you to commit.

    It shows each and asks. A teammate's agents get them after a pull and `oncebitten trust`. A
    file holds no count, time, output or path of your checkout. One that somebody has edited is
    left as it is.

    With no ID it offers all that agents may be told here, even a fix that worked once. Some are
    written only if you give the ID: a lesson about one machine, one that is stale by age, a rule
    for all your projects, and one whose file was deleted. An unapproved risky fix, an agent's
    unchecked note, and a lesson that is wrong or that the project has outgrown are never
    shared.

    To change a shared lesson, edit its file. To withdraw it, delete the file.

    \b
    Examples:
      oncebitten share
      oncebitten share 3f9a --yes
    """
    database = open_current_store(common)
    project = chosen_project(common)
    plan = share.plan_for(database, project, os.getcwd(), given, common.now)
    show_warnings(plan.warnings)
    by_person = not is_agent_shell()
    if yes:
        share.write(plan, plan.new, by_person=by_person)
    else:
        _ask(plan, by_person=by_person)
    warnings = share.why_not_committable(plan)
    if not by_person and "created" in plan.changes.values():
        warnings.append("This is a coding agent's shell, so a person has yet to `trust` the files.")
    show_warnings(warnings)
    if not common.as_json:
        _show(Screen(), plan, project.name)
        if STALE in plan.left_out.values():
            explain_stale(Screen(), fixes_now(database, project, common.now))
        return
    print_json(
        {
            "files": [{"path": path, "change": one} for path, one in sorted(plan.changes.items())],
            "left_out": [{"id": one, "reason": why} for one, why in plan.left_out.items()],
            "warnings": plan.warnings + warnings,
        }
    )


def _ask(plan: share.Plan, *, by_person: bool) -> None:
    screen = Screen(stderr=True)
    for one in plan.new:
        show_lesson_file(screen, one.file)
        screen.field("  Replaces", "\n".join(map(os.path.basename, one.replaces)))
        if can_ask() and click.confirm("Share it?", err=True):
            share.write(plan, [one], by_person=by_person)
        screen.say()
    if plan.new and not can_ask():
        raise InputError(
            "there is no terminal to ask on.\n"
            f"Nothing was written. Read the above, then run {again('--yes')}."
        )


def _show(screen: Screen, plan: share.Plan, name: str) -> None:
    changes = list(plan.changes.values())
    for path, change in sorted(plan.changes.items()):
        note = ", which has somebody else's text or an edit" * (change == "kept")
        if change != "unchanged":
            screen.say(os.path.relpath(path, plan.checkout) + note, lead=f"{change:<10}")
    if "unchanged" in changes:
        screen.say(count(changes.count("unchanged"), "file"), lead="unchanged ")
    by_reason = defaultdict(list)
    for one, reason in plan.left_out.items():
        by_reason[reason].append(one[:ID_CHARS])
    for reason, ids in sorted(by_reason.items()):
        more = f" and {len(ids) - _IDS_SHOWN:,} more" * (len(ids) > _IDS_SHOWN)
        said = f"{_IN_PLAIN_WORDS.get(reason, reason)}: {' '.join(ids[:_IDS_SHOWN])}{more}"
        screen.say(said, "dim", lead="left out  ")
    if not by_reason.keys().isdisjoint(_MAY_BE_NAMED):
        named = " or ".join(f'"{reason}"' for reason in _MAY_BE_NAMED if reason in by_reason)
        screen.say(f"`oncebitten share ID` writes one that is left out as {named}.", "dim")
    if "created" in changes:
        screen.say("Commit .oncebitten/lessons. A teammate then runs `oncebitten trust`.")
    elif changes or plan.new or plan.left_out:
        screen.say("Nothing was changed.")
    else:
        screen.say(f"The project {name} has no lessons or rules to share yet.")
        screen.say("`oncebitten learn` finds lessons, and `oncebitten rule add` makes a rule.")
