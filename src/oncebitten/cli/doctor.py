"""`oncebitten doctor`."""

from __future__ import annotations

import platform
from dataclasses import asdict

import click

from oncebitten import __version__
from oncebitten.browse.json_shapes import iso
from oncebitten.browse.phrases import count
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.terminal import Screen
from oncebitten.install.doctor import Report, examine

_FOUND_A_FAULT = 3
_STYLES = {"ok": "", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@common_options
def doctor_command(common: Common) -> None:
    """Send a test failure through each installed hook, check the store, and say what to do.

    It reports each client's version, and whether its latest session reached the hook. It also
    starts the MCP server, if that is registered. The test leaves no capture behind, and
    the report is safe to paste. Exits 3 if it finds a fault. Run it in a project to have that
    project's hooks and config checked too.

    A damaged database is set aside, and another is built from what can be read of it, its backup,
    the capture files and the transcripts that it had learned from. A damaged snapshot is made
    again.

    \b
    Example:
      oncebitten doctor
    """
    report = examine(common.now)
    if common.as_json:
        print_json(
            {
                "ok": not report.faults,
                "version": __version__,
                "last_capture_at": _moment(report.last_capture_at),
                "last_learned_at": _moment(report.last_learned_at),
                "rebuilt": report.rebuilt and asdict(report.rebuilt),
                "findings": list(map(asdict, report.findings)),
            }
        )
    else:
        _show(Screen(), report)
    if report.faults:
        click.get_current_context().exit(_FOUND_A_FAULT)


def _moment(at: float | None) -> str | None:
    return None if at is None else iso(at)


def _show(screen: Screen, report: Report) -> None:
    screen.say(f"oncebitten {__version__}, Python {platform.python_version()}, {platform.system()}")
    screen.say()
    for finding in report.findings:
        lead = f"{finding.status:<9}{finding.subject:<13}"
        screen.say(
            f"{finding.message}\n{finding.advice}".strip(), _STYLES[finding.status], lead=lead
        )
    screen.say()
    screen.say(f"Last capture: {_moment(report.last_capture_at) or 'none yet'}")
    screen.say(f"Last run of the learner: {_moment(report.last_learned_at) or 'none yet'}")
    screen.say(f"{count(report.faults, 'fault')} found." if report.faults else "No fault found.")
