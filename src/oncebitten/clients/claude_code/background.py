"""Complete a backgrounded command from what Claude Code reports of it later."""

from __future__ import annotations

import re

from oncebitten.clients.fields import first_text
from oncebitten.clients.markup import element
from oncebitten.clients.outcome import record_exit
from oncebitten.clients.reading.calls import CallQueue
from oncebitten.model.step import Step

POLL_TOOLS = ("TaskOutput", "BashOutput")
_SUMMARY_EXIT_CODE = re.compile(r"exit code (-?\d{1,10})\)?$")
_EXIT_CODE = re.compile(r"<exit_code>(-?\d{1,10})</exit_code>")
_STREAM = re.compile(r"(?s)<(output|stdout|stderr)>\n?(.*)</\1>")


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

    def note_poll(self, poll: Step) -> None:
        """Move what a poll fetched to the command that printed it."""
        step = self._step(first_text(poll.input, "task_id", "bash_id"))
        if step is None:
            return
        streams = list(_STREAM.finditer(poll.output))
        header = poll.output[: streams[0].start()] if streams else poll.output
        printed = "".join(stream[2] for stream in streams)
        # BashOutput gives what is new since the last poll, and TaskOutput all so far.
        step.output = step.output + printed if poll.tool == "BashOutput" else printed
        poll.output = ""
        if exited := _EXIT_CODE.search(header):
            record_exit(step, int(exited[1]))
            self._calls.close(step.call_id)
        self._calls.reweigh(step.call_id)

    def _step(self, task_id: str) -> Step | None:
        return self._calls.get(self._call_ids.get(task_id, ""))
