"""`oncebitten list` and `oncebitten query`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import click

from oncebitten.cli import shapes
from oncebitten.cli.opening import chosen_project, open_store
from oncebitten.cli.options import MAX_COUNT, Common, common_options, every_project_option
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_failures, show_nothing
from oncebitten.model.failure import StoredFailure
from oncebitten.pipeline import browsing

_SHOWN = 10
_COUNT = click.IntRange(1, MAX_COUNT)
_COUNT_HELP = f"At most this many.  [default: {_SHOWN}; all with --json]"


@click.command("list")
@click.option("--recent", type=_COUNT, metavar="N", help=_COUNT_HELP)
@every_project_option
@common_options
def list_command(common: Common, recent: int | None, every_project: bool) -> None:
    """List the latest failures.

    \b
    Example:
      oncebitten list --recent 30
    """
    _print(common, every_project, recent, "failures", browsing.list_failures)


@click.command(
    "query", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("text", nargs=-1, required=True)
@click.option("--exact", is_flag=True, help="Match the literal phrase.")
@click.option("--limit", type=_COUNT, metavar="N", help=_COUNT_HELP)
@every_project_option
@common_options
def query_command(
    common: Common, text: tuple[str, ...], exact: bool, limit: int | None, every_project: bool
) -> None:
    """Find the failures whose command, output or fix holds every word of TEXT.

    \b
    Examples:
      oncebitten query git push
      oncebitten query --exact "can't find module"
    """
    _print(
        common,
        every_project,
        limit,
        "failures match",
        partial(browsing.query, text=" ".join(text), exact=exact),
    )


def _print(
    common: Common,
    every_project: bool,
    limit: int | None,
    what: str,
    fetch: Callable[..., list[StoredFailure]],
) -> None:
    database = open_store(common)
    project = None if every_project else chosen_project(common)
    found = fetch(database, project, limit or (MAX_COUNT if common.as_json else _SHOWN))
    if common.as_json:
        shapes.print_json([shapes.of_failure(stored) for stored in found])
    elif found:
        show_failures(Screen(), found)
    else:
        show_nothing(Screen(), what, project, browsing.project_names(database))
