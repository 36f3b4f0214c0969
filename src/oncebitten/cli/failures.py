"""`oncebitten list`."""

from __future__ import annotations

import click

from oncebitten.cli import shapes
from oncebitten.cli.opening import chosen_project, open_current_store
from oncebitten.cli.options import MAX_COUNT, Common, common_options, every_project_option
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_failures, show_nothing
from oncebitten.pipeline.browsing import list_failures, project_names

_SHOWN = 10


@click.command("list")
@click.option(
    "--recent",
    type=click.IntRange(1, MAX_COUNT),
    metavar="N",
    help=f"At most this many.  [default: {_SHOWN}; all with --json]",
)
@every_project_option
@common_options
def list_command(common: Common, recent: int | None, every_project: bool) -> None:
    """List the latest failures, from capture files and from transcripts.

    \b
    Example:
      oncebitten list --recent 30
    """
    database = open_current_store(common)
    project = None if every_project else chosen_project(common)
    found = list_failures(database, project, recent or (MAX_COUNT if common.as_json else _SHOWN))
    if common.as_json:
        shapes.print_json([shapes.of_failure(stored) for stored in found])
    elif found:
        show_failures(Screen(), found)
    else:
        show_nothing(Screen(), "failures", project, project_names(database))
