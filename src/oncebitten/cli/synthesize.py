"""`oncebitten synthesize`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.json_shapes import Json, of_pattern
from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.store_access import named_project, open_store
from oncebitten.cli.terminal import Screen, show_warnings, warn_of_skipped
from oncebitten.cli.views import UNNAMED, show_nothing
from oncebitten.core.pattern import INCIDENT_SESSIONS, Pattern
from oncebitten.curation.cycle import Cycle, run_cycle
from oncebitten.lessons.publish.files import Published

_SHOWN = 10
_INCIDENTS = f"Incidents: met by {INCIDENT_SESSIONS} or more sessions in the last hour"


@click.command("synthesize")
@common_options
def synthesize_command(common: Common) -> None:
    """Write the proven lessons to LEARNINGS.md and a wiki, for people to read.

    Agents need none of this: the hook gives them hints and briefings directly. It covers every
    project, unless --project names one. With the hook installed, it runs by itself after a turn,
    at most every six hours; without, use cron.

    \b
    It writes:
      LEARNINGS.md          your corrections, and each fix whose error came in
                            3 sessions and has a confidence of 0.5 or more
      wiki/docs/learnings/  the same for each agent, and a page for each
                            validated pattern: confidence 0.8, 70% resolved

    Stale and invalid lessons are left out, and so are agents' unchecked notes and fixes that wait
    for approval. Files go into each checkout where you ran `oncebitten init`, and otherwise to
    ~/.oncebitten/published. Only their marked block is touched. [publishing] in config.toml moves
    them or turns them off. A file that can't be written gives a warning, and status 0.

    It also has the optional LLM sum up the validated patterns, and applies retention.days.

    \b
    Examples:
      oncebitten synthesize
      oncebitten synthesize --project shop --json
    """
    database = open_store(common)
    project = named_project(common)
    cycle = run_cycle(database, common.now, project)
    warn_of_skipped(cycle.skipped, every_one=common.is_debug)
    show_warnings(cycle.warnings)
    if common.as_json:
        shapes.print_json(_shape(cycle))
        return
    screen = Screen()
    if cycle.counts:
        statuses = (f"{number:,} {status}" for status, number in cycle.by_status.items() if number)
        where = project.name if project else "all projects"
        total = count(cycle.counts.total(), "pattern")
        screen.say(f"{total} in {where}: {', '.join(statuses)}", "bold")
        if cycle.folded:
            repeats = count(cycle.folded, "repeat")
            screen.say(f"Kept only the count of {repeats} older than retention.days.")
        _show_patterns(screen, _INCIDENTS, cycle.incidents)
        _show_patterns(screen, "Newly validated", cycle.newly("validated"))
        _show_patterns(screen, "Newly stale", cycle.newly("stale"))
    else:
        show_nothing(screen, "patterns", project, project_names(database), wider=UNNAMED)
    if cycle.published.files:
        _show_files(screen, cycle.published)
    elif cycle.counts and not cycle.warnings:
        screen.say()
        screen.say("No file was written: no lesson is proven enough yet, or publishing is off.")
        screen.say("`oncebitten synthesize --help` says what it takes.")


def _shape(cycle: Cycle) -> Json:
    return {
        "patterns": cycle.by_status,
        "incidents": list(map(of_pattern, cycle.incidents)),
        "newly_validated": list(map(of_pattern, cycle.newly("validated"))),
        "newly_stale": list(map(of_pattern, cycle.newly("stale"))),
        "files": list(map(asdict, cycle.published.files)),
        "folded": cycle.folded,
        "skipped": list(map(asdict, cycle.skipped)),
        "warnings": cycle.warnings,
    }


def _show_patterns(screen: Screen, heading: str, patterns: Sequence[Pattern]) -> None:
    if not patterns:
        return
    screen.heading(heading)
    for pattern in sorted(patterns, key=lambda one: -one.priority)[:_SHOWN]:
        lead = f"  {pattern.id[:ID_CHARS]}  "
        screen.say(f"{pattern.project}: {pattern.symptom}", lead=lead, max_lines=1)
        if pattern.reason:
            screen.say(pattern.reason, "dim", lead=" " * len(lead))
    _show_rest(screen, len(patterns))


def _show_files(screen: Screen, published: Published) -> None:
    screen.heading("Files")
    changed = [file for file in published.files if file.change != "unchanged"]
    for file in changed[:_SHOWN]:
        screen.say(file.path, lead=f"  {file.change}  ")
    _show_rest(screen, len(changed))
    if same := len(published.files) - len(changed):
        screen.say(f"{count(same, 'file')} already up to date", lead="  ")
    if published.in_home:
        screen.heading("Written outside the project; run `oncebitten init` there to move them in")
        for folder, name in list(published.in_home.items())[:_SHOWN]:
            screen.say(f"{name}: {folder}", lead="  ")
        _show_rest(screen, len(published.in_home), hint="")


def _show_rest(screen: Screen, total: int, hint: str = "; --json names all") -> None:
    if total > _SHOWN:
        screen.say(f"and {total - _SHOWN:,} more{hint}", "dim", lead="  ")
