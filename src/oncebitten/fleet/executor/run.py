"""One run of the agent's command, watched until it ends or has to be stopped."""

from __future__ import annotations

import errno
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Literal

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from oncebitten.clients.meter import Meter
from oncebitten.config.origin import Origin
from oncebitten.core.documents import UnreadableError, read_text
from oncebitten.core.files import home_folder
from oncebitten.core.session import Completion
from oncebitten.fleet.executor.hook_link import LearnerHold
from oncebitten.fleet.executor.output import Output, Pricing
from oncebitten.fleet.executor.plan import PROMPT, Plan, cannot_start
from oncebitten.fleet.task import DEPTH_VARIABLE, Task, UnfitError
from oncebitten.ingest import once_per_session
from oncebitten.ingest.reports import fields
from oncebitten.lessons.briefings import Briefing
from oncebitten.lessons.findings import is_over
from oncebitten.llm.endpoint import KEY_VARIABLE
from oncebitten.store import learner_process

_KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")
#: From SIGTERM to SIGKILL.
_GRACE_S = 5

Stop = Literal["", "timeout", "cost", "asked"]
#: The `client` under which a report's session is recorded when no known client ran it.
NO_CLIENT = "report"
_TICK_S = 0.1
#: Extra time for an agent that has given its total cost, and so is most likely about to exit.
_LAST_WORDS_S = 2
_SESSION_ID = re.compile(r"[\w.-]{1,100}", re.ASCII)

_DATABASE, _SERVER = "ONCEBITTEN_DATABASE_URL", "ONCEBITTEN_SERVER_URL"
#: A shorter password may be the innocent value of some other variable.
_MIN_SECRET_CHARS = 12


# An agent's process, under its keeper.


class AgentProcess:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], stdin: str, scratch: str
    ) -> None:
        """`stdin` is a file's path. Raises OSError if the command can't be started."""
        self._link, theirs = socket.socketpair()
        with theirs, open(stdin, "rb") as file:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno())],
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        assert self._keeper.stdout
        assert self._keeper.stderr
        self.stdout, self.stderr = self._keeper.stdout, self._keeper.stderr
        orders = {
            "command": command,
            "environment": environment,
            "scratch": scratch,
            "grace_s": _GRACE_S,
            # The hook's learner is no part of the agent, and ends by itself.
            "spared": learner_process.PROGRAM,
        }
        with suppress(OSError):
            self._link.sendall(json.dumps(orders).encode() + b"\n")
        with self._link.makefile("rb") as answers:
            answer = json.loads(answers.readline() or b"{}")
        if "pid" not in answer:
            self._link.close()
            self._keeper.communicate()
            number = answer.get("errno") or errno.ECHILD
            raise OSError(number, os.strerror(number))
        self._pid: int = answer["pid"]

    def wait(self, timeout_s: float) -> int | None:
        """Wait for the agent. Return its exit status as a shell would give it, or None."""
        try:
            status = self._keeper.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return None
        if status < 0:  # the keeper itself was killed
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        return 128 - status if status < 0 else status

    def stop(self) -> None:
        with suppress(OSError):
            self._link.sendall(b".")

    def close(self) -> None:
        """Kill the agent if it is still running. Whoever reads its output closes those pipes."""
        self._link.close()
        self._keeper.wait()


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
        #: The client's hook has run, and will learn from the transcript.
        self.is_hooked = False
        self._stated_stamp: object = None
        self._cost_at_stop = 0.0

    @property
    def cost_usd(self) -> float | None:
        """None if unknown, as for a stopped client that gives its usage only at the end."""
        known = self.meter.cost_usd, self.stated.values.get("cost"), self._cost_at_stop or None
        return max((round(one, 6) for one in known if one is not None), default=None)

    def execute(self, attempt: int, limit_usd: float, may_go_on: Callable[[], bool]) -> None:
        """Run the agent until it ends or is stopped. `may_go_on` is polled ten times a second."""
        with ExitStack() as stack:
            scratch = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="oncebitten-task-", ignore_cleanup_errors=True)
            )
            given = inherited(self.plan)
            hold = None
            if is_unfit_for_learner(given):
                hold = stack.enter_context(closing(LearnerHold(self.origin.home)))
                hold.take()
            report_file = os.path.join(scratch, "report.md")
            given |= of_task(self.plan.agent, self.task, attempt)
            given |= {once_per_session.RUN_VARIABLE: self.id, "ONCEBITTEN_REPORT_FILE": report_file}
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
        prompt = prompt_of(self.briefing.text, self.task.task, is_argument=is_argument)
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
                self.stated = fields.parse(read_text(path)[0])

    def _find_session(self) -> None:
        """Adopt the client's session id, so report, captures and transcript make one session."""
        if self.is_hooked:
            return
        hooked = once_per_session.hooked_session(self.origin.home, self.id)
        self.is_hooked = hooked is not None
        client, session_id = hooked or (self.output.stream.client, self.meter.session_id)
        if session_id and not self.origin.session_id:
            # A resumed session has had a report, whose cost this run's must not replace.
            is_ours = _SESSION_ID.fullmatch(session_id) and once_per_session.claim_for_run(
                self.origin.home, session_id
            )
            self._record(client, session_id if is_ours else self.id)

    def _record(self, client: str, session_id: str) -> None:
        self.origin.client, self.origin.session_id = client, session_id
        if self.origin.settings.enabled:
            with suppress(OSError):  # the work matters more than the statistics
                once_per_session.note_start(self.origin, self.started_at)
                once_per_session.note_briefing(self.origin, self.briefing, self.started_at)


