"""`oncebitten learn`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from oncebitten.browse.pattern_rows import check_hints, folded
from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.browse.subjects import list_patterns
from oncebitten.cli.exchange_summary import as_json, show_exchange
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.retyped import in_project
from oncebitten.cli.shapes import print_json
from oncebitten.cli.stale_note import explain_stale
from oncebitten.cli.store_access import named_project, open_store, say_if_project_is_unknown
from oncebitten.cli.terminal import Screen, progress_bar, show_warnings, warn_of_skipped
from oncebitten.cli.views import show_no_history, show_rows
from oncebitten.core.environment import how_to_keep, is_temporary
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Pattern
from oncebitten.core.workers import worker_count
from oncebitten.fleet.sync.exchange import exchange
from oncebitten.hook import launcher
from oncebitten.ingest.transcripts.learn import Learned, learn
from oncebitten.ingest.transcripts.reader import UnknownKind, find_files, history_folders, size_of
from oncebitten.store.database import Database

_FIXED_SHOWN = 6
_UNFIXED_SHOWN = 3
_UNKNOWN_SHOWN = 10


@click.command("learn")
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@common_options
def learn_command(common: Common, paths: tuple[Path, ...]) -> None:
    """Learn from transcript files or folders; with no PATH, from each client's history.

    It finds each failed command and what then fixed it, and shows the repeats that cost most. A
    repeat wastes the failed call and those until one works. Secrets are removed before anything is
    stored, and transcripts are never changed.

    Only what is new is added, so it is safe to run again, or to stop. Each session goes to the
    project in which it ran. With PATH and --project, all of them go to that project; use that for
    headless runs, which record no folder. With ONCEBITTEN_SERVER_URL it then exchanges lessons
    with the fleet, as `sync` does.

    \b
    Examples:
      oncebitten learn
      oncebitten learn ci-runs/ --project shop
    """
    files = find_files(paths)
    database = open_store(common)
    common.debug(f"{count(len(files), 'file')} found")
    project = named_project(common)
    learned = Learned()
    if files:
        with progress_bar("Learning", sum(map(size_of, files))) as advance:
            learned = learn(
                database, files, common.now, project if paths else None, advance, worker_count()
            )
        warn_of_skipped(learned.skipped, every_one=common.is_debug)
    else:
        show_no_history(paths or history_folders())
    exchanged = exchange(database, common.now)
    show_warnings(exchanged.warnings)
    if common.as_json:
        print_json(asdict(learned) | as_json(exchanged))
    else:
        if files:
            Screen().say(what_was_learned(learned))
            patterns = list_patterns(database, project, common.now)
            _summarise(Screen(), database, patterns, common.project)
            if project and not paths:
                say_if_project_is_unknown(project)
        show_exchange(exchanged)
        if not (is_temporary() or os.path.exists(launcher.path_in(home_folder()))):
            Screen().say("Next, run `oncebitten install`. Until then, agents are told nothing.")
    _note_unknown(learned.unknown_records)
    if is_temporary():
        show_warnings([f"this copy is temporary; what it learns stays. {how_to_keep()}"])


def what_was_learned(learned: Learned) -> str:
    if not (learned.calls or learned.sessions):
        return "Nothing new to learn."
    return (
        f"Learned from {count(learned.sessions, 'new session')}: "
        f"{count(learned.calls, 'tool call')}, {count(learned.failures, 'failure')}, "
        f"{learned.fixes:,} fixed in the same session."
    )


def _note_unknown(kinds: Sequence[UnknownKind]) -> None:
    if not kinds:
        return
    screen = Screen(stderr=True)
    screen.say(
        "Left unread: these records, whose kinds are new to this version. Most such are a client's "
        "bookkeeping; a call in one would be missed.",
        "dim",
    )
    for one in kinds[:_UNKNOWN_SHOWN]:
        said = f"{one.client}: {count(one.count, 'record')} of the kind {one.kind}"
        screen.say(said, "dim", lead="  ")
    if more := len(kinds[_UNKNOWN_SHOWN:]):
        screen.say(f"{count(more, 'more kind')}; --json names all", "dim", lead="  ")


def _summarise(
    screen: Screen, database: Database, patterns: Sequence[Pattern], project: str | None
) -> None:
    listing = in_project("patterns" if project else "patterns --all", project)
    repeated = [pattern for pattern in patterns if pattern.occurrences > 1 and not pattern.weak]
    repeated.sort(key=lambda pattern: -pattern.wasted_calls)
    if not repeated:
        if patterns:
            screen.say(f"No error has come back in a later session yet. {listing} lists them all.")
        return
    repeats = sum(pattern.occurrences - 1 for pattern in repeated)
    screen.say(
        f"{count(len(repeated), 'error')} came back in a later session, {count(repeats, 'time')} "
        f"in all, wasting {count(sum(pattern.wasted_calls for pattern in repeated), 'call')}."
    )
    # Twice as many as are shown, since the check drops some.
    fixed = folded([one for one in repeated if one.solution])[: 2 * _FIXED_SHOWN]
    unfixed = folded([one for one in repeated if not one.solution])[: 2 * _UNFIXED_SHOWN]
    check_hints(database, fixed + unfixed)
    fixed = [row for row in fixed if not row.untold_id][:_FIXED_SHOWN]
    unfixed = [row for row in unfixed if not row.borrowed][:_UNFIXED_SHOWN]
    has_several = len({pattern.project for pattern in patterns}) > 1
    for title, rows in (("with a fix", fixed), ("with no fix to tell agents", unfixed)):
        if rows:
            legend = f" ({rows[0].pattern.occurrences}× is the number of sessions)"
            screen.heading(f"The costliest repeats {title}{legend * (rows is (fixed or unfixed))}")
            show_rows(screen, rows, with_status=True, with_project=has_several)
    first = next((row.pattern for row in fixed + unfixed), repeated[0]).id[:ID_CHARS]
    screen.say()
    explain_stale(screen, (row.pattern for row in fixed + unfixed))
    screen.say(f"`oncebitten show {first}` opens the first. {listing} lists every error.", "dim")
