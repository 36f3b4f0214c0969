"""Read Codex's rollout files."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any

from oncebitten.clients.codex import code_mode, items, tools
from oncebitten.clients.codex.records import Item, Line, Payload
from oncebitten.clients.fields import content_text, first_text
from oncebitten.clients.markup import drop_leading, element
from oncebitten.clients.reading.builder import SessionBuilder, seconds
from oncebitten.clients.reading.decode import decode
from oncebitten.clients.reading.sessions import build_sessions
from oncebitten.clients.reading.source import Source
from oncebitten.model.session import Session
from oncebitten.model.step import Step

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_INJECTED = ("# AGENTS.md instructions", "<skill>", "<permissions ", "Warning: ")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


def recognises(record_type: str, keys: Set[str]) -> bool:
    if record_type in _WRAPPERS:
        return "payload" in keys
    return "record_type" in keys and len(keys) == 1


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(lambda: _by_session(source), _Builder)


def _by_session(source: Source) -> Iterator[tuple[int, Line]]:
    number, after_header = 0, True
    for line in source.records(Line):
        is_header = line.type == "session_meta"
        # A fork's header is followed at once by its parent's, which starts no new session.
        number += is_header and not after_header
        after_header = is_header or (after_header and line.type not in _WRAPPERS)
        yield number, line


class _Builder(SessionBuilder[Line]):
    def __init__(self) -> None:
        super().__init__(tools.CLIENT)
        self._is_replying = False
        self._prompted_at_turn = -1
        self._has_usage_records = False
        #: The call that started each process that is still running.
        self._processes: dict[str, str] = {}
        #: Calls that became steps only if their result turns out to matter.
        self._polls: dict[str, str] = {}
        self._scripts: dict[str, Step] = {}
        #: Open calls whose item has come. It has the whole output, which results cut short.
        self._itemised: set[str] = set()
        #: The processes whose items came in this turn; "" for one that could not be started.
        self._ended: set[str] = set()

    def add(self, record: Line) -> None:
        at = self.note_time(record.timestamp)
        payload = record.payload or record
        if record.type == "session_meta" or (not record.type and record.id):
            self._add_header(payload)
        elif record.type == "turn_context":
            self.note_cwd(payload.cwd or "")
            self.session.model = payload.model or self.session.model
        elif record.type == "token_usage_record" and payload.usage:
            self._has_usage_records = True
            self.tokens[payload.response_id or str(len(self.tokens))] = payload.usage.tokens()
        elif record.type == "event_msg":
            self._add_event(payload, at)
        elif record.type == "response_item" or record.payload is None:
            self._add_response_item(payload, at)

    def _add_header(self, header: Payload) -> None:
        if self.session.id:
            return
        self.session.id = header.id
        self.session.parent_id = header.parent_thread_id or _spawning_thread(header.source)
        self.session.remote = (header.git and header.git.repository_url) or ""
        self.note_cwd(header.cwd or "")

    def _add_event(self, event: Payload, at: float | None) -> None:
        if event.type == "token_count" and event.info and not self._has_usage_records:
            # A count that is repeated has the same running total.
            if last := event.info.last_token_usage:
                self.tokens[repr(event.info.total_token_usage)] = last.tokens()
        elif event.type == "user_message":
            self._add_user_text(event.message)
        elif event.type == "exec_command_end" and event.call_id:
            event.type, event.id = "CommandExecution", event.call_id
            self._add_item(event, at)
        elif event.type == "mcp_tool_call_end" and (step := self.calls.get(event.call_id or "")):
            if _is_mcp_error(event.result):
                step.status = "error"
        elif event.type == "item_completed" and event.item:
            self._add_item(event.item, seconds(event.started_at_ms) or at)

    def _add_response_item(self, item: Payload, at: float | None) -> None:
        if item.type in _RESULTS:
            self._is_replying = False
            self._add_result(item.call_id or "", item.output)
        elif item.role == "user":
            self._add_user_text(item.content)
        elif item.type in _CALLS or item.type == "reasoning" or item.role == "assistant":
            if not self._is_replying:
                self._is_replying = True
                self._ended.clear()
                self.note_reply()
            if item.type in _CALLS:
                self._add_call(item, at)

    def _add_user_text(self, content: object) -> None:
        self._is_replying = False
        text = content_text(content)
        if not self.cwd and text.startswith("<environment_context>"):
            self.note_cwd(element(text, "cwd"))
        text = drop_leading(text.rpartition(_AFTER_EDITOR_CONTEXT)[2])
        # Each prompt is recorded twice, as a message and as an event.
        if text and not text.startswith(_INJECTED) and self._prompted_at_turn < self.session.turns:
            self._prompted_at_turn = self.session.turns
            self.note_prompt(text)

    def _add_call(self, call: Payload, at: float | None) -> None:
        call_id, arguments = call.call_id or call.id, _arguments(call)
        name = call.name or call.type.removesuffix("_call")
        if call.namespace and call.namespace.startswith("mcp__"):
            name = f"{call.namespace.rstrip('_')}__{name.lstrip('_')}"
        if name == "write_stdin":
            self._polls[call_id] = str(arguments.get("session_id"))
        elif name in code_mode.TOOLS:
            self._scripts[call_id] = tools.start(name, arguments, self.cwd)
            self._scripts[call_id].at = at
        else:
            self.open_call(tools.start(name, arguments, self.cwd), call_id, at, self.session.turns)

    def _add_item(self, item: Item, at: float | None) -> None:
        if item.type == "UserMessage":
            self._add_user_text(item.content)
        elif item.source in ("user_shell", "unified_exec_interaction"):
            return
        elif step := self.calls.get(item.id):
            items.finish(step, item)
            self._itemised.add(item.id)
            self.calls.reweigh(item.id)
        elif step := items.start(item, self.cwd):
            items.finish(step, item)
            self._add_scripted_step(step, item, at)

    def _add_scripted_step(self, step: Step, item: Item, at: float | None) -> None:
        if step.kind == "shell":
            self._ended.add(item.process_id or "")
        key = self._processes.pop(item.process_id or "", "")
        if stand_in := self.calls.get(key):
            stand_in.call_id, stand_in.alias = item.id, key
            stand_in.command, stand_in.input, stand_in.cwd = step.command, step.input, step.cwd
            items.finish(stand_in, item)
        else:
            key = self.open_call(step, item.id, at, self.session.turns)
        self.calls.close(key)

    def _add_result(self, call_id: str, output: object) -> None:
        if call_id in self._polls:
            self._add_poll_result(call_id, self._polls.pop(call_id), content_text(output))
        elif script := self._scripts.pop(call_id, None):
            self._add_script_result(call_id, script, content_text(output))
        elif step := self.calls.get(call_id):
            if call_id not in self._itemised and (process_id := _finish(step, output)):
                self._processes[process_id] = call_id
            else:
                self._close(call_id)

    def _add_script_result(self, call_id: str, script: Step, result: str) -> None:
        turn = self.session.turns
        # An item comes when its command ends, so a stand-in keeps a slow command's place.
        for process_id, step in code_mode.running_commands(script, result):
            if process_id not in self._processes and process_id not in self._ended:
                key = f"{call_id}/{process_id}"
                self._processes[process_id] = self.open_call(step, key, script.at, turn)
        if "" not in self._ended and (failed := code_mode.failure(script, result)):
            self.calls.close(self.open_call(failed, call_id, script.at, turn))

    def _add_poll_result(self, poll_id: str, process_id: str, result: str) -> None:
        call_id = self._processes.get(process_id, "")
        step = self.calls.get(call_id)
        if step is None:
            return
        chunk = Step()
        is_running = tools.finish(chunk, result)
        if call_id not in self._itemised and (is_running or chunk.exit_code is not None):
            tools.finish_process(step, step.output + chunk.output, chunk.exit_code)
            self.calls.reweigh(call_id)
        if chunk.exit_code is not None:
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
    """As `tools.finish`, and for the JSON in which older versions wrapped a result."""
    text = content_text(output.get("content") if isinstance(output, dict) else output)
    wrapper = decode(text, dict[str, Any]) if text.startswith("{") else None
    if step.kind != "other" and wrapper and isinstance(wrapper.get("metadata"), dict):
        exit_code = wrapper["metadata"].get("exit_code")
        tools.finish_process(step, first_text(wrapper, "output"), exit_code)
        return ""
    has_failed = step.status == "error"
    process_id = tools.finish(step, text)
    if has_failed and step.status == "ok":
        step.status = "error"
    return process_id


def _is_mcp_error(result: object) -> bool:
    if not isinstance(result, dict):
        return False
    reply = result.get("Ok")
    return "Err" in result or (isinstance(reply, dict) and reply.get("isError") is True)


def _spawning_thread(source: object) -> str | None:
    for key in ("subagent", "thread_spawn", "parent_thread_id"):
        source = source.get(key) if isinstance(source, dict) else None
    return source if isinstance(source, str) else None
