"""The records of Codex's rollouts and of `exec --json`, and the calls in their items."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from msgspec import Struct

from oncebitten.clients.codex import events
from oncebitten.clients.records import Record, kind_names
from oncebitten.clients.tool_calls import content_text, first_text, nested
from oncebitten.core.session import Tokens
from oncebitten.core.step import Step

if TYPE_CHECKING:
    from oncebitten.core.step import Status

_STATUSES: dict[str, Status] = {"completed": "ok", "failed": "error", "declined": "cancelled"}
_QUOTED_SCRIPT = re.compile(
    r"(?:[\"'][^\"']{0,260}|\S{0,260})(?:sh|shell|\.exe)[\"']?"
    r"(?: [-/]\w+){0,3} (?:-l?c|-Command|/c) "
)
_BEFORE_DRIVE = re.compile(r"^/(?=[A-Za-z]:)")

#: These three hold all that is read, and all that is known to hold no call of its own.
_LINE_TYPES = kind_names("""
    compacted event_msg inter_agent_communication inter_agent_communication_metadata
    response_item session_meta token_usage_record turn_context world_state
""")
_PAYLOAD_TYPES = {
    "response_item": kind_names("""
        additional_tools agent_message compaction compaction_summary custom_tool_call
        custom_tool_call_output function_call function_call_output ghost_snapshot
        image_generation_call local_shell_call message reasoning tool_search_call
        tool_search_output web_search_call
    """),
    "event_msg": kind_names("""
        agent_message agent_reasoning agent_reasoning_raw_content collab_agent_interaction_end
        collab_agent_spawn_end collab_close_end collab_resume_end collab_waiting_end
        context_compacted dynamic_tool_call_request dynamic_tool_call_response entered_review_mode
        error exec_command_end exited_review_mode guardian_assessment image_generation_end
        item_completed item_started mcp_tool_call_end patch_apply_end sub_agent_activity
        task_complete task_started thread_goal_updated thread_name_updated thread_rolled_back
        thread_settings_applied token_count turn_aborted undo_completed user_message
        view_image_tool_call web_search_end
    """),
}
#: In lower case and without "_", since rollouts and `exec --json` spell them differently.
_ITEM_TYPES = kind_names("""
    agentmessage collabagenttoolcall collabtoolcall commandexecution contextcompaction error
    filechange hookprompt imagegeneration imageview mcptoolcall plan reasoning subagentactivity
    todolist usermessage websearch
""")


# The fields that are read from Codex's rollouts and from its `exec --json`.


class Usage(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0

    def tokens(self) -> Tokens:
        read, written = self.cached_input_tokens, self.cache_write_input_tokens
        return Tokens(self.input_tokens - read - written, read, written, self.output_tokens)


class UsageInfo(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Git(Struct, gc=False):
    repository_url: str | None = None


class Item(Record):
    """Something that Codex did: a command, a change to files, a call to an MCP server."""

    type: str = ""
    id: str = ""
    status: str = ""
    content: Any = None
    command: Any = None
    cwd: str | None = None
    source: Any = None
    process_id: str | None = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: Any = None
    stdout: str | None = None
    stderr: str | None = None
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: Any = None
    error: Any = None


class Payload(Item):
    timestamp: str = ""
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    git: Git | None = None
    model: str | None = None

    role: str = ""
    message: Any = None
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    input: Any = None
    action: Any = None
    output: Any = None
    item: Item | None = None
    started_at_ms: float | None = None

    response_id: str | None = None
    usage: Usage | None = None
    info: UsageInfo | None = None


class Line(Payload):
    """The first versions wrote each payload bare, with no line around it."""

    payload: Payload | None = None

    def is_known(self) -> bool:
        return self.type in ("session_meta", "response_item")

    def unknown_kinds(self) -> Iterable[str]:
        if self.payload is None or self.type not in _PAYLOAD_TYPES:
            is_known = self.type in _LINE_TYPES or self.type in _PAYLOAD_TYPES["response_item"]
            return () if is_known else [self.type]
        if self.payload.type not in _PAYLOAD_TYPES[self.type]:
            return [f"{self.type}/{self.payload.type}"]
        return _unknown_item(self.payload.item)


class Event(Record):
    """One line of `exec --json`."""

    type: str = ""
    thread_id: str = ""
    item: Item | None = None
    usage: Usage | None = None

    def is_known(self) -> bool:
        return self.type.startswith(("thread.", "item.", "turn."))

    def unknown_kinds(self) -> Iterable[str]:
        if not self.is_known() and self.type not in ("", "error"):
            return [self.type]
        return _unknown_item(self.item) if self.type == "item.completed" else ()


def _unknown_item(item: Item | None) -> list[str]:
    is_known = item is None or item.type.replace("_", "").lower() in _ITEM_TYPES
    return [f"item/{item.type}"] if item and not is_known else []


# Codex's items: its own account of what it ran, whichever way the model asked for it.


def start(item: Item, cwd: str) -> Step | None:
    """The call that `item` stands for; None for a message or the like."""
    match item.type:
        case "CommandExecution" | "command_execution":
            command = events.command_line(_words(item.command))
            return events.start_call("exec_command", {"cmd": command}, _folder(item.cwd) or cwd)
        case "FileChange" | "file_change":
            step = events.start_call("apply_patch", {"changes": item.changes}, cwd)
            step.paths = _changed_paths(item.changes)
            return step
        case "McpToolCall" | "mcp_tool_call":
            arguments = item.arguments if isinstance(item.arguments, dict) else {}
            return events.start_call(f"mcp__{item.server}__{item.tool}", arguments, cwd)
    return None


def finish(step: Step, item: Item) -> None:
    """Give `step` the outcome that `item` records."""
    if item.command is not None and item.status != "declined":
        # A process that was running and has -1 is one that Codex ended on its way out.
        was_ended = item.exit_code == -1 and item.process_id
        exit_code = None if was_ended else item.exit_code
        events.finish_process(step, item.aggregated_output or "", exit_code)
        return
    step.status = _STATUSES.get(item.status, "unknown")
    error = content_text(nested(item.error, "message"))
    result = content_text(nested(item.result, "content"))
    step.output = error or result or (item.stdout or "") + (item.stderr or "")


def _words(command: object) -> object:
    """`exec --json` joins the shell, its flag and the script into one quoted line."""
    if isinstance(command, str) and _QUOTED_SCRIPT.match(command):
        try:
            return shlex.split(command)
        except ValueError:
            pass
    return command


def _folder(location: str | None) -> str:
    if location and location.startswith("file://"):
        return _BEFORE_DRIVE.sub("", unquote(location.removeprefix("file://")))
    return location or ""


def _changed_paths(changes: object) -> tuple[str, ...]:
    if isinstance(changes, dict):
        return tuple(changes)
    listed = changes if isinstance(changes, list) else []
    paths = (first_text(change, "path") for change in listed if isinstance(change, dict))
    return tuple(filter(None, paths))