# What an agent is given: its prompt, and the executor's environment less the fleet's keys.


def prompt_of(briefing: str, task: str, *, is_argument: bool) -> str:
    """Join briefing and task.

    As an argument, the result must not look like an option, a subcommand or an @file.
    """
    is_plain = task[0].isalnum() and " " in task.strip()
    if not briefing and (is_plain or not is_argument):
        return task
    return f"{briefing}\n\nTask:\n{task}".lstrip()


def inherited(plan: Plan) -> dict[str, str]:
    """The hook reads only local files, so an agent needs no key but Redis's, for `enqueue`.

    This keeps the others out of prompts and logs. It is no sandbox.
    """
    names = {"ONCEBITTEN_TOKEN", "ONCEBITTEN_WEBHOOK_URL", _SERVER, KEY_VARIABLE}
    names.update(plan.withheld_variables)
    secrets = {os.environ.get("ONCEBITTEN_TOKEN", "")}
    if (url := os.environ.get(_DATABASE, "")).startswith("postgres"):
        names |= {_DATABASE}
        with suppress(ArgumentError, ValueError):
            password = make_url(url).password
            secrets |= {url, password or ""}
            names |= set() if password else {"PGPASSWORD", "PGPASSFILE"}
    # A manifest often puts a password in a variable of its own, to build the address from.
    names |= {
        name
        for name, value in os.environ.items()
        if value in secrets and len(value) >= _MIN_SECRET_CHARS
    }
    names -= set(plan.passed_variables)
    return {name: value for name, value in os.environ.items() if name not in names}


def is_unfit_for_learner(environment: dict[str, str]) -> bool:
    """Whether a learner with this environment would lack the executor's store, or its LLM."""
    names = _DATABASE, _SERVER, KEY_VARIABLE
    return any(os.environ.get(name) != environment.get(name) for name in names)


def of_task(agent: str, task: Task, attempt: int) -> dict[str, str]:
    return {
        "ONCEBITTEN_HOME": home_folder(),
        "ONCEBITTEN_AGENT": agent,
        "ONCEBITTEN_TASK_ID": task.task_id,
        "ONCEBITTEN_WORK_TYPE": task.work_type,
        "ONCEBITTEN_PROJECT": task.project,
        "ONCEBITTEN_CRITICAL": str(int(task.critical)),
        "ONCEBITTEN_SOURCE_AGENT": task.source_agent,
        DEPTH_VARIABLE: str(task.hook_origin_depth),
        "ONCEBITTEN_ATTEMPT": str(attempt),
    }
