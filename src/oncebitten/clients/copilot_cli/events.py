"""Copilot CLI's hook events: its own, and those that it gives to Claude Code's hooks. Light.

Its own have no name, and are told apart by their fields. No event has a call id.
"""

from __future__ import annotations

import posix

from oncebitten.clients.copilot_cli.tools import POLLS, fail_call, finish_call, start_call
from oncebitten.clients.tool_calls import first_text, mapping, nested, recent_calls_in
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oncebitten.core.step import EventKind

CLIENT = "copilot-cli"
#: The first of these fields that an event has, in either spelling, says which it is.
_SIGNS: tuple[tuple[tuple[str, ...], EventKind, str], ...] = (
    (("toolResult", "tool_result"), "tool", "postToolUse"),
    (("stopReason", "stop_reason"), "end", "agentStop"),
    (("reason",), "end", "sessionEnd"),
    (("error",), "tool", "postToolUseFailure"),
    (("toolName", "tool_name"), "before", "preToolUse"),
    (("prompt",), "prompt", "userPromptSubmitted"),
)
#: Claude Code's hooks are told of a tool under Claude Code's name for it.
_OWN_NAMES = {
    "Agent": "task",
    "Bash": "bash",
    "Edit": "edit",
    "Glob": "glob",
    "Grep": "grep",
    "Read": "view",
    "Task": "task",
    "WebFetch": "web_fetch",
    "Write": "create",
}
_DAY_MS = 86_400_000
_COMPACTED = b'{"type":"session.compaction_complete","data":{"success":true'
_MAX_READ_BYTES = 4 << 20


def parse_borrowed(payload: dict[str, object]) -> Event | None:
    """The variable alone is no proof: a Claude Code that Copilot has started inherits it."""
    is_own = posix.environ.get(b"COPILOT_CLI") and "timestamp" in payload
    is_own_result = "text_result_for_llm" in mapping(payload, "tool_result")
    return parse(payload) if is_own or is_own_result else None


def parse(payload: dict[str, object]) -> Event:
    signs = (sign[1:] for sign in _SIGNS if not payload.keys().isdisjoint(sign[0]))
    kind, name = next(signs, None) or ("other", "")
    event = Event(
        kind,
        name,
        session_id=first_text(payload, "sessionId", "session_id"),
        parent_id=first_text(payload, "parentAgentId", "parent_agent_id"),
        cwd=first_text(payload, "cwd"),
        task=first_text(payload, "prompt"),
    )
    event.moment = _time_of_day(payload.get("timestamp"))
    event.notice_line = lambda notice: {"type": "progress", "message": notice}
    if event.task.startswith("<system_notification>"):  # a background command has ended
        event.kind = "other"
    given = first_text(payload, "transcriptPath", "transcript_path")
    if transcript := given or _transcript_of(event.parent_id or event.session_id):
        event.transcripts = (transcript,)
        agent = event.session_id if event.parent_id else ""
        event.recent_calls = recent_calls_in(transcript, lambda record: _calls_in(record, agent))
        if event.kind in ("prompt", "tool") and not agent:
            event.look_for_compaction = _look_for_compaction
    if kind in ("before", "tool"):
        event.step = _step_of(payload, event)
    return event


def reply(_event: Event, text: str) -> dict[str, object]:
    """Also from a hook of Claude Code's, whose own form is dropped."""
    return {"additionalContext": text}


def denial(reason: str) -> dict[str, object]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _step_of(payload: dict[str, object], event: Event) -> Step:
    tool = first_text(payload, "toolName", "tool_name")
    given = payload.get("toolArgs") or payload.get("tool_input")
    step = start_call(_OWN_NAMES.get(tool, tool), given, event.cwd)
    if event.kind == "before":
        return step
    result = mapping(payload, "toolResult") or mapping(payload, "tool_result")
    text = first_text(result, "textResultForLlm", "text_result_for_llm")
    outcome = first_text(result, "resultType", "result_type")
    if not result or outcome not in ("", "success"):
        fail_call(step, text or first_text(payload, "error"), outcome)
        return step
    finish_call(step, text)
    if step.tool not in POLLS:
        return step
    if step.exit_code is not None and (started := _started_in(step, event)):
        started.output, started.status = step.output, step.status
        started.exit_code = step.exit_code
        return started
    step.status, step.exit_code = "ok", None  # the poll itself has worked
    return step


def _time_of_day(timestamp: object) -> str:
    """The same for an event's two forms: Unix milliseconds, and ISO 8601 in UTC."""
    if type(timestamp) is not int:
        return timestamp.partition("T")[2] if isinstance(timestamp, str) else ""
    seconds, milliseconds = divmod(timestamp % _DAY_MS, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}Z"


# What the hook looks up in the transcript, whose path only the end of a turn gives.


def _transcript_of(session_id: str) -> str:
    if not session_id.replace("-", "").isalnum():
        return ""
    folder = posix.environ.get(b"COPILOT_HOME") or posix.environ.get(b"HOME", b"") + b"/.copilot"
    return f"{folder.decode(errors='surrogateescape')}/session-state/{session_id}/events.jsonl"


def _calls_in(record: object, agent: str) -> Iterator[Step]:
    kind, data = nested(record, "type"), mapping(record, "data")
    if (nested(record, "agentId") or "") != agent:
        return
    if kind == "user.message" and not data.get("source"):
        yield Step(tool="prompt", kind="other")
    elif kind == "tool.execution_start" and data.get("toolName") != "report_intent":
        step = _call_of(data, "")
        step.at = _time_of(nested(record, "timestamp"))
        yield step
    elif nested(data, "error", "code") == "denied":
        yield Step(call_id=first_text(data, "toolCallId"), status="cancelled")


def _time_of(timestamp: object) -> float | None:
    from oncebitten.core.errors import InputError
    from oncebitten.core.moments import parse_moment

    try:
        return parse_moment(str(timestamp))
    except InputError:
        return None


def _call_of(data: dict[str, object], cwd: str) -> Step:
    step = start_call(first_text(data, "toolName"), data.get("arguments"), cwd)
    step.call_id = first_text(data, "toolCallId")
    return step


def _started_in(poll: Step, event: Event) -> Step | None:
    """The latest command that was left running in the shell that was asked after."""
    from oncebitten.clients import recent_calls

    if not ((shell := first_text(poll.input, "shellId")) and event.transcripts):
        return None
    calls: dict[str, Step] = {}

    def left_running(record: object) -> Iterator[Step]:
        data = mapping(record, "data")
        call_id, result = first_text(data, "toolCallId"), nested(data, "result", "content")
        if nested(record, "type") == "tool.execution_start":
            calls[call_id] = _call_of(data, event.cwd)
        elif isinstance(result, str) and (call := calls.get(call_id)) and call.kind == "shell":
            yield from [call] * (finish_call(call, result) == shell)

    return next(reversed(recent_calls.read(event.transcripts[0], left_running)), None)


def _look_for_compaction(transcript: str, start: int) -> tuple[bool, int]:
    """Its preCompact event is too early: the agent works on while the summary is written."""
    from oncebitten.core import bounded

    added, end = bounded.lines_added(transcript, start, _MAX_READ_BYTES)
    lines = added.split(b"\n")
    return any(line.startswith(_COMPACTED) and b'"agentId":' not in line for line in lines), end
