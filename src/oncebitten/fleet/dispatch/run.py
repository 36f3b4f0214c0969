"""One run of the agent's command, watched until it ends or has to be stopped."""

from __future__ import annotations

import errno
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Literal

from oncebitten.clients.streamed_usage import Meter
from oncebitten.fleet.dispatch import environment
from oncebitten.fleet.dispatch.hooking import LearnerHold
from oncebitten.fleet.dispatch.output import Output
from oncebitten.fleet.dispatch.plan import PROMPT, Plan, cannot_start
from oncebitten.fleet.dispatch.pricing import Pricing
from oncebitten.fleet.dispatch.process import AgentProcess
from oncebitten.fleet.task import Task, UnfitError
from oncebitten.learn.findings import is_over
from oncebitten.model.report import Completion
from oncebitten.pipeline.advising import telling
from oncebitten.pipeline.origin import Origin
from oncebitten.recall.briefings import Briefing
from oncebitten.store import report_format
from oncebitten.store.documents import UnreadableError, read_text

Stop = Literal["", "timeout", "cost", "asked"]

#: The `client` under which a report's session is recorded when no known client ran it.
NO_CLIENT = "report"
_TICK_S = 0.1
#: For an agent that has given its total, and so is most likely ending by itself.
_LAST_WORDS_S = 2
_SESSION_ID = re.compile(r"[\w.-]{1,100}", re.ASCII)


class Run:
    def __init__(
        self, plan: Plan, task: Task, origin: Origin, briefing: Briefing, now: float
    ) -> None:
        self.plan, self.task, self.origin, self.briefing = plan, task, origin, briefing
        self.id, self.started_at = str(uuid.uuid4()), now
        self.pricing = Pricing(origin.home, plan.model, now)
        self.meter = Meter(self.pricing.cost_of)
        self.output = Output(self.meter, origin.settings, plan.output)
        #: What the agent wrote in its report file.
        self.stated = Completion()
        self.status = 0
        self.stop: Stop = ""
        #: Its client's hook has shown itself, and will learn from the transcript.
        self.is_hooked = False
        self._stated_stamp: object = None
        self._cost_at_stop = 0.0

    @property
    def cost_usd(self) -> float | None:
        known = self.meter.cost_usd, self.stated.values.get("cost"), self._cost_at_stop or None
        return max((round(one, 6) for one in known if one is not None), default=None)

    def execute(self, attempt: int, limit_usd: float, may_go_on: Callable[[], bool]) -> None:
        """`may_go_on` is asked ten times a second."""
        with ExitStack() as stack:
            scratch = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="oncebitten-task-", ignore_cleanup_errors=True)
            )
            given = environment.inherited(self.plan)
            hold = None
            if environment.is_unfit_for_learner(given):
                hold = stack.enter_context(closing(LearnerHold(self.origin.home)))
                hold.take()
            report_file = os.path.join(scratch, "report.md")
            given |= environment.of_task(self.plan.agent, self.task, attempt)
            given |= {telling.RUN_VARIABLE: self.id, "ONCEBITTEN_REPORT_FILE": report_file}
            process = stack.enter_context(closing(self._start(given, scratch)))
            self.output.follow(process.stdout, process.stderr)
            began, over_since = time.monotonic(), None
            while (status := process.wait(_TICK_S)) is None:
                if hold:
                    hold.take()
                self._read_stated(report_file)
                self._find_session()
                now = time.monotonic()
                over_since = (over_since or now) if is_over(self.cost_usd or 0, limit_usd) else None
                if not may_go_on():
                    self._halt(process, "asked")
                elif over_since and now - over_since >= self._patience_s(limit_usd):
                    self._halt(process, "cost")
                elif 0 < self.plan.timeout_s < now - began:
                    self._halt(process, "timeout")
            self.status = status
            self.output.close()
            self._read_stated(report_file)
        self._find_session()
        if not self.origin.session_id:
            self._record(self.output.stream.client or NO_CLIENT, self.id)
        self.pricing.prices.keep()

    def _start(self, given: dict[str, str], scratch: str) -> AgentProcess:
        is_argument = PROMPT in self.plan.command
        prompt = environment.prompt_of(self.briefing.text, self.task.task, is_argument=is_argument)
        for name, text in (("prompt", prompt), ("task", self.task.task)):
            path = given[f"ONCEBITTEN_{name.upper()}_FILE"] = os.path.join(scratch, f"{name}.txt")
            with open(path, "wb") as file:
                file.write(text.encode())
        command = [prompt if word == PROMPT else word for word in self.plan.command]
        stdin = os.devnull if is_argument else given["ONCEBITTEN_PROMPT_FILE"]
        try:
            return AgentProcess(command, given, stdin, scratch)
        except OSError as error:
            if is_argument and error.errno == errno.E2BIG:
                raise UnfitError("the prompt is too long for an argument; use stdin") from None
            raise cannot_start(self.plan.command, str(error.strerror).lower()) from None

    def _patience_s(self, limit_usd: float) -> float:
        is_spending = is_over(self.meter.cost_usd or 0, limit_usd) and not self.meter.is_settled
        return 0 if is_spending else _LAST_WORDS_S

    def _halt(self, process: AgentProcess, reason: Stop) -> None:
        if not self.stop:
            self.stop = reason
            self._cost_at_stop = (self.cost_usd or 0) if reason == "cost" else 0
            self.output.is_cut_off = True
            process.stop()

    def _read_stated(self, path: str) -> None:
        with suppress(OSError, UnreadableError):
            status = os.stat(path)
            if self._stated_stamp != (stamp := (status.st_size, status.st_mtime_ns)):
                self._stated_stamp = stamp
                self.stated = report_format.parse(read_text(path)[0])

    def _find_session(self) -> None:
        """Under the client's own id, its report, captures and transcript make one session."""
        if self.is_hooked:
            return
        hooked = telling.hooked_session(self.origin.home, self.id)
        self.is_hooked = hooked is not None
        client, session_id = hooked or (self.output.stream.client, self.meter.session_id)
        if session_id and not self.origin.session_id:
            # A resumed session has had a report, whose cost this run's must not replace.
            is_ours = _SESSION_ID.fullmatch(session_id) and telling.claim_for_run(
                self.origin.home, session_id
            )
            self._record(client, session_id if is_ours else self.id)

    def _record(self, client: str, session_id: str) -> None:
        self.origin.client, self.origin.session_id = client, session_id
        if self.origin.settings.enabled:
            with suppress(OSError):  # the work matters more than the statistics
                telling.note_start(self.origin, self.started_at)
                telling.note_briefing(self.origin, self.briefing, self.started_at)
