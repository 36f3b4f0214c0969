"""Build small transcripts in each client's own format."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from oncebitten.clients.transcripts import read
from oncebitten.model.session import Session, Skipped
from oncebitten.model.step import Step

Json = dict[str, Any]

#: 2026-03-01 09:00 UTC.
START = 1_772_355_600.0


class Reading:
    """All that `read` yields for a file, sorted by type."""

    def __init__(self, path: Path) -> None:
        self.items = list(read(path))
        self.steps = [item for item in self.items if isinstance(item, Step)]
        self.sessions = [item for item in self.items if isinstance(item, Session)]
        self.reasons = [item.reason for item in self.items if isinstance(item, Skipped)]

    @property
    def step(self) -> Step:
        (step,) = self.steps
        return step

    @property
    def session(self) -> Session:
        (session,) = self.sessions
        return session

    @property
    def commands(self) -> list[str]:
        return [step.command for step in self.steps]


class Transcript:
    """JSON lines, with a clock that moves on a second for each record."""

    def __init__(self, session_id: str = "s1", *, cwd: str = "/src/app", at: float = START) -> None:
        self.session_id = session_id
        self.cwd = cwd
        self.at = at
        self.records: list[Json] = []

    def add(self, record: Json) -> Self:
        self.records.append(record)
        return self

    def lines(self) -> list[bytes]:
        return [json.dumps(record).encode() + b"\n" for record in self.records]

    def write(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.lines()))
        return path

    def read(self, folder: Path) -> Reading:
        return Reading(self.write(folder / "transcript.jsonl"))

    def _tick(self) -> str:
        self.at += 1
        return datetime.fromtimestamp(self.at - 1, UTC).isoformat().replace("+00:00", "Z")

    def _new_id(self, prefix: str) -> str:
        return f"{prefix}-{self.session_id}-{len(self.records)}"


class ClaudeCode(Transcript):
    """`ClaudeCode("s1").prompt("Fix it").bash("make", "no rule", exit_code=2).write(path)`.

    Every reply counts 10 fresh, 200 cached and 5 output tokens.
    """

    #: The id of the latest call.
    call_id = ""

    def prompt(self, text: str, **fields: Any) -> Self:
        return self._message("user", {"content": text}, **fields)

    def bash(self, command: str, output: str = "", exit_code: int = 0, call_id: str = "") -> Self:
        result = f"Exit code {exit_code}\n{output}" if exit_code else output
        return self.call("Bash", {"command": command}, call_id).result(result, bool(exit_code))

    def edit(self, path: str, old: str = "a", new: str = "b", error: str = "") -> Self:
        arguments = {"file_path": path, "old_string": old, "new_string": new}
        return self.tool("Edit", arguments, f"The file {path} has been updated.", error)

    def tool(self, name: str, arguments: Json, output: str = "", error: str = "") -> Self:
        result = f"<tool_use_error>{error}</tool_use_error>" if error else output
        return self.call(name, arguments).result(result, bool(error))

    def call(
        self, name: str, arguments: Json, call_id: str = "", reply_id: str = "", **fields: Any
    ) -> Self:
        """A call with no result yet. Parallel calls share a `reply_id`."""
        self.call_id = call_id or self._new_id("call")
        message = {
            "id": reply_id or self._new_id("reply"),
            "model": "a-model",
            "content": [{"type": "tool_use", "id": self.call_id, "name": name, "input": arguments}],
            "usage": {"input_tokens": 10, "cache_read_input_tokens": 200, "output_tokens": 5},
        }
        return self._message("assistant", message, **fields)

    def result(self, content: Any, is_error: Any = False, call_id: str = "", **fields: Any) -> Self:
        """The result of the latest call, or of `call_id`."""
        block = {"type": "tool_result", "tool_use_id": call_id or self.call_id}
        block |= {"content": content, "is_error": is_error}
        return self._message("user", {"content": [block]}, **fields)

    def _message(self, role: str, message: Json, **fields: Any) -> Self:
        line = {
            "type": role,
            "uuid": self._new_id("line"),
            "parentUuid": self.records[-1].get("uuid") if self.records else None,
            "sessionId": self.session_id,
            "cwd": self.cwd,
            "timestamp": self._tick(),
            "message": {"role": role, **message},
        }
        return self.add(line | fields)
