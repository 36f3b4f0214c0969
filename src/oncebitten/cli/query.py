"""`oncebitten query`."""

from __future__ import annotations

import click

from oncebitten.cli import shapes
from oncebitten.cli.notices import show_warnings
from oncebitten.cli.opening import chosen_project, open_store
from oncebitten.cli.options import MAX_COUNT, Common, common_options, every_project_option
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_failures, show_nothing
from oncebitten.pipeline import searching
from oncebitten.pipeline.browsing import project_names

_SHOWN = 10


@click.command(
    "query", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("text", nargs=-1, required=True)
@click.option("--exact", is_flag=True, help="Match the literal phrase, and no synonym.")
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_COUNT),
    metavar="N",
    help=f"At most this many.  [default: {_SHOWN}; all with --json]",
)
@every_project_option
@common_options
def query_command(
    common: Common, text: tuple[str, ...], exact: bool, limit: int | None, every_project: bool
) -> None:
    """Find the failures whose command, output or fix holds every word of TEXT, or its synonyms.

    Synonyms come from your terms under kg/, and from a built-in set.

    \b
    Examples:
      oncebitten query git push
      oncebitten query --exact "can't find module"
    """
    database = open_store(common)
    project = None if every_project else chosen_project(common)
    settings = searching.settings_for(database, project)
    show_warnings(settings.warnings)
    limit = limit or (MAX_COUNT if common.as_json else _SHOWN)
    found = searching.query(
        database, project, settings, " ".join(text), limit, common.now, exact=exact
    )
    if common.as_json:
        shapes.print_json([shapes.of_failure(stored) for stored in found])
    elif found:
        show_failures(Screen(), found)
    else:
        show_nothing(Screen(), "failures match", project, project_names(database))
