"""`oncebitten report`."""

from __future__ import annotations

import sys

import click

from oncebitten.cli.options import Common, common_options, every_project_option
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import known_project, open_to_read
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_nothing
from oncebitten.install.targets import places_here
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
    """Write one HTML page of the lessons, what repeats cost, and what to do next.

    The page needs no server, makes no request, and says at its foot how it counts. Outside any
    known project, it covers them all. It holds redacted commands and errors, and the names and
    paths of projects, so read it before you pass it on.

    The file replaces any of that name, and only you can read it. With --json it is still written,
    and its data and path are printed. --as-of sets the clock for confidence, status, incidents,
    stops and the chart; the other counts are of all that is stored.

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
    found = survey(database, project, places_here(), common.now, rescore=common.is_clock_set)
    if output == "-":
        sys.stdout.buffer.write(render(found).encode())
        return
    path = save(render(found), output, database)
    if common.as_json:
        print_json({"path": str(path)} | found.as_plain())
        return
    screen = Screen()
    screen.say(f"Wrote the report on {found.title if project else 'all projects'} to {output}.")
    screen.say(f"Open {path.as_uri()}", "dim")
    if not found.failures:
        show_nothing(screen, "failures", project, found.known_projects)
