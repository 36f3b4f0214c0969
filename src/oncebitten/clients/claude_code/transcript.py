"""Read Claude Code's transcripts and its `stream-json`, which wraps the same messages."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Set
from functools import cache
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct, field

from oncebitten.clients.claude_code import events, saved_output
from oncebitten.clients.records import Record, Source, decode, kind_names
from oncebitten.clients.session_builder import CallQueue, SessionBuilder, build_sessions
from oncebitten.clients.tool_calls import (
    content_text,
    drop_leading,
    element,
    first_text,
    record_exit,
)
from oncebitten.core.session import Session, Tokens
from oncebitten.core.step import Step

_READ_TYPES = frozenset({"user", "assistant", "system", "attachment", "cost-state", "result"})
_NESTING_PROGRESS = ("agent_progress", "skill_progress")
#: These three hold all that is read, and all that is known to hold no call.
_TYPES = _READ_TYPES | kind_names("""
    agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route
    api-request-shape atis-latch attribution-snapshot auth_status bridge-session call-started
    content-replacement control_request control_response custom-title file-history-delta
    file-history-snapshot last-prompt mode permission-mode pr-link queue-operation
    rate_limit_event stream_event summary tag tool_progress tool_use_summary tools-used
    worktree-state
""")
_PROGRESS_TYPES = kind_names("""
    bash_progress hook_progress mcp_progress powershell_progress query_update
    search_results_received waiting_for_task
""").union(_NESTING_PROGRESS)
_BLOCK_TYPES = kind_names("""
    document fallback image redacted_thinking server_tool_use text thinking tool_result tool_use
    web_search_tool_result
