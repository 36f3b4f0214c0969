"""One delivery of a task, from taking it to acknowledging it or setting it aside."""

from __future__ import annotations

import json
import os
import re
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from oncebitten.browse.phrases import count
from oncebitten.config.origin import Origin
from oncebitten.core.documents import UnreadableError, read_text
from oncebitten.core.durable_files import write_durably
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import make_folder
from oncebitten.core.moments import parse_moment
from oncebitten.fleet.connection import RedisDownError
from oncebitten.fleet.executor import report
from oncebitten.fleet.executor.admission import Admission
from oncebitten.fleet.executor.lessons import Memory
from oncebitten.fleet.executor.plan import Plan
from oncebitten.fleet.executor.queue import RETRYING, WAITING, Delivery, Queue, patiently
from oncebitten.fleet.executor.run import NO_CLIENT, Run
from oncebitten.fleet.executor.shift import Shift
from oncebitten.fleet.task import Task, UnfitError, task_of
from oncebitten.ingest.once_per_session import note_start
from oncebitten.lessons.findings import is_over
from oncebitten.redact import Redactor

_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]+")
_MAX_LABEL_CHARS = 60
_DEAD_LETTER = re.compile(r'^dead_letter: (".*")$', re.MULTILINE)

T = TypeVar("T")
_DISK_RETRY_S = 2
_MAX_REPORTS_LISTED = 1000

_MAX_BEAT_S = 1


# The folder of an agent's reports. A task's final report has a predictable name.


class Ending(NamedTuple):
    path: str
    #: Why the task was given up. Empty if it was done.
    dead_letter: str


class Outbox:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.abspath(folder)
        try:
            make_folder(self.folder)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise InputError(
                f"can't write reports to {self.folder}: {error.strerror}.\n"
                "Nothing was taken. Give another folder with --outbox."
            ) from None

    def path(self, task_id: str, key: str, run_id: str = "") -> str:
        """The path of the task's final report; with `run_id`, of that earlier attempt's."""
        label = _NOT_IN_NAMES.sub("-", task_id)[:_MAX_LABEL_CHARS].strip("-")
        parts = filter(None, ("COMP", label, key, run_id[-8:]))
        return os.path.join(self.folder, "-".join(parts) + ".md")

    def ending(self, task_id: str, key: str) -> Ending | None:
        """How the task ended, if it has a final report here.

        This is how a lost acknowledgement is noticed, so only by executors that share the folder.
        """
        path = self.path(task_id, key)
        if not os.path.exists(path):
            return None
        with suppress(UnreadableError, ValueError):
            if found := _DEAD_LETTER.search(read_text(path)[0]):
                return Ending(path, json.loads(found[1]))
        return Ending(path, "")

    def write(self, path: str, content: str) -> None:
        """Write atomically, and flush to disk before the task is acknowledged."""
        write_durably(path, content.encode())


@dataclass(frozen=True, slots=True)
class JobContext:
    """What every job of one executor works with."""

    plan: Plan
    shift: Shift
    queue: Queue
    outbox: Outbox
    memory: Memory
    admission: Admission
    session_limit_usd: float
    #: The working directory's redactor.
    redactor: Redactor


