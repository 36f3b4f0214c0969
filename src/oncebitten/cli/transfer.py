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
    """Write what is stored to one file, to back it up or to move it to another store.

    It holds this project's sessions, failures and fixes, and what you have said of them:
    corrections, approvals, rejections, merges, rules and joins. For a full backup use --all, which
    adds the other projects and your global rules. Config, terms, trust and a server's tokens are
    never in it.

    The text is redacted, but has your commands, their output and paths. To pass lessons to a team,
    use `oncebitten share`.

    The format is JSON Lines, or with --json and no --output one JSON array. `import` reads either.
    --output replaces an earlier export, and no other file.

    \b
    Examples:
      oncebitten export --all --output store.jsonl
      oncebitten export | jq 'select(.type == "failure") | .command'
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
        if project and counts["failures"] and len(project_names(database)) > 1:
            Screen().say(f"That is of {project.name} alone; --all adds the other projects.")


@click.command("import")
@click.argument("path", type=_PATH)
@common_options
def import_command(common: Common, path: str) -> None:
    """Add an export, or capture files, to the store. For transcripts, use `learn`.

    \b
    PATH is one of:
      an export, or - for stdin   if it is damaged, nothing is imported
      a capture, or their folder  a damaged file is skipped, with a warning
      .terraphim/learnings        Terraphim's captures, with their corrections

    Everything is redacted, and only what is new is added, so it is safe to run again. What you have
    forgotten stays forgotten. Each failure keeps its project; one that names none goes to this
    one. With --project, all of it goes to that project.

    Its corrections, approvals and rules are served at once, as if they were yours, so import only
    what you trust. In a coding agent's shell, rules and joins are left out.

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
        if done.imported or done.unchanged:
            Screen().say(f"Imported {count(done.imported, 'failure')}{known}.")
        if done.rules:
            Screen().say(f"Added {count(done.rules, 'rule')}, which `oncebitten rule list` shows.")
        if done.joins:
            Screen().say("It joins projects, which `oncebitten join` shows.")
    else:
        Screen().say(f"Found nothing new to import in {path}.")
        Screen().say("It takes what `oncebitten export` wrote. For transcripts, use `learn`.")