""")
_TYPE_OF = attrgetter("type")
#: A key that a record of each type has. Some files hold nothing but the bookkeeping types.
_MARKS = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "queue-operation": "sessionId",
    "last-prompt": "sessionId",
    "system": "subtype",
    "result": "num_turns",
}
#: The model named on messages that the client wrote itself, such as an API error.
_NO_MODEL = "<synthetic>"

_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Operation stopped by hook",
    "Stop hook feedback",
    "This session is being continued from a previous conversation",
)

_POLL_TOOLS = ("TaskOutput", "BashOutput")
_OUTPUT_FILE = re.compile(r"[/\\]tasks[/\\]([\w-]{1,64})\.output$")
_SAVED_TO = re.compile(r"<persisted-output>\n[^\n]{0,80} saved to: ([^\n]{1,4096})\n")
_LINE_NUMBER = re.compile(r"(?m)^ {0,8}\d{1,9}[\t→]")
_SUMMARY_EXIT_CODE = re.compile(r"exit code (-?\d{1,10})\)?$")
_EXIT_CODE = re.compile(r"<exit_code>(-?\d{1,10})</exit_code>")


# The fields that are read from Claude Code's transcripts and from its `stream-json`.


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: CacheWrites | None = None

    @property
    def long_writes(self) -> int:
        return (self.cache_creation.ephemeral_1h_input_tokens or 0) if self.cache_creation else 0

    def tokens(self) -> Tokens:
        return Tokens(
            self.input_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
            self.output_tokens or 0,
        )


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Message(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[Block] = ""
    usage: Usage | None = None


class Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None


class Interruption(Struct, gc=False):
    interrupted: bool = False


class SavedOutput(Struct, gc=False, rename="camel"):
    stdout: str = ""
    persisted_output_path: str = ""


class Progress(Struct, gc=False, rename="camel"):
    type: str = ""
    agent_id: str = ""
    #: Of a sub-agent: a line as its own transcript would have it.
    message: Raw = Raw()


class Line(Record, rename="camel"):
    type: str = ""
    subtype: str = ""
    timestamp: str = ""
    cwd: str = ""
    version: str = ""
    message: Message | str | None = None

    session_id: str = ""
    parent_uuid: str | None = None
    agent_id: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    attachment: Attachment | None = None
    data: Progress | None = None
    parent_call_id: str | None = field(default=None, name="parentToolUseID")
    #: Set on the result of a call that a person, a hook or a rule refused.
    tool_denial_kind: str | None = None
    #: Most of a transcript's bytes, and seldom needed.
    tool_use_result: Raw = Raw()
    total_cost: float | None = field(default=None, name="totalCostUSD")

    stream_session_id: str = field(default="", name="session_id")
    stream_parent_call_id: str | None = field(default=None, name="parent_tool_use_id")
    stream_tool_use_result: Raw = field(default=Raw(), name="tool_use_result")
    stream_total_cost: float | None = field(default=None, name="total_cost_usd")
    stream_usage: Usage | None = field(default=None, name="usage")
    stream_task_id: str = field(default="", name="task_id")
    stream_call_id: str = field(default="", name="tool_use_id")
    stream_summary: Any = field(default=None, name="summary")
    is_synthetic: bool = False

    def is_known(self) -> bool:
        return self.type in ("user", "assistant")

    def unknown_kinds(self) -> Iterable[str]:
        if self.type == "progress":
            kind = self.data.type if self.data else ""
            return () if kind in _PROGRESS_TYPES else [f"progress/{kind}"]
        if self.type not in _TYPES:
            return [self.type]
        blocks = self.message.content if isinstance(self.message, Message) else ""
        if isinstance(blocks, str) or _BLOCK_TYPES.issuperset(map(_TYPE_OF, blocks)):
            return ()
        return [f"{self.type}/{one.type}" for one in blocks if one.type not in _BLOCK_TYPES]


# Read the lines into sessions.


def recognises(record_type: str, keys: Set[str]) -> bool:
    if record_type in ("user", "assistant"):
        return "message" in keys
    return _MARKS.get(record_type) in keys


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(
        lambda: _by_session(source), lambda: _Builder(str(source.path)), source.progress
    )


class _Conversations(Struct):
    by_session: dict[str, str] = field(default_factory=dict)
    task_ids: dict[str, str] = field(default_factory=dict)
    latest: str = ""
    cwd: str = ""


def _by_session(source: Source) -> Iterator[tuple[tuple[str, str], Line]]:
    """Key each line by its conversation and its sub-agent."""
    known = source.kept(_Conversations)
    for line in _lines(source):
        if line.type not in _READ_TYPES:
            continue
        if session_id := line.session_id or line.stream_session_id:
            # A resumed session starts with lines under the old id, which its own lines follow.
            resumes = known.latest if line.parent_uuid else ""
            known.latest = known.by_session.setdefault(session_id, resumes or session_id)
        if line.type == "system":
            known.cwd = line.cwd or known.cwd
            if line.subtype == "task_started":
                known.task_ids[line.stream_call_id] = line.stream_task_id
        if call_id := line.stream_parent_call_id:
            # The task's id is the one that the sub-agent's own transcript has.
            line.agent_id, line.cwd = known.task_ids.get(call_id) or call_id, known.cwd
        else:
            line.agent_id = (line.agent_id or "sidechain") if line.is_sidechain else ""
        yield (known.latest, line.agent_id), line


def _lines(source: Source) -> Iterator[Line]:
    """With a sub-agent's lines in place of the progress records that hold them."""
    has_own_file = cache(lambda agent_id: _has_own_file(source, agent_id))
    for line in source.records(Line):
        progress = line.data
        if not (progress and progress.type in _NESTING_PROGRESS):
            yield line
            continue
        agent_id = progress.agent_id or line.parent_call_id or ""
        if not has_own_file(agent_id) and (inner := decode(progress.message, Line)):
            inner.is_sidechain, inner.agent_id = True, agent_id
            inner.session_id, inner.parent_uuid = line.session_id, line.parent_uuid
            inner.cwd, inner.version = inner.cwd or line.cwd, line.version
            inner.timestamp = inner.timestamp or line.timestamp
            yield source.checked(inner)


def _has_own_file(source: Source, agent_id: str) -> bool:
    """That file is the better record: it has the whole of each reply, and its final usage."""
    if not (agent_id.isascii() and agent_id.isalnum()):
        return False
    folders = (source.path.parent / source.path.stem / "subagents", source.path.parent)
    return any(os.path.isfile(folder / f"agent-{agent_id}.jsonl") for folder in folders)