class Job:
    def __init__(self, context: JobContext, delivery: Delivery) -> None:
        self._context, self._delivery = context, delivery
        self._plan, self._shift, self._queue = context.plan, context.shift, context.queue
        self._lease = Lease(context.queue, delivery, context.plan.claim_after_s)
        self._name = delivery.entry_id

    def do(self) -> None:
        with self._lease:
            try:
                self._consider()
            except UnfitError as error:
                self._bury(str(error))
            except RedisDownError:
                raise
            except Exception:
                with suppress(OncebittenError):
                    self._lease.end()
                    self._queue.set_aside(self._delivery, WAITING)
                raise

    def _consider(self) -> None:
        context, delivery = self._context, self._delivery
        if delivery.fields is None:
            raise UnfitError("it was trimmed or deleted from the stream before it was done")
        task = task_of(delivery.fields)
        task = replace(task, task_id=task.task_id or delivery.entry_id)
        self._name = context.redactor.text(task.task_id)
        if ending := context.outbox.ending(self._name, delivery.key):
            self._shift.say(f"{self._name}: has its report already, and is not run again.")
            context.memory.expect(ending.path)
            self._end(ending.dead_letter)
            return
        if delivery.owner not in ("", WAITING, RETRYING):
            self._shift.say(f"{self._name}: reclaimed from {delivery.owner}.")
            self._report_lost_run(task)
        if delivery.attempts >= self._plan.max_attempts:
            raise UnfitError(_no_success(delivery.attempts))
        # A task that was admitted once is not refused for what others did while it waited.
        is_new = delivery.owner not in (WAITING, RETRYING) and not delivery.attempts
        if is_new and (
            refused := self._patiently(lambda: context.admission.refusal(task, delivery))
        ):
            context.admission.alert(refused)
            raise UnfitError(refused.message.rstrip("."))
        context.memory.sync(self._shift.now())  # or the gate would miss the last task's cost
        if context.admission.blocks(task, delivery):
            self._set_aside(WAITING)
        else:
            self._attempt(task)

    def _attempt(self, task: Task) -> None:
        context, delivery, shift, lease = self._context, self._delivery, self._shift, self._lease
        origin, project = context.memory.origin(task)
        briefing = context.memory.brief(origin, task, shift.now())
        run = Run(self._plan, replace(task, project=project), origin, briefing, shift.now())
        if shift.is_ending:
            self._hand_back()
            return
        delivery.attempts += 1

        def may_go_on() -> bool:
            lease.note = json.dumps([run.id, report.so_far(run, delivery.attempts, shift.now())])
            return not (shift.is_ending or lease.is_lost)

        may_go_on()
        self._patiently(lease.beat)
        if lease.is_lost:
            return
        shift.say(
            f"{self._name}: attempt {delivery.attempts} of {self._plan.max_attempts}, "
            f"with {count(len(briefing.lessons), 'lesson')}."
        )
        try:
            run.execute(delivery.attempts, context.session_limit_usd, may_go_on)
        except (OncebittenError, OSError):
            delivery.attempts -= 1
            raise
        shift.runs += 1
        shift.tally.cost = round(shift.tally.cost + (run.cost_usd or 0), 6)
        may_go_on()
        self._conclude(run)

    def _conclude(self, run: Run) -> None:
        context, delivery, shift = self._context, self._delivery, self._shift
        if run.status and not run.stop and shift.is_ending:
            run.stop = "asked"  # the same signal has reached the agent
        analyses = report.analyses_of(run, shift.now())
        fields = report.in_full(run, analyses, delivery.attempts, shift.now())
        failure, dead_letter = self._failure(run), self._reason_to_give_up(run)
        is_done = not (run.status or run.stop)
        has_news = run.cost_usd or fields["tokens"] or fields["errors_encountered"]
        if run.stop != "asked" or has_news:
            is_last = is_done or bool(dead_letter)
            self._write(run.id, fields | {"dead_letter": dead_letter}, is_last=is_last)
        for warning in _warnings(run):
            shift.warn(context.redactor.text(warning))
        if is_done:
            shift.say(f"{self._name}: done" + (f", ${run.cost_usd:,.2f}." if run.cost_usd else "."))
            self._end("")
        elif self._lease.is_lost:
            shift.say(f"{self._name}: stopped, since another executor has taken it.")
        elif dead_letter:
            shift.tally.failed += 1
            self._end(dead_letter)
        elif run.stop == "asked":
            delivery.attempts -= 1
            self._hand_back()
        else:
            shift.tally.failed += 1
            shift.say(f"{self._name}: {failure}. Again in {self._plan.retry_after_s:g} s.")
            self._set_aside(RETRYING)
        if analyses and run.origin.settings.enabled and not run.is_hooked:
            context.memory.learn(run.origin, analyses, shift.now())

    def _failure(self, run: Run) -> str:
        if run.stop == "timeout":
            return f"timed out after {self._plan.timeout_s:g} s"
        return f"ended with exit status {run.status}"

    def _reason_to_give_up(self, run: Run) -> str:
        limit, attempts = self._context.session_limit_usd, self._delivery.attempts
        if not (run.status or run.stop) or self._lease.is_lost:
            return ""
        if is_over(run.cost_usd or 0, limit):
            return f"cost:burn: the session cost ${run.cost_usd:,.2f}; the limit is ${limit:,.2f}"
        if run.stop != "asked" and attempts >= self._plan.max_attempts:
            return f"{_no_success(attempts)}; the last {self._failure(run)}"
        return ""

    def _report_lost_run(self, task: Task) -> None:
        """Count what a dead executor's agent had spent, by the note of its last heartbeat."""
        note = self._patiently(lambda: self._queue.note_of(self._delivery))
        with suppress(ValueError, LookupError, TypeError, OSError, OncebittenError):
            run_id, fields = json.loads(note)
            if not str(run_id).replace("-", "").isalnum():
                return
            path = self._context.outbox.path(self._name, self._delivery.key, run_id)
            if (fields["cost"] or fields["tokens"]) and not os.path.exists(path):
                self._write(run_id, fields, is_last=False)
            here, _ = self._context.memory.origin(task)
            client, session_id = fields["client"] or NO_CLIENT, fields["session_id"]
            if here.settings.enabled:
                lost = Origin(
                    here.project, here.settings, here.home, client, session_id, here.agent
                )
                note_start(lost, parse_moment(fields["started_at"]))

    def _write(self, run_id: str, fields: report.Fields, *, is_last: bool) -> None:
        """Write the report, retrying until that works: without it the task would be run again."""
        outbox, key = self._context.outbox, self._delivery.key
        is_last = is_last and not outbox.ending(self._name, key)
        path = outbox.path(self._name, key, "" if is_last else run_id)
        while True:
            try:
                outbox.write(path, report.text_of(fields))
                break
            except OSError as error:
                trouble = f"can't write {path}: {error.strerror}."
                if self._shift.is_ending:
                    raise OncebittenError(f"{trouble}\nIts task stays queued.") from None
                self._shift.warn(f"{trouble} Waiting until it can be.")
                self._shift.pause(_DISK_RETRY_S)
        self._context.memory.expect(path)
        self._shift.tally.reports[:] = [*self._shift.tally.reports, path][-_MAX_REPORTS_LISTED:]

    def _end(self, dead_letter: str) -> None:
        if dead_letter:
            self._bury(dead_letter)
        else:
            self._lease.end()
            self._patiently(lambda: self._queue.acknowledge(self._delivery))
            self._shift.tally.done += 1

    def _bury(self, reason: str) -> None:
        self._lease.end()
        at = report.iso(self._shift.now())
        if self._patiently(lambda: self._queue.bury(self._delivery, reason, at)):
            self._shift.tally.dead_lettered += 1
            self._shift.say(f"{self._name}: moved to {self._queue.dead_letters}: {reason}.")

    def _hand_back(self) -> None:
        self._set_aside(WAITING)
        self._shift.tally.handed_back += 1
        self._shift.say(f"{self._name}: handed back.")

    def _set_aside(self, owner: str) -> None:
        self._lease.end()
        self._patiently(lambda: self._queue.set_aside(self._delivery, owner))

    def _patiently(self, step: Callable[[], T]) -> T:
        return patiently(self._queue, self._shift, step)


