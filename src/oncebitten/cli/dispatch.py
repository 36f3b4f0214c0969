"""`oncebitten dispatch`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import click

from oncebitten.browse.phrases import count
from oncebitten.cli.options import COUNT, MAX_COUNT, Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_store
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.fleet.connection import open_redis
from oncebitten.fleet.executor.loop import dispatch
from oncebitten.fleet.executor.plan import Plan, lack_of_hooks, model_in, own_consumer
from oncebitten.fleet.executor.shift import Shift, Tally
from oncebitten.fleet.options import load_options
from oncebitten.fleet.task import checked_agent

_BLOCKED = 3


def _seconds(flag: str, default: int, least: float, text: str) -> Callable[[Any], Any]:
    def check(_context: click.Context, _option: click.Parameter, value: float) -> float:
        if not least <= value <= MAX_COUNT:
            raise click.BadParameter(f"give a number of seconds, {least:g} or more.")
        return value

    name = flag.removeprefix("--").replace("-", "_") + "_s"
    return click.option(
        flag,
        name,
        type=float,
        default=default,
        callback=check,
        metavar="SECONDS",
        help=f"{text}  [default: {default}]",
    )


@click.command("dispatch", context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option("--agent", required=True, metavar="NAME", help="Whose tasks to take.")
@click.option(
    "--outbox",
    default="",
    type=click.Path(readable=False),
    metavar="FOLDER",
    help="Where reports go.  [default: ONCEBITTEN_HOME/agents/NAME/outbox]",
)
@click.option("--once", is_flag=True, help="The same as --max-tasks 1 --exit-when-idle.")
@click.option("--max-tasks", type=COUNT, metavar="N", help="End after N runs of the command.")
@click.option(
    "--exit-when-idle", is_flag=True, help="End when nothing can run; status 3 if work is blocked."
)
@_seconds("--timeout", 3600, 0, "Stop a run that takes longer; 0 is never.")
@click.option(
    "--max-attempts",
    type=COUNT,
    default=3,
    metavar="N",
    help="Give a task up, as a dead letter, after N.  [default: 3]",
)
@_seconds("--retry-after", 5, 0, "The pause before a task that failed is tried again.")
@_seconds("--claim-after", 60, 0.5, "Take over a task whose executor has been silent this long.")
@click.option(
    "--consumer",
    default="",
    metavar="NAME",
    help="This executor's name in Redis, which no other may have.",
)
@click.option(
    "--model",
    default="",
    metavar="NAME",
    help="Price tokens as this model's, if the client names none that has a price.",
)
@click.option(
    "--pass-env",
    "passed_variables",
    multiple=True,
    metavar="NAME",
    help="Give the agent a variable that it would not get, such as ONCEBITTEN_TOKEN.",
)
@click.option(
    "--withhold-env",
    "withheld_variables",
    multiple=True,
    metavar="NAME",
    help="Keep a variable from it, such as ONCEBITTEN_REDIS_URL.",
)
@click.option("--quiet", is_flag=True, help="Do not pass the agent's output on.")
@common_options
def dispatch_command(
    common: Common,
    command: tuple[str, ...],
    agent: str,
    once: bool,
    max_tasks: int | None,
    exit_when_idle: bool,
    consumer: str,
    model: str,
    quiet: bool,
    **settings: Any,
) -> None:
    """Run COMMAND, your agent, on each task of its stream in ONCEBITTEN_REDIS_URL.

    Start it in the project's checkout. It runs one task at a time, and several may run. Each task
    passes `fleet gate` and gets its briefing. The prompt goes to stdin, or takes the place of an
    argument that is exactly {prompt}; no shell is used. A task is done when COMMAND exits
    with 0. Each attempt's report is written and synced. Ctrl-C and SIGTERM stop the agent and
    hand its task back.

    Cost, errors and fixes are read from a client's JSON output, or from what the agent writes to
    $ONCEBITTEN_REPORT_FILE. A run is stopped once it is known to cost more than
    thresholds.session_cost. These clients tell their cost:

    \b
      as it runs  claude -p --output-format stream-json --verbose --include-partial-messages
                  opencode run --format json {prompt}     (OpenCode 2: add --standalone)
                  pi -p --mode json {prompt}
      at its end  codex exec --json --model MODEL -
                  gemini --output-format stream-json -p {prompt}
      never       copilot --output-format json -p {prompt}

    The agent's output is passed on, not redacted; with --json, to stderr.

    \b
    Examples:
      oncebitten dispatch --agent builder -- claude -p --output-format stream-json --verbose
      oncebitten dispatch --agent builder --once -- ./agent.sh {prompt}
    """
    if consumer.startswith("(") or not consumer.isprintable():
        raise click.BadParameter(
            "give a name that starts with no bracket.", param_hint="--consumer"
        )
    plan = Plan(
        agent=checked_agent(agent),
        command=command,
        consumer=consumer or own_consumer(),
        project=common.project,
        model=model or model_in(command),
        max_tasks=1 if once else max_tasks,
        exits_when_idle=once or exit_when_idle,
        output=None if quiet else (2 if common.as_json else 1, 2),
        **settings,
    )
    if warning := lack_of_hooks(command):
        _tell(warning, True)
    shift = Shift(common.now, _tell)
    with open_redis() as redis:
        dispatch(
            open_store(common), redis, load_options(is_live=not common.is_clock_set), plan, shift
        )
    if common.as_json:
        print_json(asdict(shift.tally))
    else:
        _tell(_summary(shift.tally), False)
    if shift.tally.waiting:
        click.get_current_context().exit(_BLOCKED)


def _tell(message: str, is_warning: bool) -> None:
    # A log that has been closed must not come between a task and its report.
    with suppress(OSError, SystemExit):
        if is_warning:
            show_warnings([message])
        else:
            Screen(stderr=True).say(message, lead="dispatch ")


def _summary(tally: Tally) -> str:
    others = {
        count(tally.failed, "failed attempt"): tally.failed,
        count(tally.dead_lettered, "dead letter"): tally.dead_lettered,
        f"{tally.handed_back:,} handed back": tally.handed_back,
        f"{tally.waiting:,} waiting": tally.waiting,
        f"${tally.cost:,.2f} spent": tally.cost,
    }
    return ", ".join([f"{count(tally.done, 'task')} done", *filter(others.get, others)]) + "."
