"""`oncebitten replay`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from oncebitten.browse.json_shapes import Json
from oncebitten.browse.phrases import count
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.terminal import Screen, progress_bar, warn_of_skipped
from oncebitten.cli.views import show_no_history
from oncebitten.core.skipped import Skipped
from oncebitten.core.workers import worker_count
from oncebitten.ingest.transcripts.reader import find_files, history_folders, size_of
from oncebitten.ingest.transcripts.replay import Replayed, ReplayedSession, Stopped, replay
from oncebitten.install.targets import guard_state, places_here

_HINTS_SHOWN = 8


@click.command("replay")
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@click.option("--jsonl", is_flag=True, help="Print one JSON line for each real failure, or stop.")
@click.option(
    "--stops", is_flag=True, help="Show instead the calls that the guard would have stopped."
)
@common_options
def replay_command(common: Common, paths: tuple[Path, ...], jsonl: bool, stops: bool) -> None:
    """Play your history again, and show what agents would have been told.

    It starts from an empty memory, and each failure gets only what earlier sessions had taught.
    Your rules, corrections and shared lessons play no part, and nothing is stored.

    With no PATH it reads each client's history. With PATH and --project, all sessions count as one
    project's.

    \b
    Examples:
      oncebitten replay
      oncebitten replay --stops
      oncebitten replay runs/ --project shop --jsonl
    """
    files = find_files(paths)
    common.debug(f"{count(len(files), 'file')} found")
    if not files:
        show_no_history(paths or history_folders())
    with progress_bar("Replaying", sum(map(size_of, files))) as advance:
        project = common.project if paths else None
        items = list(replay(files, common.now, project, advance, worker_count(), with_stops=stops))
    warn_of_skipped([i for i in items if isinstance(i, Skipped)], every_one=common.is_debug)
    played = [
        one
        for one in items
        if isinstance(one, ReplayedSession) and common.project in (None, one.project)
    ]
    lines = (_shape(session, row) for session in played for row in session.failures)
    if stops:
        lines = (_stop_shape(session, one) for session in played for one in session.stops)
    if jsonl:
        for line in lines:
            shapes.print_json(line)
    elif common.as_json:
        shapes.print_json(list(lines))
    elif not played and (names := {i.project for i in items if isinstance(i, ReplayedSession)}):
        Screen().say(f"No session is of {common.project}. There are: {', '.join(sorted(names))}.")
    elif files:
        (_summarise_stops if stops else _summarise)(Screen(), played)


def _shape(session: ReplayedSession, row: Replayed) -> Json:
    failure = row.failure
    return {
        "path": session.path,
        "session_id": session.id,
        "call_id": failure.call_id,
        "fingerprint": failure.problem.fingerprint,
        "category": failure.problem.category,
        "masked": failure.masked,
        "hint": row.hint,
        "briefed": row.is_briefed,
        "briefing": (session.briefing and session.briefing.text) or None,
        "briefing_tokens": session.briefing.tokens if session.briefing else 0,
        "command": failure.command,
        "headline": failure.problem.headline,
        "repeat": row.is_repeat,
    } | shapes.of_fix(failure.fix)


def _stop_shape(session: ReplayedSession, stopped: Stopped) -> Json:
    return {
        "path": session.path,
        "session_id": session.id,
        "call_id": stopped.call_id,
        "reason": stopped.reason,
        "command": stopped.command,
        "failed": stopped.has_failed,
    }


def _summarise_stops(screen: Screen, played: Sequence[ReplayedSession]) -> None:
    stops = [one for session in played for one in session.stops]
    if not stops:
        screen.say(
            "The guard would have stopped nothing. It stops a command only where earlier sessions "
            "prove that it fails, or where it breaks a rule from `oncebitten rule add`."
        )
        return
    screen.say("What the guard would have stopped most often", "bold")
    for name, number in Counter(one.name for one in stops).most_common(_HINTS_SHOWN):
        theirs = [one for one in stops if one.name == name]
        shortest = min(theirs, key=lambda one: (not one.has_failed, len(one.command)))
        screen.say()
        screen.say(shortest.command, "red", lead=f"{number:>4}×  ", max_lines=2)
        screen.say(shortest.reason, "green", lead=" told  ")
        if needless := [one for one in theirs if not one.has_failed]:
            said = f"{len(needless)} of them showed no failure, as: {needless[-1].command}"
            screen.say(said, "yellow", lead="  but  ", max_lines=2)
    screen.say()
    live = sum(len({one.name for one in session.stops}) for session in played)
    failed = sum(one.has_failed for one in stops)
    screen.say(
        f"It would have stopped {count(len(stops), 'call')}, of which {failed:,} did fail.", "bold"
    )
    screen.say(
        f"A session is stopped once for each lesson, so that is {count(live, 'stop')} in "
        f"{count(len(played), 'session')}. {guard_state(places_here())}"
    )


def _summarise(screen: Screen, played: Sequence[ReplayedSession]) -> None:
    rows = [row for session in played for row in session.failures]
    repeats = [row for row in rows if row.is_repeat]
    answered = [row for row in repeats if row.hint]
    latest = {row.failure.problem.fingerprint: row for row in answered}
    times = Counter(row.failure.problem.fingerprint for row in answered)
    if answered:
        screen.say("The hints that would have been given most often", "bold")
    for fingerprint, number in times.most_common(_HINTS_SHOWN):
        row = latest[fingerprint]
        screen.say()
        screen.say(row.failure.problem.headline, "red", lead=f"{number:>4}×  ", max_lines=2)
        screen.say(row.hint or "", "green", lead=" hint  ")
    if answered:
        screen.say()
    masked = sum(row.failure.masked for row in rows)
    hidden = f", of which {masked:,} had reported success, as after `| tail`" * bool(masked)
    screen.say(f"{count(len(rows), 'real failure')}{hidden}.")
    vague = sum(row.failure.problem.weak for row in repeats)
    screen.say(f"{len(repeats):,} repeated an earlier session's error.")
    if vague:
        screen.say(
            f"`learn` and `stats` leave out {vague:,} of those, whose message has many causes."
        )
    _summarise_briefings(screen, played, repeats)
    screen.say(
        f"{len(answered):,} of {count(len(repeats), 'repeat')} would have been answered at once.",
        "bold",
    )


def _summarise_briefings(
    screen: Screen, played: Sequence[ReplayedSession], repeats: Sequence[Replayed]
) -> None:
    tokens = [session.briefing.tokens for session in played if session.briefing]
    if not (tokens and repeats):
        return
    warned = sum(row.is_briefed for row in repeats)
    screen.say(
        f"A briefing would have warned of {warned:,} of the repeats ({warned / len(repeats):.0%}) "
        f"at the session's start. {sum(map(bool, tokens)):,} of {count(len(tokens), 'session')} "
        f"would have had one, not counting sub-agents. That is {sum(tokens) / len(tokens):.0f} "
        f"tokens a session, and {max(tokens)} at most."
    )
