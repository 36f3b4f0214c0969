"""`oncebitten enqueue`."""

from __future__ import annotations

from dataclasses import asdict

import click

from oncebitten.cli.options import Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.stdin import stdin_text
from oncebitten.cli.terminal import Screen
from oncebitten.core.errors import InputError
from oncebitten.fleet.connection import open_redis
from oncebitten.fleet.enqueue import enqueue, in_this_chain, lacks_executor
from oncebitten.fleet.options import load_options
from oncebitten.fleet.task import UnfitError, checked_agent, task_of

_REFUSED = 3


@click.command("enqueue")
@click.argument("text", metavar="TASK")
@click.option("--agent", required=True, metavar="NAME", help="The agent that is to do it.")
@click.option(
    "--task-id", default="", metavar="ID", help="Its name in reports.  [default: the entry's id]"
)
@click.option(
    "--work-type", default="", metavar="TYPE", help="The kind of work, which steers its briefing."
)
@click.option("--critical", is_flag=True, help="It runs even when the day's budget is spent.")
@click.option("--source-agent", default="", metavar="NAME", help="The agent that triggers it.")
@click.option("--depth", default="", metavar="N", help="How many triggers led to it.")
@common_options
def enqueue_command(
    common: Common, text: str, agent: str, critical: bool, depth: str, **names: str
) -> None:
    """Add TASK to an agent's stream in ONCEBITTEN_REDIS_URL, for `dispatch`; `-` reads stdin.

    The task reaches Redis and the agent as written, not redacted. Without --project, it is of the
    executor's project.

    It refuses, with status 3, when the stream holds thresholds.agent_stream_length tasks that are
    not done. It also refuses a trigger (a task from another agent) that closes a loop, that is
    thresholds.hook_depth deep, or that is between two of fleet.monitoring_agents. Run by an agent
    under `dispatch`, it sets the source and the depth itself.

    \b
    Examples:
      oncebitten enqueue "Render the deploy manifests" --agent builder --task-id T-1042
      oncebitten enqueue - --agent builder --critical < incident.md
    """
    agent = checked_agent(agent)
    if text == "-":
        text = stdin_text()
    entry = {"task": text, "project": common.project or "", "hook_origin_depth": depth, **names}
    try:
        task = in_this_chain(task_of(entry | {"critical": str(critical)}))
    except UnfitError as error:
        raise InputError(f"{error}.\nNothing was queued.") from None
    with open_redis() as redis:
        stream, entry_id, refusal = enqueue(
            redis, load_options(is_live=not common.is_clock_set), agent, task, common.now
        )
        is_unread = bool(entry_id) and not common.as_json and lacks_executor(redis, stream)
    if common.as_json:
        print_json(
            {
                "ok": refusal is None,
                "id": entry_id or None,
                "task_id": task.task_id or entry_id or None,
                "stream": stream,
                "findings": [asdict(refusal)] if refusal else [],
            }
        )
    elif entry_id:
        Screen().say(f"Queued {task.task_id or 'the task'} on {stream} as {entry_id}.")
        if is_unread:
            Screen().say(f"It waits for the first `oncebitten dispatch` of {agent}.", "dim")
    if refusal:
        Screen(stderr=True).say(f"oncebitten: {refusal.message.rstrip('.')}.\nNothing was queued.")
        click.get_current_context().exit(_REFUSED)
