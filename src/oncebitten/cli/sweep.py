"""`oncebitten sweep`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.json_shapes import of_pattern
from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.store_access import named_project, open_store
from oncebitten.cli.terminal import Screen, show_warnings, warn_of_skipped
from oncebitten.cli.views import UNNAMED, show_nothing
from oncebitten.core.pattern import Pattern
from oncebitten.lessons.publish.files import republish
from oncebitten.staleness.sweep import Checkout, Sweep, sweep

_SHOWN = 20
_NAMED = 3


@click.command("sweep")
@click.option("--dry-run", is_flag=True, help="Try the last three rules, and store nothing.")
@common_options
def sweep_command(common: Common, dry_run: bool) -> None:
    """Mark the lessons that the code has outgrown as stale, and bring back those that hold again.

    A stale lesson is left out of briefings and published files. It is never deleted, and still
    gives its hint if the error comes again, which revives it. Only advice that names a missing
    file is silenced. Shared lessons and rules never go stale.

    \b
    A lesson goes stale when, since its error last came or its advice was used:
      unmatched  60 days have passed (thresholds.unmatched_days)
      faded      30 days have passed, and its confidence is under 0.3
      resolved   the failing command has worked unaided in 3 sessions
      gone       a file that it is about was deleted or moved
      upgraded   its Python, Node, Rust or Go package has a higher version
      reworked   commits have changed half the lines of a file that it is about

    The first three are applied all the time. The rest need this command, which reads each
    project's checkout and changes nothing there. Commits in the first hour count as part of the
    fix. With the hook installed, it runs by itself once a week. It covers every project, unless
    --project names one.

    \b
    Examples:
      oncebitten sweep
      oncebitten sweep --project shop --dry-run
    """
    database = open_store(common)
    project = named_project(common)
    done = sweep(database, common.now, project, dry_run=dry_run)
    warn_of_skipped(done.skipped, every_one=common.is_debug)
    show_warnings([] if dry_run else republish(database))
    if common.as_json:
        shapes.print_json(
            {
                "patterns": done.counts.total(),
                "stale": _stale(done),
                "newly_stale": list(map(of_pattern, done.newly_stale)),
                "revived": list(map(of_pattern, done.revived)),
                "checkouts": list(map(asdict, done.checkouts)),
                "skipped": list(map(asdict, done.skipped)),
                "dry_run": dry_run,
            }
        )
        return
    screen = Screen()
    if not done.counts:
        show_nothing(screen, "patterns", project, project_names(database), wider=UNNAMED)
        return
    where = project.name if project else count(len(done.checkouts), "project")
    screen.say(
        f"{count(done.counts.total(), 'pattern')} in {where}: {_stale(done):,} stale", "bold"
    )
    if not (done.newly_stale or done.revived):
        screen.say(
            "No change to a file or package would make a lesson stale, or bring one back."
            if dry_run
            else "Nothing has gone stale or come back."
        )
    _show(screen, "Would go stale" if dry_run else "Newly stale", done.newly_stale)
    _show(screen, "Would come back" if dry_run else "Back in use", done.revived)
    _show_unseen(screen, [one for one in done.checkouts if one.skipped])


def _stale(done: Sweep) -> int:
    return done.counts["stale"]


def _show(screen: Screen, heading: str, patterns: Sequence[Pattern]) -> None:
    """List patterns by how rare their reason is, so the checkouts' lead; then fixes first."""
    if not patterns:
        return
    screen.heading(f"{heading} ({len(patterns):,})")
    alike = Counter(pattern.reason for pattern in patterns)
    for one in sorted(patterns, key=lambda p: (alike[p.reason], not p.solution))[:_SHOWN]:
        lead = f"  {one.id[:ID_CHARS]}  "
        screen.say(f"{one.project}: {one.symptom}", lead=lead, max_lines=1)
        if one.solution:
            screen.say(one.solution, "green", lead="fix  ".rjust(len(lead)), max_lines=2)
        if one.reason:
            screen.say(one.reason, "yellow", lead="why  ".rjust(len(lead)))
    if len(patterns) > _SHOWN:
        screen.say(f"and {len(patterns) - _SHOWN:,} more; --json names all", "dim", lead="  ")


def _show_unseen(screen: Screen, checkouts: Sequence[Checkout]) -> None:
    if not checkouts:
        return
    screen.heading("Files and packages were not checked in")
    for reason in dict.fromkeys(one.skipped for one in checkouts):
        names = [one.root or one.project for one in checkouts if one.skipped == reason]
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        screen.say(f"{', '.join(names[:_NAMED])}{more}: {reason}", lead="  ")
    screen.say("If you have a checkout of one elsewhere, run `oncebitten sweep` in it.")
