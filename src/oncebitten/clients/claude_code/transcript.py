"""Read Claude Code's transcripts and its `stream-json`, which wraps the same messages."""

from __future__ import annotations

from collections.abc import Iterator, Set

from oncebitten.clients.claude_code import tools
from oncebitten.clients.claude_code.background import BackgroundTasks
from oncebitten.clients.claude_code.prompts import typed_text
from oncebitten.clients.claude_code.records import Block, Line, Message, ShellResult
from oncebitten.clients.fields import content_text
from oncebitten.clients.reading.builder import SessionBuilder
from oncebitten.clients.reading.decode import decode
from oncebitten.clients.reading.sessions import build_sessions
from oncebitten.clients.reading.source import Source
from oncebitten.model.session import Session
from oncebitten.model.step import Step

_READ_TYPES = frozenset({"user", "assistant", "system", "attachment", "cost-state", "result"})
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


def recognises(record_type: str, keys: Set[str]) -> bool:
    if record_type in ("user", "assistant"):
        return "message" in keys
    return _MARKS.get(record_type) in keys


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(lambda: _by_session(source), _Builder)


def _by_session(source: Source) -> Iterator[tuple[tuple[str, str], Line]]:
    """Key each line by its conversation and its sub-agent."""
    conversations: dict[str, str] = {}
    task_ids: dict[str, str] = {}
    conversation = cwd = ""
    for line in source.records(Line):
        if line.type not in _READ_TYPES:
            continue
        if session_id := line.session_id or line.stream_session_id:
            # A resumed session starts with lines under the old id, which its own lines follow.
            resumes = conversation if line.parent_uuid else ""
            conversation = conversations.setdefault(session_id, resumes or session_id)
        if line.type == "system":
            cwd = line.cwd or cwd
            if line.subtype == "task_started":
                task_ids[line.stream_call_id] = line.stream_task_id
        if call_id := line.stream_parent_call_id:
            # The task's id is the one that the sub-agent's own transcript has.
            line.agent_id, line.cwd = task_ids.get(call_id) or call_id, cwd
        else:
            line.agent_id = (line.agent_id or "sidechain") if line.is_sidechain else ""
        yield (conversation, line.agent_id), line


class _Builder(SessionBuilder[Line]):
    def __init__(self) -> None:
        super().__init__(tools.CLIENT)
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
                self.open_call(tools.start(block.name, block.input, self.cwd), block.id, time, turn)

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
        if task_id := tools.finish(step, text, bool(block.is_error)):
            self._background.track(task_id, step)
            return
        if line.tool_denial_kind or tools.never_ran(step, text, line.version):
            step.status = "cancelled"
        elif step.status == "ok" and step.kind == "shell":
            raw = line.tool_use_result or line.stream_tool_use_result
            details = decode(raw, ShellResult) if raw else None
            if details and details.interrupted:
                step.status = "cancelled"
            # The model was shown only the first 2 KB.
            if details and details.stdout and text.startswith("<persisted-output>"):
                step.output = details.stdout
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
