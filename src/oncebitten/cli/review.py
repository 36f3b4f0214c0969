"""`oncebitten review`."""

from __future__ import annotations

import sys

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.cli import review_cards
from oncebitten.cli.options import Common, chosen_project, common_options, every_project_option
from oncebitten.cli.prompts import can_ask, refuse_agents
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_scored_store
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_nothing
from oncebitten.curation.review import Review, waiting


@click.command("review")
@click.option(
    "--withheld",
    "only_withheld",
    is_flag=True,
    help="Only the fixes that are kept from agents until you approve.",
)
@every_project_option
@common_options
def review_command(common: Common, only_withheld: bool, every_project: bool) -> None:
    """Step through the fixes that no person has decided on, the most valuable first.

    You need not review: a safe fix is told to agents once the evidence bears it out. Only a risky
    one, or one that came with a repository, waits for you.

    \b
    a  approve  A fix that agents get stays as it is. A risky one is let
                through. Any other becomes your own correction.
    e  edit     Reword it, as your own correction. E opens your editor.
    r  reject   Never advise this fix for this error. Others still may be.
    s  skip     u goes back, d shows the detail, and q quits.

    Each decision is stored at once. Later, `approve ID --revoke`, `correct ID --correction ''` and
    `invalidate ID --undo` take them back. With no terminal, or with --json, it lists the fixes and
    changes nothing.

    \b
    Examples:
      oncebitten review
      oncebitten review --all --withheld
    """
    is_interactive = not common.as_json and can_ask() and sys.stdout.isatty()
    if is_interactive:
        refuse_agents("review fixes", "changed")
    database = open_scored_store(common)
    project = None if every_project else chosen_project(common)
    review = Review(database, common.clock)
    found = waiting(database, project, common.now)
    found = [one for one in found if one.is_withheld or not only_withheld]
    if common.as_json:
        print_json([review_cards.shape(one, review.told(one), common.now) for one in found])
    elif not found:
        what = f"fixes wait for {'your approval' if only_withheld else 'review'}"
        show_nothing(Screen(), what, project, project_names(database))
    elif is_interactive:
        from oncebitten.cli.review_loop import ReviewLoop

        ReviewLoop(review, found, only_withheld=only_withheld).run()
    else:
        review_cards.show_queue(Screen(), found)
