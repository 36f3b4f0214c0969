"""`oncebitten health`."""

from __future__ import annotations

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.health import health_of
from oncebitten.browse.metrics import Health
from oncebitten.browse.phrases import METRIC_MEANINGS, basis_of, target_of, value_of
from oncebitten.cli.options import Common, common_options, every_project_option
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import known_project, open_to_read
from oncebitten.cli.terminal import Screen
from oncebitten.cli.views import show_nothing

_BREACH = 3
_VERDICTS = {True: ("ok", "green"), False: ("missed", "yellow"), None: ("", "dim")}


@click.command("health")
@every_project_option
@common_options
def health_command(common: Common, every_project: bool) -> None:
    """Show how well lessons are gathered and used, as seven metrics against targets.

    Each counts all that is stored, however old. Outside any known project, it covers them all. A
    session that is still in its first turn counts as not yet read.

    A missed target alone leaves the exit status at 0. It is 3 when under 90% of sessions were
    read, or the fixes of over 20% of errors were marked wrong.

    \b
    Examples:
      oncebitten health
      oncebitten health --all --json
    """
    database = open_to_read(common)
    project = None if every_project else known_project(common, database)
    health = health_of(database, project, common.now if common.is_clock_set else None)
    if common.as_json:
        print_json(health.as_plain())
    else:
        screen = Screen()
        _show(screen, health)
        if all(metric.value is None for metric in health.metrics.values()):
            screen.say()
            show_nothing(screen, "sessions", project, project_names(database))
    if health.alerts:
        click.get_current_context().exit(_BREACH)


def _show(screen: Screen, health: Health) -> None:
    screen.say(f"Health of {health.project or 'all projects'}", "bold")
    screen.say()
    for name, metric in health.metrics.items():
        verdict, style = _VERDICTS[metric.ok]
        basis = basis_of(health, name)
        line = f"{value_of(metric):>7}  {target_of(metric):<8} {verdict:<7} {basis}"
        screen.say(line, style, lead=f"{name:<26}")
        screen.say(METRIC_MEANINGS[name], "dim", lead="  ")
    if not health.alerts and any(metric.ok is False for metric in health.metrics.values()):
        screen.say()
        screen.say("Nothing is broken: a missed target alone needs no action.")
    for alert in health.alerts:
        screen.say()
        screen.say(alert, "red", lead="ALERT  ")
        if alert.startswith("false_positive_rate"):
            screen.say("If those fixes were simply wrong, nothing needs mending.", lead=" " * 7)