def _no_success(attempts: int) -> str:
    return f"it did not succeed in {count(attempts, 'attempt')}"


def _warnings(run: Run) -> list[str]:
    # A report file may leave fields out, so those warnings are dropped.
    unclear = [one for one in run.stated.warnings if not one.startswith("it gives no ")]
    found = [f"the agent's report file: {one}" for one in unclear]
    if run.output.fault:
        found.append(f"the output could not be read: {run.output.fault.rstrip('.')}")
    for model, stand_in in run.pricing.stand_ins.items():
        unknown = f"the price of {model or 'its model'} is not known"
        if not stand_in:
            found.append(f"{unknown}, so a run can't be stopped at its limit. Give --model.")
        elif stand_in not in (model, run.plan.model):
            found.append(f"{unknown}, so that of {stand_in} stands in. --model picks another.")
    return found


# Keep a task from being reclaimed for as long as its executor lives.


class Lease:
    """It beats in a thread, since a briefing or a gate may wait long for a database.

    An executor that is frozen or cut off for `claim_after_s` loses its task. It finds that out,
    and stops its agent, only when it reaches Redis again.
    """

    def __init__(self, queue: Queue, delivery: Delivery, claim_after_s: float) -> None:
        self._queue, self._delivery = queue, delivery
        self._beat_s = min(_MAX_BEAT_S, claim_after_s / 4)
        self._is_over, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        #: Sent to Redis with each heartbeat.
        self.note = ""
        #: Another executor has taken the task.
        self.is_lost = False

    def __enter__(self) -> Lease:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.end()

    def end(self) -> None:
        self._is_over.set()
        self._thread.join()

    def beat(self) -> None:
        with self._lock:
            self.is_lost = self.is_lost or not self._queue.hold(self._delivery, self.note)

    def _keep(self) -> None:
        while not self._is_over.wait(self._beat_s):
            # The run continues while Redis is down.
            with suppress(OncebittenError):
                self.beat()
