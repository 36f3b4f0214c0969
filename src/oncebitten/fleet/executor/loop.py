"""Take one task after another, until told to stop."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from oncebitten.config.project_settings import origin_without_database
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.fleet.connection import RedisDownError
from oncebitten.fleet.executor.admission import Admission
from oncebitten.fleet.executor.job import Job, JobContext, Outbox
from oncebitten.fleet.executor.lessons import Memory
from oncebitten.fleet.executor.plan import Plan, check_command
from oncebitten.fleet.executor.queue import Queue, patiently
from oncebitten.fleet.executor.shift import Shift
from oncebitten.fleet.options import FleetOptions
from oncebitten.redact import Redactor
from oncebitten.store.database import Database

if TYPE_CHECKING:
    from redis import Redis

_WAIT_S = 0.5
#: Two readings of the same heartbeat's time differ by less than this.
_JITTER_MS = 50


def dispatch(
    database: Database, redis: Redis, options: FleetOptions, plan: Plan, shift: Shift
) -> None:
    check_command(plan.command)
    outbox = Outbox(plan.outbox or os.path.join(home_folder(), "agents", plan.agent, "outbox"))
    queue = Queue(redis, options, plan, shift.warn)
    memory = Memory(database, plan, outbox.folder, shift.warn)
    admission = Admission(database, redis, options, plan.agent, shift)
    redactor = Redactor.of(origin_without_database(plan.project, os.getcwd()).settings)
    limit_usd = options.limits.session_cost
    context = JobContext(plan, shift, queue, outbox, memory, admission, limit_usd, redactor)
    with shift.ended_by_signals():
        if plan.exits_when_idle:  # nobody expects it to stay, so a wrong address is an error
            queue.join()
        shift.say(f"Taking tasks from {queue.stream} as {plan.consumer}.")
        shift.say(f"Reports go to {outbox.folder}.")
        try:
            _work(context)
        except RedisDownError:
            shift.say("Redis is still away. A task that was in hand will be reclaimed.")
        finally:
            with suppress(OncebittenError):
                queue.leave()
            memory.sync(shift.now())


def _work(context: JobContext) -> None:
    plan, shift, queue, admission = context.plan, context.shift, context.queue, context.admission
    heartbeats: dict[str, int] = {}
    is_idle = False
    while not shift.is_ending and shift.runs != plan.max_tasks:
        context.memory.sync(shift.now(), only_if_due=is_idle and not admission.is_review_due())
        if admission.is_review_due():
            admission.review(is_idle=is_idle)
        take = partial(queue.take, admission.passed_over, _WAIT_S if is_idle else 0)
        delivery = patiently(queue, shift, take)
        is_idle = delivery is None
        if delivery:
            heartbeats.clear()
            Job(context, delivery).do()
        elif plan.exits_when_idle and _is_drained(context, heartbeats):
            return


def _is_drained(context: JobContext, first_seen: dict[str, int]) -> bool:
    """Whether no work is left.

    Another executor's task counts as work until a heartbeat shows that executor alive.
    """
    waiting, retrying, held = patiently(context.queue, context.shift, context.queue.backlog)
    alive = [at - first_seen.setdefault(entry, at) > _JITTER_MS for entry, at in held.items()]
    if retrying or not all(alive) or (waiting and not context.admission.is_shut):
        return False
    context.shift.tally.waiting = waiting
    return True
