"""`oncebitten list`, and what `query` shares with it."""

from __future__ import annotations

import sys
from functools import partial

import click

from oncebitten.browse.fast_list import FailurePage, list_failures
from oncebitten.cli import shapes
from oncebitten.cli.failure_pages import failure_page
from oncebitten.cli.options import (
    COUNT,
    MAX_COUNT,
    Common,
    chosen_project,
    common_options,
    every_project_option,
)
from oncebitten.cli.retyped import again
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_failures, show_nothing
from oncebitten.core.project import Project

_SHOWN = 10
_SOURCES = (
    "[global] says only that the capture's file is in your own folder, not the [project]'s. "
    "The failure still belongs to the project named beside it."
)
limit_option = partial(
    click.option,
    type=COUNT,
    metavar="N",
    help=f"At most this many.  [default: {_SHOWN}; all with --json]",
)


@click.command("list")
@limit_option("--recent")
@every_project_option
@common_options
def list_command(common: Common, recent: int | None, every_project: bool) -> None:
    """List the latest failures, from capture files and from transcripts.

    `fix` marks a failure for which the next agent gets a hint. `then` is what got one session past
    it, and is told to nobody.

    [global] marks a capture whose file is in your own folder, ~/.oncebitten/learnings, as all are
    until `init` gives the project one. The rest are marked [project]. Either kind belongs to the
    project named beside it. Those that ran outside any repository are listed in every project.

    \b
    Example:
      oncebitten list --recent 30
    """
    project = None if every_project else chosen_project(common)
    page = failure_page(
        common, lambda store: list_failures(store, project, limit_of(common, recent))
    )
    print_failures(common, page, project, "failures", "" if recent else "--recent")


def limit_of(common: Common, given: int | None) -> int:
    return given or (MAX_COUNT if common.as_json else _SHOWN)


def print_failures(
    common: Common, page: FailurePage, project: Project | None, what: str, more: str
) -> None:
    """`what` names them if there are none. `more` is the option that shows more, if not given."""
    if common.as_json:
        shapes.print_json([shapes.of_failure(stored) for stored in page.failures])
    elif page.failures:
        show_failures(Screen(), page.failures)
        if sys.stdout.isatty() and any(stored.source == "global" for stored in page.failures):
            Screen(stderr=True).say(f"\n{_SOURCES}", "dim")
        if more and len(page.failures) == _SHOWN:
            said = f"\nAt most {_SHOWN} are shown. For more: {again(more, str(5 * _SHOWN))}"
            Screen(stderr=True).say(said, "dim")
    else:
        show_nothing(Screen(), what, project, page.projects)
