"""Read Gemini CLI's sessions: today's JSON lines, and the single JSON value of older versions."""

from __future__ import annotations

from collections.abc import Iterator, Set
from pathlib import Path

from oncebitten.clients.fields import content_text, first_text, nested
from oncebitten.clients.gemini_cli import compression, project_root, tools
from oncebitten.clients.gemini_cli.records import Line, Message, ToolCall
from oncebitten.clients.markup import drop_appended, drop_leading
from oncebitten.clients.reading.builder import SessionBuilder
from oncebitten.clients.reading.sessions import build_sessions, keyed_by_latest
from oncebitten.clients.reading.source import Source
from oncebitten.model.session import Session
from oncebitten.model.step import Step


def recognises(record_type: str, keys: Set[str]) -> bool:
    if "sessionId" in keys:
        return "projectHash" in keys or ("messages" in keys and "startTime" in keys)
    return record_type == "gemini" and "id" in keys


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(
        lambda: keyed_by_latest(source.records(Line), lambda line: line.session_id),
        lambda: _Builder(source.path),
    )


class _Builder(SessionBuilder[Line]):
    """A message is written again, whole, each time that one of its calls moves on."""

    def __init__(self, path: Path) -> None:
        super().__init__(tools.CLIENT)
        self._path = path
        self._project_hash = self._marked = ""
        self._user_message_ids: set[str] = set()
        self._earlier_prompts = 0
        self._is_retelling = False

    def add(self, record: Line) -> None:
        if record.session_id:
            self._add_header(record)
        for message in record.messages or [record]:
            self.note_time(message.timestamp)
            if message.type == "user":
                self._add_user_message(message)
            elif message.type == "gemini":
                if self._is_retold(message):
                    self.prompts = self._earlier_prompts
                else:
                    self._add_reply(message)
                self._earlier_prompts = self.prompts

    def finish(self) -> Session:
        # On Windows the marker is in lower case, so it never has the session's hash.
        if not self.cwd and self._marked[1:3] == ":\\":
            self.note_cwd(self._marked)
        return super().finish()

    def _add_header(self, header: Line) -> None:
        self.session.id, self._project_hash = header.session_id, header.project_hash
        self.note_time(header.start_time)
        self._marked = project_root.from_marker(self._path)
        is_own = project_root.has_hash(self._marked, header.project_hash)
        self.note_cwd(self._marked if is_own else next(iter(header.directories), ""))
        # A sub-agent's parent is recorded nowhere but in the path, chats/PARENT/ID.jsonl.
        folder = self._path.absolute().parent
        if header.kind == "subagent" and folder.parent.name == "chats":
            self.session.parent_id = folder.name

    def _add_user_message(self, message: Message) -> None:
        if message.id and message.id in self._user_message_ids:
            return
        self._user_message_ids.add(message.id)
        self._earlier_prompts = self.prompts
        text = content_text(message.content)
        if not self.cwd and text.startswith("<session_context>"):
            self.note_cwd(project_root.from_context(text))
        self.note_prompt(drop_appended(drop_leading(text), "hook_context"))

    def _is_retold(self, reply: Message) -> bool:
        """After a compression the client writes its summary and the history that it has kept.

        No model has just given such a reply, and no person has just typed what it answers.
        """
        self._is_retelling = not (reply.model or reply.tokens or reply.tool_calls) and (
            self._is_retelling or content_text(reply.content) == compression.THANKS
        )
        return self._is_retelling

    def _add_reply(self, message: Message) -> None:
        turn = self.note_reply(message.id)
        self.session.model = message.model or self.session.model
        if message.tokens:
            self.note_usage(str(turn), message.tokens.tokens())
        for position, call in enumerate(message.tool_calls):
            self.note_time(call.timestamp)
            key = call.id or f"{message.id or turn}/{position}"
            result = _result_text(call)
            if not self.cwd:
                texts = [value for value in call.args.values() if isinstance(value, str)]
                for text in (*texts, result):
                    self.note_cwd(project_root.from_mentions(text, self._project_hash))
            step = tools.start(call.name, call.args, self.cwd)
            self.open_call(step, key, message.timestamp or call.timestamp, turn)
            if call.status in ("success", "error", "cancelled") and (
                waiting := self.calls.get(key)
            ):
                tools.finish(waiting, result, is_error=call.status == "error")
                if call.status == "cancelled":
                    waiting.status = "cancelled"
                self.calls.close(key)


def _result_text(call: ToolCall) -> str:
    for part in call.result if isinstance(call.result, list) else [call.result]:
        response = nested(part, "functionResponse", "response")
        if isinstance(response, dict):
            return first_text(response, "error", "output")
    return content_text(call.result)
