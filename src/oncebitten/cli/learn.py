"""`oncebitten learn`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from oncebitten.browse.phrases import count
from oncebitten.browse.subjects import list_patterns
from oncebitten.cli.exchange_summary import as_json, show_exchange
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import named_project, open_store
from oncebitten.cli.terminal import Screen, progress_bar, show_warnings, warn_of_skipped
from oncebitten.cli.views import show_no_history, show_patterns
from oncebitten.core.pattern import Pattern
from oncebitten.core.workers import worker_count
from oncebitten.fleet.sync.exchange import exchange
from oncebitten.ingest.transcripts.learn import Learned, learn
from oncebitten.ingest.transcripts.reader import UnknownKind, find_files, history_folders, size_of
from oncebitten.install.environment import how_to_keep, is_temporary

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

    Only what is new is added, so it is safe to run again. Each session goes to the project in
    which it ran. With PATH and --project, all of them go to that project. With
    ONCEBITTEN_SERVER_URL it then exchanges lessons with the fleet, as `sync` does.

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
        _warn_of_unknown(learned.unknown_records)
    else:
        show_no_history(paths or history_folders())
    exchanged = exchange(database, common.now)
    show_warnings(exchanged.warnings)
    if common.as_json:
        print_json(asdict(learned) | as_json(exchanged))
    else:
        if files:
            _summarise(Screen(), learned, list_patterns(database, project, common.now))
        show_exchange(exchanged)
    if is_temporary():
        show_warnings([f"this copy is temporary; what it learns stays. {how_to_keep()}"])


def _warn_of_unknown(kinds: Sequence[UnknownKind]) -> None:
    screen = Screen(stderr=True)
    for one in kinds[:_UNKNOWN_SHOWN]:
        screen.say(
            f"{one.client}: {count(one.count, 'record')} of the kind {one.kind}",
            "yellow",
            lead="unknown  ",
        )
    if len(kinds) > _UNKNOWN_SHOWN:
        screen.say(
            f"{len(kinds) - _UNKNOWN_SHOWN:,} more kinds; --json names all", lead="unknown  "
        )
    if kinds:
        screen.say("Any calls in those records were missed. A newer oncebitten may read them.")


def _summarise(screen: Screen, learned: Learned, patterns: Sequence[Pattern]) -> None:
    if learned.calls or learned.sessions:
        screen.say(
            f"Learned from {count(learned.sessions, 'new session')}: "
            f"{count(learned.calls, 'call')}, {count(learned.failures, 'failure')}, "
            f"{count(learned.fixes, 'fix', 'fixes')}."
        )
    else:
        screen.say("Nothing new to learn.")
    repeated = [pattern for pattern in patterns if pattern.occurrences > 1 and not pattern.weak]
    repeated.sort(key=lambda pattern: -pattern.wasted_calls)
    if not repeated:
        if patterns:
            screen.say("No error has come back yet. `oncebitten patterns --all` lists those seen.")
        return
    repeats = sum(pattern.occurrences - 1 for pattern in repeated)
    screen.say(
        f"{count(len(repeated), 'error')} came back in a later session, {count(repeats, 'time')} "
        f"in all, wasting {count(sum(pattern.wasted_calls for pattern in repeated), 'call')}."
    )
    fixed = [pattern for pattern in repeated if pattern.solution]
    unfixed = [pattern for pattern in repeated if not pattern.solution]
    for title, shown in (
        ("The costliest repeats that have a known fix", fixed[:_FIXED_SHOWN]),
        ("The costliest repeats that have no fix", unfixed[:_UNFIXED_SHOWN]),
    ):
        if shown:
            screen.heading(title)
            show_patterns(
                screen,
                shown,
                with_status=False,
                with_project=len({p.project for p in patterns}) > 1,
            )
    screen.say()
    screen.say("`oncebitten patterns --all` lists the rest; `oncebitten show ID` opens one.", "dim")
