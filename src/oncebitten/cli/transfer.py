"""`oncebitten export` and `oncebitten import`."""

from __future__ import annotations

import sys
from dataclasses import asdict

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.phrases import count
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, chosen_project, common_options, every_project_option
from oncebitten.cli.prompts import is_agent_shell
from oncebitten.cli.stdin import stdin_stream
from oncebitten.cli.store_access import (
    named_project,
    open_current_store,
    open_stand_in,
    open_store,
    warn_of_later_failures,
)
from oncebitten.cli.terminal import Screen, warn_of_skipped
from oncebitten.cli.views import show_nothing
from oncebitten.curation.export import Export
from oncebitten.ingest.imports.paths import import_export, import_path

#: So that Tab completes it. The use case says what is wrong with one.
_PATH = click.Path(readable=False)


@click.command("export")
@click.option("--output", "-o", type=_PATH, metavar="FILE", help="Write this file, and not stdout.")
@every_project_option
@common_options
def export_command(common: Common, output: str | None, every_project: bool) -> None:
    """Write the failures, fixes, corrections and sessions as JSON Lines.

    With --json the same records are one JSON array. `import` reads either.

    \b
    Example:
      oncebitten export --all --output store.jsonl
    """
    project = None if every_project else chosen_project(common)
    database = open_stand_in(common) or open_current_store(common)
    warn_of_later_failures(common, database)
    export = Export(database, project, common.now)
    if is_to_file := output not in (None, "-"):
        export.write(str(output))
    else:
        sys.stdout.writelines(export.lines(as_array=common.as_json))
    counts = export.counts()
    if not counts["failures"]:
        show_nothing(Screen(stderr=True), "failures", project, project_names(database))
    if not is_to_file:
        return
    if common.as_json:
        shapes.print_json({"path": output, **counts})
    else:
        totals = ", ".join(count(number, name[:-1]) for name, number in counts.items())
        Screen().say(f"Exported {totals} to {output}.")


@click.command("import")
@click.argument("path", type=_PATH)
@common_options
def import_command(common: Common, path: str) -> None:
    """Read an export (- is stdin), or a folder of oncebitten's or Terraphim's captures.

    Everything is redacted, and only what is new is added. Terraphim's learnings join this
    project, and the rest keep their own. With --project, all of it goes to that project.

    \b
    Examples:
      oncebitten import store.jsonl
      oncebitten import .terraphim/learnings
    """
    database = open_store(common)
    project, by_agent = named_project(common), is_agent_shell()
    if path == "-":
        done = import_export(
            database, stdin_stream(), "stdin", project, common.now, by_agent=by_agent
        )
    else:
        done = import_path(database, path, project, common.now, by_agent=by_agent)
    warn_of_skipped(done.skipped, every_one=common.is_debug)
    if common.as_json:
        shapes.print_json(asdict(done))
    elif done.imported or done.unchanged or done.rules or done.joins:
        known = f"; {done.unchanged:,} known already" if done.unchanged else ""
        Screen().say(f"Imported {count(done.imported, 'failure')}{known}.")
        if done.rules:
            Screen().say(f"Added {count(done.rules, 'rule')}, which `oncebitten rule list` shows.")
        if done.joins:
            Screen().say("It joins projects, which `oncebitten join` shows.")
    else:
        Screen().say(f"Found no failures to import in {path}.")
        Screen().say("It takes what `oncebitten export` wrote. For transcripts, use `learn`.")