class _Builder(SessionBuilder[Line]):
    def __init__(self, path: str) -> None:
        super().__init__(events.CLIENT)
        self._path = path
        self._background = BackgroundTasks(self.calls)
        self._results = 0

    def add(self, record: Line) -> None:
        self.note_time(record.timestamp)
        self.note_cwd(record.cwd)
        if session_id := record.session_id or record.stream_session_id:
            agent = record.agent_id
            self.session.id = f"{session_id}/{agent}" if agent else session_id
            self.session.parent_id = session_id if agent else None
        message = record.message
        if not isinstance(message, Message):
            self._add_bookkeeping(record)
        elif record.type == "assistant":
            self._add_reply(message, record.timestamp)
        elif record.type == "user":
            self._add_user_message(record, message)

    def _add_reply(self, message: Message, time: str) -> None:
        if message.model == _NO_MODEL:
            return
        self.session.model = message.model or self.session.model
        turn = self.note_reply(message.id)
        if used := message.usage:
            self.note_usage(str(turn), used.tokens(), long_writes=used.long_writes)
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_use":
                self.open_call(
                    events.start_call(block.name, block.input, self.cwd), block.id, time, turn
                )

    def _add_user_message(self, line: Line, message: Message) -> None:
        blocks = message.content
        if isinstance(blocks, str):
            blocks = [Block(type="text", text=blocks)]
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            self._add_result(line, block)
        if not results:
            is_injected = line.is_meta or line.is_compact_summary or line.is_synthetic
            self._add_text([block.text for block in blocks], is_injected)

    def _add_text(self, texts: list[str], is_injected: bool) -> None:
        notifications = [text for text in texts if "<task-notification>" in text[:1000]]
        for text in notifications:
            self._background.note_notification(text)
        if not (notifications or is_injected):
            self.note_prompt("\n".join(filter(None, map(typed_text, texts))))

    def _add_result(self, line: Line, block: Block) -> None:
        step = self.calls.get(block.tool_use_id)
        if step is None:
            return
        text = content_text(block.content)
        if task_id := events.finish_call(step, text, bool(block.is_error)):
            self._background.track(task_id, step)
            return
        if line.tool_denial_kind or events.never_ran(step, text, line.version):
            step.status = "cancelled"
        elif step.status == "ok" and step.kind == "shell":
            raw = line.tool_use_result or line.stream_tool_use_result
            if raw and (ending := decode(raw, Interruption)) and ending.interrupted:
                step.status = "cancelled"
            # The model was shown only the first 2 KB.
            if text.startswith("<persisted-output>"):
                details = (decode(raw, SavedOutput) if raw else None) or SavedOutput()
                named = _SAVED_TO.match(text)
                saved = details.persisted_output_path or (named and named[1])
                start = details.stdout or step.output
                step.output = saved_output.with_its_end(start, saved, self._path)
        elif step.status == "ok":
            self._background.note_call(step)
        self.calls.close(block.tool_use_id)

    def _add_bookkeeping(self, line: Line) -> None:
        if line.type == "cost-state":
            self.session.cost_usd = line.total_cost
        elif line.type == "result":
            self._add_totals(line)
        elif line.subtype == "task_notification":
            self._background.note_summary(line.stream_task_id, content_text(line.stream_summary))
        elif line.attachment and line.attachment.type == "queued_command":
            self._add_text([content_text(line.attachment.prompt)], is_injected=False)
        elif line.attachment and line.attachment.type == "max_turns_reached":
            self.session.hit_turn_limit = True

    def _add_totals(self, line: Line) -> None:
        self.session.cost_usd = line.stream_total_cost
        self.session.hit_turn_limit |= line.subtype == "error_max_turns"
        if total := line.stream_usage:
            # A stream prints each reply before its output is counted, so this total replaces
            # the replies' own counts. It covers the run since the result before.
            self.usage = {key: used for key, used in self.usage.items() if not key.isdigit()}
            self._results += 1
            key = f"result {self._results}"
            self.note_usage(key, total.tokens(), long_writes=total.long_writes, is_total=True)


# Tell a person's words from all else that Claude Code stores as a user's message.


def typed_text(message: str) -> str:
    """What the person typed; empty for injected context and the client's own commands."""
    # A command that prompts the model starts with this tag, and a built-in one with its name.
    if message.startswith("<command-message>"):
        return f"{element(message, 'command-name')} {element(message, 'command-args')}".strip()
    text = drop_leading(message)
    return "" if text.startswith(_NOTICES) else text


# Complete a backgrounded command from what Claude Code reports of it later.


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
