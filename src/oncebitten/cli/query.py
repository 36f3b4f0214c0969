"""`oncebitten query`."""

from __future__ import annotations

import click

from oncebitten.cli.failures import limit_of, limit_option, print_failures
from oncebitten.cli.notices import show_warnings
from oncebitten.cli.opening import chosen_project, open_store
from oncebitten.cli.options import Common, common_options, every_project_option
from oncebitten.pipeline.looking import searching


@click.command(
    "query", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("text", nargs=-1, required=True)
@click.option("--exact", is_flag=True, help="Match the literal phrase, and no synonym.")
@limit_option("--limit")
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
    found = searching.query(
        database,
        project,
        settings,
        " ".join(text),
        limit_of(common, limit),
        common.now,
        exact=exact,
    )
    print_failures(common, database, project, found, "failures match")
