"""`oncebitten join`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

import click

from oncebitten.cli.options import Common, chosen_project, common_options
from oncebitten.cli.prompts import refuse_agents
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_current_store, open_store
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.project import Project
from oncebitten.curation import join
from oncebitten.store.captures.folders import resolved
from oncebitten.store.fast.projects import place_of


@click.command("join")
@click.argument("others", metavar="[OTHER]...", nargs=-1, type=click.Path(readable=False))
@click.option("--undo", is_flag=True, help="Take OTHER out again or, with none, this project.")
@common_options
def join_command(common: Common, others: tuple[str, ...], undo: bool) -> None:
    """Make this project and OTHER one, so that each gets the lessons of both.

    It is for a fork with another remote, a copy with none, or a folder that has moved. Worktrees,
    and clones with one remote, are one project already. OTHER is a folder, which may be gone, or a
    project's name or remote. With no OTHER, the joins are listed.

    Past and future failures then count together, and corrections, approvals and rules hold in all.
    Of two on one error, a person's is served, then the later. Each folder keeps its own config,
    trust and shared lessons.

    --undo gives each project back its own sessions, and what you had said of it. What you said
    while they were joined stays with each that has that error. A coding agent can't join or undo.

    \b
    Examples:
      oncebitten join ../shop-fork
      oncebitten join --undo ../shop-fork
    """
    screen = Screen()
    if not (others or undo):
        groups = join.joined_groups(open_store(common))
        if common.as_json:
            print_json([list(map(vars, group)) for group in groups])
            return
        for group in groups:
            _show(screen, f"One project, {group[0].name}:", group)
        if not groups:
            screen.say("No projects are joined. `oncebitten join OTHER` joins one to this.")
        return
    refuse_agents("join projects or take them apart", "changed")
    database = open_current_store(common)
    project = resolved(database, chosen_project(common))
    found, warnings = (join.undo if undo else join.join)(database, project, others, common.now)
    show_warnings(warnings)
    if common.as_json:
        print_json(list(map(vars, found)))
    elif undo:
        _show(screen, "On its own again, with what it learned:", found)
    else:
        _show(screen, f"These are now one project, {found[0].name}:", found)
        named = ("--project", common.project) if common.project else ()
        back = shlex.join(("oncebitten", "join", "--undo", *others, *named))
        screen.say(f"Agents in each get the lessons of all. `{back}` undoes it.")


def _show(screen: Screen, heading: str, found: Sequence[Project]) -> None:
    screen.say(heading)
    width = max(len(one.name) for one in found)
    for one in found:
        places = dict.fromkeys(filter(None, (one.root, place_of(one).removesuffix("/.git"))))
        screen.say("  ".join(places), lead=f"  {one.name:<{width}}  ")
