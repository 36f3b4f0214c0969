"""`oncebitten query`."""

from __future__ import annotations

import click

from oncebitten.cli.failure_pages import failure_page
from oncebitten.cli.failures import limit_of, limit_option, print_failures
from oncebitten.cli.options import Common, chosen_project, common_options, every_project_option
from oncebitten.cli.terminal import show_warnings
from oncebitten.core.failure import StoredFailure
from oncebitten.lessons import search
from oncebitten.store.fast.connection import Store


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
    """Find the failures whose command, output or fix holds every word of TEXT.

    Order and case don't matter. A known phrase also finds its synonyms, as `disk full` finds
    ENOSPC. Those come from a built-in set, and from your terms in .oncebitten/kg/.

    The project's own come first; then matches in the command, error line or fix; then the latest.

    \b
    Examples:
      oncebitten query git push
      oncebitten query --exact "can't find module"
    """
    project = None if every_project else chosen_project(common)
    warnings: list[str] = []

    def find(store: Store) -> list[StoredFailure]:
        settings = search.settings_for(store, project)
        warnings[:] = settings.warnings
        most = limit_of(common, limit)
        return search.query(store, project, settings, " ".join(text), most, exact=exact)

    page = failure_page(common, find, is_search=True)
    show_warnings(warnings)
    print_failures(common, page, project, "failures match", "" if limit else "--limit")
