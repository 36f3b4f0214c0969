"""Read Gemini CLI's sessions: today's JSON lines, and the single JSON value of older versions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from itertools import islice
from pathlib import Path

from oncebitten.clients.gemini_cli import compression, events
from oncebitten.clients.gemini_cli.records import Line, Message, ToolCall
from oncebitten.clients.records import Source
from oncebitten.clients.session_builder import (
    Latest,
    SessionBuilder,
    build_sessions,
    keyed_by_latest,
)
from oncebitten.clients.tool_calls import (
    content_text,
    drop_appended,
    drop_leading,
    first_text,
    nested,
)
from oncebitten.core import bounded
from oncebitten.core.decoding import decoded
from oncebitten.core.digest import digest
from oncebitten.core.session import Session
from oncebitten.core.step import Step

_WORKSPACE = re.compile(
    r"(?:Workspace Directories:\*\*\n {0,8}- |currently working in the directory: )(.{1,4096})"
)
_ABSOLUTE_PATH = re.compile(r"(?:(?<!\S)/|\b[A-Za-z]:\\)[^\n\"']{1,500}")
_PART_END = re.compile(r"[/\\\s:]|$")


def recognises(record_type: str, keys: Set[str]) -> bool:
    if "sessionId" in keys:
        return "projectHash" in keys or ("messages" in keys and "startTime" in keys)
    return record_type == "gemini" and "id" in keys


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(
        lambda: keyed_by_latest(
            source.records(Line), lambda line: line.session_id, source.kept(Latest)
        ),
        lambda: _Builder(source.path),
        source.progress,
    )


class _Builder(SessionBuilder[Line]):
    """A message is written again, whole, each time that one of its calls moves on."""

    def __init__(self, path: Path) -> None:
        super().__init__(events.CLIENT)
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
        self._marked = from_marker(self._path)
        is_own = has_hash(self._marked, header.project_hash)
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
            self.note_cwd(from_context(text))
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
                    self.note_cwd(from_mentions(text, self._project_hash))
            step = events.start_call(call.name, call.args, self.cwd)
            self.open_call(step, key, message.timestamp or call.timestamp, turn)
            if call.status in ("success", "error", "cancelled") and (
                waiting := self.calls.get(key)
            ):
                events.finish_call(waiting, result, is_error=call.status == "error")
                if call.status == "cancelled":
                    waiting.status = "cancelled"
                self.calls.close(key)


def _result_text(call: ToolCall) -> str:
    for part in call.result if isinstance(call.result, list) else [call.result]:
        response = nested(part, "functionResponse", "response")
        if isinstance(response, dict):
            return first_text(response, "error", "output")
    return content_text(call.result)


# Recover a Gemini CLI session's directory, of which its header has only a hash.


def from_context(text: str) -> str:
    """The directory named in the context that opens a conversation."""
    named = _WORKSPACE.search(text)
    return named[1].strip() if named else ""


def from_marker(transcript: Path) -> str:
    """The directory written in the `.project_root` that is kept beside `chats`."""
    for folder in transcript.absolute().parents[1:3]:
        try:
            return decoded(bounded.read_file(folder / ".project_root", 4096)).strip()
        except OSError:
            continue
    return ""


def from_mentions(text: str, project_hash: str) -> str:
    """The directory with that hash, if a path in `text` lies under it."""
    for path in islice(_ABSOLUTE_PATH.finditer(text, 0, 5000), 10):
        for end in _PART_END.finditer(path[0], 1):
            if has_hash(root := path[0][: end.start()], project_hash):
                return root
    return ""


def has_hash(directory: str, project_hash: str) -> bool:
    return digest(directory) == project_hash
