"""Read Codex's rollout files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from typing import Any

from oncebitten.clients.codex import events, records
from oncebitten.clients.codex.records import Item, Line, Payload
from oncebitten.clients.records import Source, decode
from oncebitten.clients.session_builder import SessionBuilder, Time, build_sessions
from oncebitten.clients.tool_calls import content_text, drop_leading, element, first_text, nested
from oncebitten.core.session import Session
from oncebitten.core.step import Step

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_INJECTED = ("# AGENTS.md instructions", "<skill>", "<permissions ", "Warning: ")
_CTRL_C = "\x03"
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"

TOOLS = ("exec", "wait")
_COMMAND = re.compile(r'\bcmd"?\s{0,8}:\s{0,8}("(?:[^"\\\n]|\\.){0,20000}")')
_RUNNING = re.compile(r'(?m)^\{"chunk_id":[^\n]{0,100}?"session_id":(\d{1,20})')


def recognises(record_type: str, keys: Set[str]) -> bool:
    if record_type in _WRAPPERS:
        return "payload" in keys
    return "record_type" in keys and len(keys) == 1


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(lambda: _by_session(source), _Builder)


def _by_session(source: Source) -> Iterator[tuple[str, Line]]:
    session_id = ""
    # A fork copies its ancestors' history, headers and all.
    lineage: set[str | None] = set()
    for line in source.records(Line):
        if line.type == "session_meta" and (header := line.payload):
            if header.id not in lineage:
                session_id, lineage = header.id, {header.id}
            lineage |= {header.forked_from_id, header.parent_thread_id}
        yield session_id, line


class _Builder(SessionBuilder[Line]):
    def __init__(self) -> None:
        super().__init__(events.CLIENT)
        self._prompted_at_turn = -1
        self._has_typed_task = False
        self._has_usage_records = False
        #: The call that started each process that is still running.
        self._processes: dict[str, str] = {}
        #: Calls that are not steps themselves, and wait for their results.
        self._polls: dict[str, dict[str, Any]] = {}
        self._scripts: dict[str, tuple[Step, Time]] = {}
        #: Open calls whose item has come. It has the whole output, which results cut short.
        self._itemised: set[str] = set()
        #: The processes that have ended since the last script; "" for one that never started.
        self._ended: set[str] = set()

    def add(self, record: Line) -> None:
        time = record.timestamp
        self.note_time(time)
        payload = record.payload or record
        if record.type == "session_meta" or (not record.type and record.id):
            self._add_header(payload)
        elif record.type == "turn_context":
            self.note_cwd(payload.cwd or "")
            self.session.model = payload.model or self.session.model
        elif record.type == "token_usage_record" and payload.usage:
            self._has_usage_records = True
            self.note_usage(payload.response_id or str(len(self.usage)), payload.usage.tokens())
        elif record.type == "event_msg":
            self._add_event(payload, time)
        elif record.type == "response_item" or record.payload is None:
            self._add_response_item(payload, time)

    def _add_header(self, header: Payload) -> None:
        if self.session.id:
            return
        self.session.id = header.id
        spawner = nested(header.source, "subagent", "thread_spawn", "parent_thread_id")
        self.session.parent_id = header.parent_thread_id or content_text(spawner) or None
        self.session.remote = (header.git and header.git.repository_url) or ""
        self.note_cwd(header.cwd or "")

    def _add_event(self, event: Payload, time: Time) -> None:
        if event.type == "token_count" and event.info and not self._has_usage_records:
            # A count that is repeated has the same running total.
            if last := event.info.last_token_usage:
                key = repr(event.info.total_token_usage or len(self.usage))
                self.note_usage(key, last.tokens())
        elif event.type == "user_message":
            self._add_typed_text(event.message)
        elif event.type == "exec_command_end" and event.call_id:
            event.type, event.id = "CommandExecution", event.call_id
            self._add_item(event, time)
        elif event.type == "mcp_tool_call_end" and (step := self.calls.get(event.call_id or "")):
            if _is_mcp_error(event.result):
                step.status = "error"
        elif event.type == "item_completed" and event.item:
            self._add_item(event.item, event.started_at_ms or time)

    def _add_response_item(self, item: Payload, time: Time) -> None:
        if item.type in _RESULTS:
            self.end_reply()
            self._add_result(item.call_id or "", item.output)
        elif item.role == "user":
            self._add_user_text(item.content)
        elif item.type in _CALLS or item.type == "reasoning" or item.role == "assistant":
            self.continue_reply()
            if item.type in _CALLS:
                self._add_call(item, time)

    def _add_user_text(self, content: object) -> None:
        self.end_reply()
        text = content_text(content)
        if not self.cwd and text.startswith("<environment_context>"):
            self.note_cwd(element(text, "cwd"))
        text = _request(text)
        # Each prompt is recorded twice, as a message and as an event.
        if text and not text.startswith(_INJECTED) and self._prompted_at_turn < self.session.turns:
            self._prompted_at_turn = self.session.turns
            self.note_prompt(text)

    def _add_typed_text(self, content: object) -> None:
        """An event has only what was typed, while a message may be context of an unknown kind."""
        if not self._has_typed_task and (text := _request(content_text(content))):
            self._has_typed_task, self.session.task = True, text
        self._add_user_text(content)

    def _add_call(self, call: Payload, time: Time) -> None:
        call_id, arguments = call.call_id or call.id, _arguments(call)
        name = call.name or call.type.removesuffix("_call")
        if call.namespace and call.namespace.startswith("mcp__"):
            name = f"{call.namespace.rstrip('_')}__{name.lstrip('_')}"
        if name == "write_stdin":
            self._polls[call_id] = arguments
        elif name in TOOLS:
            self._scripts[call_id] = (events.start_call(name, arguments, self.cwd), time)
            self._ended.clear()
        else:
            self.open_call(
                events.start_call(name, arguments, self.cwd), call_id, time, self.session.turns
            )

    def _add_item(self, item: Item, time: Time) -> None:
        if item.type == "UserMessage":
            self._add_typed_text(item.content)
        elif item.source in ("user_shell", "unified_exec_interaction"):
            return
        elif step := self.calls.get(item.id):
            records.finish(step, item)
            self._itemised.add(item.id)
            self.calls.reweigh(item.id)
        elif step := records.start(item, self.cwd):
            records.finish(step, item)
            self._add_scripted_step(step, item, time)

    def _add_scripted_step(self, step: Step, item: Item, time: Time) -> None:
        if step.kind == "shell":
            self._ended.add(item.process_id or "")
        key = self._processes.pop(item.process_id or "", "")
        if stand_in := self.calls.get(key):
            stand_in.call_id, stand_in.alias = item.id, key
            stand_in.command, stand_in.input, stand_in.cwd = step.command, step.input, step.cwd
            records.finish(stand_in, item)
        else:
            key = self.open_call(step, item.id, time, self.session.turns)
        self.calls.close(key)

    def _add_result(self, call_id: str, output: object) -> None:
        if call_id in self._polls:
            self._add_poll_result(call_id, self._polls.pop(call_id), content_text(output))
        elif call_id in self._scripts:
            self._add_script_result(call_id, content_text(output))
        elif step := self.calls.get(call_id):
            if call_id not in self._itemised and (process_id := _finish(step, output)):
                self._processes[process_id] = call_id
            else:
                self._close(call_id)

    def _add_script_result(self, call_id: str, result: str) -> None:
        script, time = self._scripts.pop(call_id)
        turn = self.session.turns
        # An item comes when its command ends, so a stand-in keeps a slow command's place.
        for process_id, step in running_commands(script, result):
            if process_id not in self._processes and process_id not in self._ended:
                key = f"{call_id}/{process_id}"
                self._processes[process_id] = self.open_call(step, key, time, turn)
        if "" not in self._ended and (failed := failure(script, result)):
            self.calls.close(self.open_call(failed, call_id, time, turn))

    def _add_poll_result(self, poll_id: str, arguments: dict[str, Any], result: str) -> None:
        process_id = str(arguments.get("session_id"))
        call_id = self._processes.get(process_id, "")
        step = self.calls.get(call_id)
        if step is None:
            return
        chunk = Step()
        is_running = events.finish_call(chunk, result)
        if call_id not in self._itemised and (is_running or chunk.exit_code is not None):
            events.finish_process(step, step.output + chunk.output, chunk.exit_code)
            self.calls.reweigh(call_id)
        if chunk.exit_code is not None:
            if chunk.exit_code and _CTRL_C in first_text(arguments, "chars"):
                step.status = "cancelled"
            step.call_id, step.alias = poll_id, call_id
            del self._processes[process_id]
            self._close(call_id)

    def _close(self, call_id: str) -> None:
        self._itemised.discard(call_id)
        self.calls.close(call_id)


def _arguments(call: Payload) -> dict[str, Any]:
    given = call.action if call.type == "local_shell_call" else call.arguments
    if isinstance(given, str):
        given = decode(given, dict[str, Any]) or {"input": given}
    return given if isinstance(given, dict) else {"input": call.input}


def _finish(step: Step, output: object) -> str:
    """As `events.finish_call`, and for the JSON in which older versions wrapped a result."""
    text = content_text(output.get("content") if isinstance(output, dict) else output)
    wrapper = decode(text, dict[str, Any]) if text.startswith("{") else None
    if step.kind != "other" and wrapper and isinstance(wrapper.get("metadata"), dict):
        exit_code = wrapper["metadata"].get("exit_code")
        events.finish_process(step, first_text(wrapper, "output"), exit_code)
        return ""
    has_failed = step.status == "error"
    process_id = events.finish_call(step, text)
    if has_failed and step.status == "ok":
        step.status = "error"
    return process_id


def _is_mcp_error(result: object) -> bool:
    return nested(result, "Err") is not None or nested(result, "Ok", "isError") is True


def _request(message: str) -> str:
    return drop_leading(message.rpartition(_AFTER_EDITOR_CONTEXT)[2])


# Code mode, in which the model writes JavaScript and the script calls the real tools.
#
# What a script ran is recorded in items. Only its result tells of the calls that left none.


def running_commands(script: Step, result: str) -> Iterator[tuple[str, Step]]:
    """The process id of each command that outlived the script, and what is known of it."""
    literals = _COMMAND.findall(first_text(script.input, "input"))
    command = decode(literals[0], str) if len(literals) == 1 else None
    for process_id in dict.fromkeys(_RUNNING.findall(result)):
        yield process_id, events.start_call("exec_command", {"cmd": command or ""}, script.cwd)


def failure(script: Step, result: str) -> Step | None:
    """The step to blame if the script threw: the tool that refused, or else the script."""
    if not result.startswith("Script failed"):
        return None
    error = result.rpartition("Script error:\n")[2]
    code = first_text(script.input, "input")
    step = script
    if error.startswith("apply_patch"):
        step = events.start_call("apply_patch", {"input": code.replace("\\n", "\n")}, script.cwd)
    events.finish_call(step, error)
    if step.status != "cancelled":
        step.status = "error"
    return step
