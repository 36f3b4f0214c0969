"""`oncebitten report`."""

from __future__ import annotations

import sys

import click

from oncebitten.cli.options import Common, common_options, every_project_option
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import known_project, open_to_read
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_nothing
from oncebitten.report.output_file import save
from oncebitten.report.survey import survey


@click.command("report")
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    default="oncebitten-report.html",
    show_default=True,
    help="The file to write; - is stdout.",
)
@every_project_option
@common_options
def report_command(common: Common, output: str, every_project: bool) -> None:
    """Write one HTML page of what keeps going wrong, what it costs, and what to do.

    The page needs no server and makes no request. Outside any known project, it covers them all.
    With --json the file is still written, and its data and path are printed.

    \b
    Examples:
      oncebitten report
      oncebitten report --all --output ~/lessons.html
    """
    from oncebitten.report.page import render

    if output == "-" and common.as_json:
        raise click.UsageError("With --json, --output must name a file: stdout holds the JSON.")
    database = open_to_read(common)
    project = None if every_project else known_project(common, database)
    found = survey(database, project, common.now, rescore=common.is_clock_set)
    if output == "-":
        sys.stdout.buffer.write(render(found).encode())
        return
    path = save(render(found), output, database)
    if common.as_json:
        print_json({"path": str(path)} | found.as_plain())
        return
    screen = Screen()
    screen.say(f"Wrote the report on {found.project or 'all projects'} to {output}.")
    screen.say(f"Open {path.as_uri()}", "dim")
    if not found.failures:
        show_nothing(screen, "failures", project, found.known_projects)
