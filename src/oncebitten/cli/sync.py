"""`oncebitten sync`."""

from __future__ import annotations

from pathlib import Path

import click

from oncebitten.cli.notices import show_warnings
from oncebitten.cli.opening import chosen_project, open_store
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.terminal import Screen, count
from oncebitten.pipeline.syncing import sync

_WARNINGS_SHOWN = 20


@click.command("sync")
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
)
@common_options
def sync_command(common: Common, paths: tuple[Path, ...]) -> None:
    """Ingest the completion reports (COMP-*.md) under each PATH, and learn from their errors.

    Only what is new or has changed is read, so it is safe to run every minute. A report goes to
    the project that it names; --project is for those that name none.

    \b
    Examples:
      oncebitten sync /srv/agents
      oncebitten sync builder/outbox --project shop
    """
    project = chosen_project(common) if common.project else None
    done = sync(open_store(common), paths, common.now, project)
    lines = [f"{path}: {message}" if path else message for path, message in done.warnings]
    if len(lines) > _WARNINGS_SHOWN and not common.is_debug:
        lines[_WARNINGS_SHOWN:] = [f"{len(lines) - _WARNINGS_SHOWN:,} more; --json gives all"]
    show_warnings(lines)
    if common.as_json:
        warnings = [warning._asdict() for warning in done.warnings]
        print_json({"ingested": done.ingested, "unchanged": done.unchanged, "warnings": warnings})
    elif done.ingested:
        rest = f"; {done.unchanged:,} unchanged" if done.unchanged else ""
        Screen().say(f"Ingested {count(done.ingested, 'report')}{rest}.")
        Screen().say("`oncebitten patterns --all` lists the errors that they tell of.", "dim")
    elif done.unchanged or done.warnings:
        Screen().say(f"Nothing new: {count(done.unchanged, 'report')} unchanged.")
    else:
        Screen().say("No report was found. Reports are named AGENT/outbox/COMP-*.md.")
