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
    """Check that the hooks and the store work, and say what to do if not.

    It sends a test failure through each installed hook, tries the guard and the MCP server if they
    are on, and says whether each client's latest session reached the hook. Run it in a project to
    check that project's hooks and config too. To test a client's sandbox, have the agent run it.

    A damaged database is set aside, and rebuilt from its backup, the capture files and the
    transcripts. The test leaves no capture, and the report is safe to paste. The exit status is 3
    on a fault, and 0 on warnings alone.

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
