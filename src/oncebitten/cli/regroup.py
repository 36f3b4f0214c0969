"""`oncebitten merge` and `oncebitten reindex`."""

from __future__ import annotations

from dataclasses import asdict

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.browse.subjects import PatternDetail, find
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.store_access import (
    chosen_subject,
    named_project,
    open_current_store,
    open_store,
)
from oncebitten.cli.tab_completion import complete_id
from oncebitten.cli.terminal import Screen, warn_of_skipped
from oncebitten.cli.views import UNNAMED, show_nothing, show_patterns
from oncebitten.curation.merge import merge, unmerge
from oncebitten.curation.reindex import reindex


@click.command("merge")
@click.argument("given", metavar="ID ID", nargs=-1, shell_complete=complete_id)
@click.option("--undo", is_flag=True, help="Take one merged pattern apart again.")
@common_options
def merge_command(common: Common, given: tuple[str, ...], undo: bool) -> None:
    """Merge two patterns that have one cause. Either error then gets the fixes of both.

    Give the ids from `oncebitten patterns`; a failure's id stands for its pattern. Both must be of
    one project, and neither an error as vague as "exit 1". The merged pattern keeps the first id,
    and a session that met both errors counts once. Advice that needs a certain program or flag
    still needs it.

    --undo restores every pattern that went in. Each keeps what you have corrected, rejected or
    invalidated on the merged one. To make two projects one, use `oncebitten join`.

    \b
    Examples:
      oncebitten merge 3f9a 81c0
      oncebitten merge --undo 3f9a
    """
    if len(given) != (1 if undo else 2):
        raise click.UsageError("give two ids from `oncebitten patterns`, or one with --undo.")
    database = open_current_store(common)
    first, *rest = (chosen_subject(common, database, one) for one in given)
    ids = [merge(database, first, rest[0], common.now)] if rest else []
    found = [find(database, one, common.now) for one in ids or unmerge(database, first, common.now)]
    if common.as_json:
        listed = list(map(shapes.of_subject, found))
        shapes.print_json(listed if undo else listed[0])
        return
    screen = Screen()
    if undo:
        screen.say(f"Split into {count(len(found), 'pattern')}.")
    else:
        kept = ids[0][:ID_CHARS]
        screen.say(f"Merged into {kept}. `oncebitten merge --undo {kept}` undoes it.")
    patterns = [one.pattern for one in found if isinstance(one, PatternDetail)]
    show_patterns(screen, patterns, with_status=True, with_project=False)


@click.command("reindex")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@common_options
def reindex_command(common: Common, dry_run: bool) -> None:
    """Diagnose the stored failures again with today's rules, and rebuild the lessons.

    You rarely need it: after an upgrade that changes fingerprints, the next command does this by
    itself. It covers every project, unless --project names one.

    Each failure gets its error line, category, program and fingerprint anew, so patterns may split
    or come together. Fixes stay, and corrections, rejections, approvals and merges follow the
    failures that they were made on. A capture file's `fingerprint` line is rewritten, even one
    that you set by hand.

    \b
    Examples:
      oncebitten reindex --dry-run
      oncebitten reindex --project shop
    """
    project = named_project(common)
    database = open_store(common)
    done = reindex(database, project, common.now, dry_run=dry_run)
    warn_of_skipped(done.skipped, every_one=common.is_debug)
    if common.as_json:
        shapes.print_json(asdict(done) | {"dry_run": dry_run})
        return
    if not done.failures:
        show_nothing(Screen(), "failures", project, project_names(database), wider=UNNAMED)
        return
    checked = f"Checked {count(done.failures, 'failure')}"
    if not done.changed:
        Screen().say(f"{checked}: today's rules diagnose each as before.")
        return
    verb = "would get" if dry_run else "got"
    Screen().say(
        f"{checked}: {done.changed:,} {verb} another diagnosis, "
        f"and {done.regrouped:,} of those another fingerprint."
    )
