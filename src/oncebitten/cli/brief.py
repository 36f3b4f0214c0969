"""`oncebitten brief`."""

from __future__ import annotations

from contextlib import suppress

import click

from oncebitten.browse.explain import origin_here, refresh_snapshot
from oncebitten.browse.json_shapes import of_briefing
from oncebitten.browse.phrases import count
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.retyped import in_project
from oncebitten.cli.stale_note import explain_stale, fixes_now
from oncebitten.cli.stdin import stdin_text
from oncebitten.cli.store_access import (
    open_stand_in,
    open_store,
    say_if_project_is_unknown,
    warn_of_later_failures,
)
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.config.origin import Origin
from oncebitten.core.errors import OncebittenError
from oncebitten.ingest.once_per_session import note_briefing, note_start
from oncebitten.lessons.briefings import brief


@click.command("brief")
@click.argument("task")
@click.option(
    "--agent",
    default="",
    metavar="NAME",
    help="Who will do the task. Its own lessons count double.",
)
@click.option(
    "--work-type",
    default="",
    metavar="TYPE",
    help="Any word. code_review, infrastructure and security_audit put their own errors first.",
)
@click.option(
    "--session",
    metavar="CLIENT:ID",
    help="Record that this session was told, so that its transcript can show what came of it.",
)
@common_options
def brief_command(
    common: Common, task: str, agent: str, work_type: str, session: str | None
) -> None:
    """Print the briefing for TASK: what an agent is told before it starts.

    The hook gives one at a session's first prompt, and after a compaction. It holds at most 5
    lessons and 500 tokens. When none applies, nothing is printed. `-` reads TASK from stdin.

    Your rules are given whatever the task. So are lessons about the shell or the project's runner,
    such as make or npm. Any other must share a word with the task. A learned fix needs a
    confidence of 0.5, which takes at least three sessions, or your correction.

    \b
    Examples:
      oncebitten brief "render the deploy manifests"
      oncebitten brief - --agent builder --work-type infrastructure < task.md
    """
    client, _, session_id = (session or "").partition(":")
    if session is not None and not (client and session_id):
        raise click.BadParameter("write it as in claude-code:ID.", param_hint="--session")
    if task == "-":
        task = stdin_text()
    _catch_up(common)
    here = origin_here(common.project)
    origin = Origin(here.project, here.settings, here.home, client, session_id, agent)
    briefing = brief(origin, task, common.now, work_type=work_type)
    if origin.settings.enabled:
        note_start(origin, common.now)
        note_briefing(origin, briefing, common.now)
    if common.as_json:
        shapes.print_json(of_briefing(briefing))
    elif briefing.text:
        screen = Screen()
        for line in briefing.text.split("\n"):
            screen.say(line, "bold" if line.startswith("LEARNING") else "")
    elif not say_if_project_is_unknown(origin.project):
        Screen(stderr=True).say(
            f"No lesson of {origin.project.name} applies to this task. A briefing has only fixes "
            "that have proved themselves lately; the others are given when their error comes. "
            f"{in_project('patterns --fixed', common.project)} lists them all.",
            "dim",
        )
        with suppress(OncebittenError):
            fixes = fixes_now(open_store(common), origin.project, common.now)
            if stale := [one for one in fixes if one.status == "stale"]:
                screen = Screen(stderr=True)
                screen.say(f"Stale: {len(stale):,} of {count(len(fixes), 'fix', 'fixes')}.", "dim")
                explain_stale(screen, stale)


def _catch_up(common: Common) -> None:
    """A fault is only a warning, since a briefing does not need the database."""
    try:
        if copy := open_stand_in(common):
            warn_of_later_failures(common, copy)
            return
    except OncebittenError as error:
        show_warnings([str(error)])
        return
    show_warnings(refresh_snapshot(common.now))
    if common.is_clock_set:
        with suppress(OncebittenError):
            warn_of_later_failures(common, open_store(common))
