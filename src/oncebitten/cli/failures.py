"""`oncebitten list`, and what `query` shares with it."""

from __future__ import annotations

from functools import partial

import click

from oncebitten.cli import shapes
from oncebitten.cli.opening import chosen_project, open_current_store
from oncebitten.cli.options import MAX_COUNT, Common, common_options, every_project_option
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_failures, show_nothing
from oncebitten.model.failure import StoredFailure
from oncebitten.model.project import Project
from oncebitten.pipeline.looking.browsing import Database, list_failures, project_names

_SHOWN = 10
limit_option = partial(
    click.option,
    type=click.IntRange(1, MAX_COUNT),
    metavar="N",
    help=f"At most this many.  [default: {_SHOWN}; all with --json]",
)


@click.command("list")
@limit_option("--recent")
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
    found = list_failures(database, project, limit_of(common, recent))
    print_failures(common, database, project, found, "failures")


def limit_of(common: Common, given: int | None) -> int:
    return given or (MAX_COUNT if common.as_json else _SHOWN)


def print_failures(
    common: Common,
    database: Database,
    project: Project | None,
    found: list[StoredFailure],
    what: str,
) -> None:
    """`what` names them, where there are none."""
    if common.as_json:
        shapes.print_json([shapes.of_failure(stored) for stored in found])
    elif found:
        show_failures(Screen(), found)
    else:
        show_nothing(Screen(), what, project, project_names(database))
