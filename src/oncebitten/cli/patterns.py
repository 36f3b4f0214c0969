"""`oncebitten patterns`."""

from __future__ import annotations

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.fleet_lessons import what_is_served
from oncebitten.browse.json_shapes import of_pattern
from oncebitten.browse.pattern_rows import check_hints, folded
from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.browse.subjects import list_patterns
from oncebitten.cli import shapes
from oncebitten.cli.options import (
    COUNT,
    Common,
    chosen_project,
    common_options,
    every_project_option,
)
from oncebitten.cli.retyped import again
from oncebitten.cli.stale_note import explain_stale
from oncebitten.cli.store_access import by_the_clock, open_to_read
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_nothing, show_rows

_SHOWN = 20


@click.command("patterns")
@click.option(
    "--limit",
    type=COUNT,
    metavar="N",
    help=f"At most this many.  [default: {_SHOWN}; all with --json]",
)
@click.option("--fixed", is_flag=True, help="Only those with a fix to advise.")
@every_project_option
@common_options
def patterns_command(common: Common, limit: int | None, fixed: bool, every_project: bool) -> None:
    """List the errors that agents have met and their fixes, the most pressing first.

    A pattern is one error in one project. Its count is of sessions: an error that one session met
    ten times counts once. The most pressing are those met often, lately, and by several agents.

    Errors with the same fix share a row, under `also`; each keeps its own id. A stale pattern is
    left out of briefings. Its hint is still given if the error returns, unless the fix names a
    file that is gone.

    \b
    Examples:
      oncebitten patterns
      oncebitten patterns --all --fixed
    """
    database = open_to_read(common)
    project = None if every_project else chosen_project(common)
    found = [p for p in list_patterns(database, project, common.now) if p.solution or not fixed]
    found = by_the_clock(common, database, found)
    if common.as_json:
        shapes.print_json([of_pattern(pattern) for pattern in found[:limit]])
        return
    screen = Screen()
    if not found:
        what = "patterns with a fix" if fixed else "patterns"
        show_nothing(screen, what, project, project_names(database))
        return
    rows = folded(found)[: limit or _SHOWN]
    check_hints(database, rows)
    shown = sum(1 + len(row.alike) for row in rows)
    share = f"{shown:,} of " if shown < len(found) else ""
    where = found[0].project if project else "all projects"
    screen.say(f"{share}{count(len(found), 'pattern')} in {where}", "bold")
    screen.say("Each is one error, with the number of sessions that met it.", "dim")
    show_rows(screen, rows, with_status=True, with_project=project is None)
    screen.say()
    explain_stale(screen, (row.pattern for row in rows))
    if served := what_is_served(project):
        screen.say(f"These are this host's own. {served}", "dim")
    more = f" {again('--limit', str(len(found)))} lists all." if share and not limit else ""
    screen.say(f"`oncebitten show {rows[0].pattern.id[:ID_CHARS]}` opens the first.{more}", "dim")
