"""Complete a backgrounded command from what Claude Code reports of it later."""

from __future__ import annotations

import re

from oncebitten.clients.fields import first_text
from oncebitten.clients.markup import element
from oncebitten.clients.outcome import record_exit
from oncebitten.clients.reading.calls import CallQueue
from oncebitten.model.step import Step

_POLL_TOOLS = ("TaskOutput", "BashOutput")
_OUTPUT_FILE = re.compile(r"[/\\]tasks[/\\]([\w-]{1,64})\.output$")
_LINE_NUMBER = re.compile(r"(?m)^ {0,8}\d{1,9}[\t→]")
_SUMMARY_EXIT_CODE = re.compile(r"exit code (-?\d{1,10})\)?$")
_EXIT_CODE = re.compile(r"<exit_code>(-?\d{1,10})</exit_code>")


class BackgroundTasks:
    """The commands that outlived their call. Each stays open in `calls` until its output shows."""

    def __init__(self, calls: CallQueue) -> None:
        self._calls = calls
        self._call_ids: dict[str, str] = {}

    def track(self, task_id: str, step: Step) -> None:
        self._call_ids[task_id] = step.call_id

    def note_notification(self, text: str) -> None:
        """A `<task-notification>` has the exit code, but not the output."""
        self.note_summary(element(text, "task-id"), element(text, "summary"))

    def note_summary(self, task_id: str, summary: str) -> None:
        step = self._step(task_id)
        if step and (exited := _SUMMARY_EXIT_CODE.search(summary)):
            record_exit(step, int(exited[1]))

    def note_call(self, call: Step) -> None:
        """Take from a successful call whatever it fetched of a task's output."""
        if not self._call_ids:
            return
        if call.tool in _POLL_TOOLS:
            self._note_poll(call)
        elif call.kind == "read" and (file := _OUTPUT_FILE.search("".join(call.paths))):
            step = self._step(file[1])
            if step and _LINE_NUMBER.match(call.output):
                step.output = _LINE_NUMBER.sub("", call.output)
                self._calls.reweigh(step.call_id)

    def _note_poll(self, poll: Step) -> None:
        """Move what a poll fetched to the command that printed it."""
        step = self._step(first_text(poll.input, "task_id", "bash_id"))
        if step is None:
            return
        header, has_output, output = poll.output.partition("<output>\n")
        if has_output:
            printed = output.rpartition("</output>")[0]
        else:
            printed = "".join(element(header, name).lstrip("\n") for name in ("stdout", "stderr"))
        # BashOutput gives what is new since the last poll, and TaskOutput all so far.
        step.output = step.output + printed if poll.tool == "BashOutput" else printed
        poll.output = ""
        if exited := _EXIT_CODE.search(header):
            record_exit(step, int(exited[1]))
            self._calls.close(step.call_id)
        self._calls.reweigh(step.call_id)

    def _step(self, task_id: str) -> Step | None:
        return self._calls.get(self._call_ids.get(task_id, ""))
