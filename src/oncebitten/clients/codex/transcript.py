"""Read Codex's rollout files."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import Any

from oncebitten.clients.codex import events, records, scripts
from oncebitten.clients.codex.records import Item, Line, Payload
from oncebitten.clients.codex.scripts import POLL, Script, ScriptedCall
from oncebitten.clients.records import FailureTest, Source, decode
from oncebitten.clients.session_builder import SessionBuilder, Time, build_sessions, seconds
from oncebitten.clients.tool_calls import content_text, drop_leading, element, first_text, nested
from oncebitten.core.session import Session
from oncebitten.core.step import Step

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_INJECTED = ("# AGENTS.md instructions", "<skill>", "<permissions ", "Warning: ")
_CTRL_C = "\x03"
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


def recognises(record_type: str, keys: Set[str]) -> bool:
    if record_type in _WRAPPERS:
        return "payload" in keys
    return "record_type" in keys and len(keys) == 1


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(
        lambda: _by_session(source), lambda: _Builder(source.has_failed), source.progress
    )


@dataclass(slots=True)
class _Thread:
    id: str = ""
    #: A fork copies its ancestors' history, headers and all.
    lineage: set[str | None] = field(default_factory=set)


def _by_session(source: Source) -> Iterator[tuple[str, Line]]:
    thread = source.kept(_Thread)
    for line in source.records(Line):
        if line.type == "session_meta" and (header := line.payload):
            if header.id not in thread.lineage:
                thread.id, thread.lineage = header.id, {header.id}
            thread.lineage |= {header.forked_from_id, header.parent_thread_id}
        yield thread.id, line


class _Builder(SessionBuilder[Line]):
    def __init__(self, has_failed: FailureTest | None) -> None:
        super().__init__(events.CLIENT)
        self._has_failed = has_failed
        self._prompted_at_turn = -1
        self._has_typed_task = False
        self._has_usage_records = False
        self._has_scripted_items = False
        #: The call that started each process that is still running.
        self._processes: dict[str, str] = {}
        #: Calls that are not steps themselves, and wait for their results.
        self._polls: dict[str, dict[str, Any]] = {}
        self._scripts: dict[str, Script] = {}
        #: Scripts that outlived their call, by the id that `wait` is given.
        self._cells: dict[str, Script] = {}
        #: By command, the scripted calls that may be running under an id that was not printed.
        self._unfinished: dict[str, str] = {}
        #: For a running command, the latest script that fetched output from it.
        self._last_printed: dict[str, str] = {}
        #: The processes that a script saw end, so that an item which comes late adds nothing.
        self._polled_to_end: set[str] = set()
        #: Open calls whose item has come. It has the whole output, which results cut short.
        self._itemised: set[str] = set()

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

    def end_records(self) -> None:
        for script in () if self._has_scripted_items else self._running_scripts():
            self._add_script(script, script.call_id)

    def is_at_rest(self) -> bool:
        return super().is_at_rest() and not (self._polls or self._scripts or self._cells)

    def drop_texts(self) -> None:
        super().drop_texts()
        self._unfinished.clear()  # at rest, none of these calls is still open

    def _running_scripts(self) -> list[Script]:
        return [*self._cells.values(), *self._scripts.values()]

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
            self._add_result(item.call_id or "", item.output, time)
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
        if name == POLL:
            self._polls[call_id] = arguments
        elif name == "exec":
            source = first_text(arguments, "input")
            self._scripts[call_id] = Script(call_id, source, self.cwd, time, self.session.turns)
        elif name == "wait" and "cell_id" in arguments:
            if script := self._cells.pop(str(arguments["cell_id"]), None):
                self._scripts[call_id] = script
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
        process_id = item.process_id or ""
        self._has_scripted_items |= step.kind == "shell"
        if process_id in self._polled_to_end:
            self._polled_to_end.remove(process_id)
            return
        key = self._processes.pop(process_id, "") or self._unfinished.pop(step.command, "")
        for script in () if key else self._running_scripts():
            script.itemised.add(_family(step))
            if step.kind == "shell":
                script.ended.add(process_id)
        if stand_in := self.calls.get(key):
            stand_in.call_id, stand_in.alias = item.id, key
            stand_in.command, stand_in.input, stand_in.cwd = step.command, step.input, step.cwd
            records.finish(stand_in, item)
        else:
            key = self.open_call(step, item.id, time, self.session.turns)
        self.calls.close(key)

    def _add_result(self, call_id: str, output: object, time: Time) -> None:
        if call_id in self._polls:
            self._add_poll_result(call_id, self._polls.pop(call_id), content_text(output))
        elif call_id in self._scripts:
            self._add_script_result(call_id, output, time)
        elif step := self.calls.get(call_id):
            if call_id not in self._itemised and (process_id := _finish(step, output)):
                self._processes[process_id] = call_id
            else:
                self._close(call_id)

    def _add_script_result(self, call_id: str, output: object, time: Time) -> None:
        script = self._scripts.pop(call_id)
        if cell_id := script.take(output):
            self._cells[cell_id] = script
            return
        if call_id != script.call_id:
            # A `wait` gives only the time that it waited itself.
            start, end = seconds(script.time), seconds(time)
            script.seconds = end - start if start and end else None
        self._add_script(script, call_id)

    def _add_script(self, script: Script, result_id: str) -> None:
        """Add the calls that left no item. `result_id` is the call that returned their results."""
        calls = [call for call in scripts.calls_of(script) if not _has_item(call, script)]
        leader = scripts.leading_call(calls, self._has_failed)
        for number, call in enumerate(calls):
            suffix = "" if len(calls) == 1 else f"#{number}"
            shown_id = result_id if call is leader else result_id + suffix
            if call.step.tool == POLL and not call.has_thrown:
                self._add_scripted_poll(call, shown_id)
                continue
            step, key = call.step, script.call_id + suffix
            key = f"{result_id}/{call.process_id}" if call.process_id else key
            self.open_call(step, key, script.time, script.turn)
            _rename(step, shown_id, key)
            if call.process_id:
                self._processes[call.process_id] = key
            elif step.kind == "shell" and not call.has_ended:
                self._unfinished[step.command] = key
            else:
                scripts.settle(step, self._has_failed, has_output=call.has_output)
                self.calls.close(key)

    def _add_scripted_poll(self, poll: ScriptedCall, poll_id: str) -> None:
        process_id = str(poll.step.input.get("session_id"))
        key = self._processes.get(process_id, "")
        step = self.calls.get(key)
        if step is None:
            return
        if key not in self._itemised:
            events.finish_process(step, step.output + poll.step.output, poll.step.exit_code)
            self.calls.reweigh(key)
        if poll.step.output.strip() or not step.output.strip():
            self._last_printed[key] = poll_id
        if poll.has_ended:
            if _CTRL_C in first_text(poll.step.input, "chars") and step.exit_code != 0:
                step.status = "cancelled"
            scripts.settle(step, self._has_failed, has_output=poll.has_output)
            _rename(step, self._last_printed.pop(key, step.call_id), key)
            del self._processes[process_id]
            self._polled_to_end.add(process_id)
            self._close(key)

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


def _family(step: Step) -> str:
    """Codex records an item for every call of a family, or for none."""
    return (
        "mcp" if step.tool.startswith("mcp__") else step.tool if step.kind == "other" else step.kind
    )


def _has_item(call: ScriptedCall, script: Script) -> bool:
    if call.step.tool == "exec" and not call.has_thrown:
        return bool(script.itemised)
    if call.process_id and call.step.tool != POLL:
        # An item comes when its command ends, so this step keeps a slow command's place.
        return call.process_id in script.ended
    if call.has_thrown and call.step.tool != "exec":
        # A call that Codex refuses has no item, though others of the script may.
        return call.step.kind == "shell" and "" in script.ended
    return _family(call.step) in script.itemised


def _rename(step: Step, call_id: str, key: str) -> None:
    """Name a step after the call that showed its result. Its key stays, as its alias."""
    step.call_id, step.alias = call_id, key if key != call_id else ""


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
