"""`oncebitten fleet check` and `oncebitten fleet gate`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import click

from oncebitten.browse.json_shapes import iso
from oncebitten.browse.phrases import count
from oncebitten.cli.options import Common, chosen_project, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_store
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.text import clean
from oncebitten.fleet.alerts import raise_alerts
from oncebitten.fleet.connection import has_redis, open_redis
from oncebitten.fleet.gate import gate
from oncebitten.fleet.monitor.check import checked_kinds, findings_of, measure
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.monitor.readings import Readings, Stream
from oncebitten.fleet.monitor.spend import Spend
from oncebitten.fleet.options import FleetOptions, load_options
from oncebitten.fleet.sync import remote

_BREACH = 3
_MAX_ROWS = 15
_MAX_FINDINGS = 100
_STYLES = {"critical": "red", "warning": "yellow"}
_ISOLATION_IS_OFF = (
    "Agents that watch others may trigger each other. "
    "To forbid that, list them as `fleet.monitoring_agents` in the config."
)

_no_alerts_option = click.option(
    "--no-alerts", is_flag=True, help="Only look: store no learning, and send nothing."
)


@click.group("fleet")
def fleet_command() -> None:
    """Check a fleet's streams, cost and loops, or ask whether an agent may start.

    \b
    Examples:
      oncebitten fleet check
      oncebitten fleet gate --agent builder
    """


@fleet_command.command("check", short_help="Check streams, cost and loops against their limits.")
@_no_alerts_option
@click.option(
    "--fail-on",
    type=click.Choice(["warning", "critical"]),
    default="warning",
    show_default=True,
    help="The least severity that makes the exit status 3.",
)
@common_options
def check_command(common: Common, no_alerts: bool, fail_on: str) -> None:
    """Check the whole fleet's streams, cost and loops against the limits in your config.

    Run it every minute. It reads cost from ONCEBITTEN_SERVER_URL, else from the database, and the
    rest from ONCEBITTEN_REDIS_URL. A finding makes the exit status 3. The kinds, at the default
    limits (* is critical, the rest are warnings):

    \b
      session-cost        A session that ended in the last hour cost over $5
    * hourly-cost         An agent spent over $10 in the last hour
    * daily-cost          The fleet spent over $100 in the last 24 hours
    * stream-length       Over 100 entries for an agent, or 1,000 for the system
      consumer-lag        Over 50 tasks wait for a group of executors
      dead-letters        Tasks were given up
      possible-loop       An agent passed a trigger on within 30 minutes
    * hook-cycle          Triggers within 30 minutes went round in a loop
    * hook-depth          A task is 2 or more triggers deep
    * monitoring-trigger  One of fleet.monitoring_agents triggered another
    * spend-unreadable    The database or the server can't be read
    * redis-unreadable    Redis can't be read; a warning if only some keys

    Each new finding goes once to ONCEBITTEN_WEBHOOK_URL and to fleet.escalation_stream, if set.
    Those of the day's cost and of loops also become learnings of --project.

    \b
    Examples:
      oncebitten fleet check
      oncebitten fleet check --no-alerts --json
    """
    options, database = load_options(is_live=not common.is_clock_set), open_store(common)
    redis = open_redis() if has_redis() else None
    if redis is not None:
        click.get_current_context().call_on_close(redis.close)
    readings = measure(database, redis, options, common.now)
    findings = findings_of(readings, options)
    is_ok = not any(fail_on in (one.severity, "warning") for one in findings)
    # In the answer, not on stderr, which cron would mail each minute.
    notes = [_ISOLATION_IS_OFF] if len(set(options.monitoring_agents)) < 2 else []
    if common.as_json:
        print_json(_verdict(is_ok, findings) | _plain(readings, common.now) | {"notes": notes})
    else:
        is_alone = not (database.is_shared or remote.is_configured())
        _show(Screen(), readings, findings, notes, options, is_alone=is_alone)
    if redis is None:
        show_warnings(["ONCEBITTEN_REDIS_URL is not set, so only cost was checked."])
    if keys := readings.foreign_keys:
        others = f" and {len(keys) - 1:,} more" if keys[1:] else ""
        show_warnings([f"Passed over {keys[0]}{others}: the wrong type for such a key."])
    if not no_alerts:
        kinds, project = checked_kinds(readings), chosen_project(common)
        show_warnings(
            raise_alerts(
                database, redis, options, findings, common.now, checked_kinds=kinds, project=project
            )
        )
    if not is_ok:
        click.get_current_context().exit(_BREACH)


@fleet_command.command("gate", short_help="Ask whether an agent may start work.")
@click.option("--agent", metavar="NAME", required=True, help="The agent that would start.")
@click.option("--critical", is_flag=True, help="The work is critical.")
@_no_alerts_option
@common_options
def gate_command(common: Common, agent: str, critical: bool, no_alerts: bool) -> None:
    """Ask whether an agent may start work. The exit status is 3 if it must wait.

    `dispatch` asks this before each task; call it from an executor of your own. An agent over
    thresholds.agent_hourly_cost waits, even with critical work. When the fleet is over
    thresholds.daily_cost, or spend can't be read, only critical work may start. Each of these
    raises an alert, as in `fleet check`.

    Cost comes from ONCEBITTEN_SERVER_URL, else from the database. A session counts once it has
    ended. The limits are this host's own, so give every host the same.

    \b
    Example:
      oncebitten fleet gate --agent builder && ./run-agent
    """
    if not (agent := clean(agent).strip()):
        raise click.BadParameter("the name is empty.", param_hint="--agent")
    reasons = gate(
        open_store(common),
        load_options(is_live=not common.is_clock_set),
        agent,
        common.now,
        is_critical=critical,
        escalates=not no_alerts,
        project=chosen_project(common),
        warn=lambda warning: show_warnings([warning]),
    )
    if common.as_json:
        print_json(_verdict(not reasons, reasons))
    else:
        screen = Screen()
        screen.say("Wait." if reasons else "Go ahead.", "bold")
        _show_findings(screen, reasons)
    if reasons:
        click.get_current_context().exit(_BREACH)


def _verdict(is_ok: bool, findings: Sequence[Finding]) -> dict[str, object]:
    return {"ok": is_ok, "findings": list(map(asdict, findings))}


def _plain(readings: Readings, now: float) -> dict[str, object]:
    """The readings as JSON. A part that was not read is null."""
    edges = [
        {"source": source, "target": target}
        for source, targets in sorted(readings.graph.items())
        for target in sorted(targets)
    ]
    of_redis = {
        "streams": list(map(asdict, readings.streams)),
        "dead_letters": [
            {"key": one.key, "agent": one.agent, "length": one.length}
            for one in readings.dead_letters
        ],
        "triggers": edges,
    }
    return {
        "checked_at": iso(now),
        "spend": readings.spend and asdict(readings.spend),
        **(of_redis if readings.has_redis else dict.fromkeys(of_redis)),
    }


def _show(
    screen: Screen,
    readings: Readings,
    findings: Sequence[Finding],
    notes: Sequence[str],
    options: FleetOptions,
    *,
    is_alone: bool,
) -> None:
    if readings.spend:
        _show_spend(screen, readings.spend, options, "Cost on this host" if is_alone else "Cost")
    if readings.has_redis:
        _show_streams(screen, readings.streams, options)
        pairs = [f"{one} → {to}" for one, all_to in readings.graph.items() for to in all_to]
        minutes = count(options.limits.loop_window_minutes, "minute")
        listed = ", ".join(sorted(pairs)) or "none"
        screen.say(
            f"Agents that gave others work in the last {minutes}: {listed}", "bold", max_lines=3
        )
        screen.say()
    for note in notes:
        screen.say(note)
        screen.say()
    screen.say(count(len(findings), "finding") if findings else "No findings.", "bold")
    _show_findings(screen, findings)


def _show_spend(screen: Screen, spend: Spend, options: FleetOptions, title: str) -> None:
    limit = options.limits.daily_cost
    screen.say(f"{title}: ${spend.daily_cost:,.2f} of ${limit:,.2f} in the last 24 hours", "bold")
    rows = [
        (
            one.agent,
            f"${one.total_cost:,.2f}",
            f"{one.session_count:,}",
            f"${one.avg_cost:,.2f}",
            f"${one.max_cost:,.2f}",
        )
        for one in spend.agents
    ]
    _show_table(screen, ("last hour", "total", "sessions", "mean", "max"), rows)


def _show_streams(screen: Screen, streams: Sequence[Stream], options: FleetOptions) -> None:
    names = f"none is named like {options.agent_stream} or {options.system_stream}"
    screen.say(f"Streams: {f'{len(streams):,}' if streams else names}", "bold")
    rows = []
    for one in sorted(streams, key=lambda one: (-_lag(one), -one.length)):
        pending = sum(group.pending for group in one.groups)
        backlog = (f"{_lag(one):,}", f"{pending:,}") if one.groups else ("no group", "")
        rows.append((one.key, f"{one.length:,}", *backlog))
    _show_table(screen, ("stream", "entries", "lag", "pending"), rows)


def _lag(stream: Stream) -> int:
    return max((group.lag for group in stream.groups), default=0)


def _show_table(screen: Screen, head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [head, *rows[:_MAX_ROWS]] if rows else []
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [cell.rjust(width) for cell, width in zip(line, widths, strict=True)]
        text = "  ".join([line[0].ljust(widths[0]), *cells[1:]])
        screen.say(text, "dim" if line is head else "", lead="  ")
    _show_rest(screen, len(rows) - _MAX_ROWS)
    screen.say()


def _show_findings(screen: Screen, findings: Sequence[Finding]) -> None:
    for one in findings[:_MAX_FINDINGS]:
        screen.say(one.message, _STYLES[one.severity], lead=f"  {one.severity:<10}")
    _show_rest(screen, len(findings) - _MAX_FINDINGS)


def _show_rest(screen: Screen, left_out: int) -> None:
    if left_out > 0:
        screen.say(f"{left_out:,} more; --json gives all", "dim", lead="  ")
