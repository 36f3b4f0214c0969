"""Build small transcripts in each client's own format."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from oncebitten.clients.records import UnknownRecords
from oncebitten.clients.transcripts import read
from oncebitten.core.session import Session
from oncebitten.core.skipped import Skipped
from oncebitten.core.step import Step
from oncebitten.diagnose.verdict import judge

Json = dict[str, Any]

#: 2026-03-01 09:00 UTC.
START = 1_772_355_600.0


class Reading:
    """All that `read` yields for a file, sorted by type."""

    def __init__(self, path: Path) -> None:
        self.items = list(read(path, has_failed=lambda step: judge(step).failed))
        self.steps = [item for item in self.items if isinstance(item, Step)]
        self.sessions = [item for item in self.items if isinstance(item, Session)]
        skipped = [item for item in self.items if isinstance(item, Skipped)]
        self.reasons = [one.reason for one in skipped if not isinstance(one, UnknownRecords)]
        self.unknown = {
            (one.client, one.kind): one.count for one in skipped if isinstance(one, UnknownRecords)
        }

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


class Codex(Transcript):
    """A rollout. Direct calls come from `exec_command`, and code mode's from `execution`."""

    call_id = ""

    def header(self, **fields: Any) -> Self:
        return self.line("session_meta", id=self.session_id, cwd=self.cwd, **fields)

    def line(self, line_type: str, /, **payload: Any) -> Self:
        return self.add({"timestamp": self._tick(), "type": line_type, "payload": payload})

    def message(self, text: str, role: str = "user") -> Self:
        content = [{"type": "input_text", "text": text}]
        return self.line("response_item", type="message", role=role, content=content)

    def prompt(self, text: str) -> Self:
        return self.message(text).line("event_msg", type="user_message", message=text)

    def exec_command(self, command: str, output: str = "", exit_code: int = 0, **more: Any) -> Self:
        return self.call("exec_command", {"cmd": command, **more}).exited(output, exit_code)

    def call(self, name: str, arguments: Json | str, call_id: str = "", **fields: Any) -> Self:
        """A function call or, given text, a call to a custom tool."""
        self.call_id = call_id or self._new_id("call")
        if isinstance(arguments, str):
            fields |= {"type": "custom_tool_call", "input": arguments}
        else:
            fields |= {"type": "function_call", "arguments": json.dumps(arguments)}
        return self.line("response_item", name=name, call_id=self.call_id, **fields)

    def result(self, output: Any) -> Self:
        fields = {"type": "function_call_output", "call_id": self.call_id, "output": output}
        return self.line("response_item", **fields)

    def exited(self, output: str, exit_code: int) -> Self:
        return self._chunk(f"Process exited with code {exit_code}", output)

    def running(self, output: str, process_id: int) -> Self:
        return self._chunk(f"Process running with session ID {process_id}", output)

    def item(self, item_type: str, item_id: str, **fields: Any) -> Self:
        item = {"type": item_type, "id": item_id, **fields}
        return self.line("event_msg", type="item_completed", item=item)

    def execution(
        self, item_id: str, command: str, output: str, exit_code: int, **fields: Any
    ) -> Self:
        fields = {"process_id": "1", "cwd": f"file://{self.cwd}", **fields}
        fields |= {"command": ["/bin/sh", "-lc", command], "aggregated_output": output}
        return self.item("CommandExecution", item_id, exit_code=exit_code, **fields)

    def script_result(self, *texts: str, outcome: str = "completed") -> Self:
        texts = (f"Script {outcome}\nWall time 0.1 seconds\nOutput:\n", *texts)
        return self.result([{"type": "input_text", "text": text} for text in texts])

    def _chunk(self, state: str, output: str) -> Self:
        return self.result(f"Chunk ID: c1\nWall time: 0.5 seconds\n{state}\nOutput:\n{output}")


class GeminiCli(Transcript):
    """A session in JSON lines; `document` gives the same one as older versions stored it."""

    def header(self, **fields: Any) -> Self:
        project_hash = hashlib.sha256(self.cwd.encode()).hexdigest()
        header = {"sessionId": self.session_id, "projectHash": project_hash}
        return self.add(header | {"startTime": self._tick(), **fields})

    def prompt(self, text: str) -> Self:
        return self.add(self._message("user") | {"content": [{"text": text}]})

    def shell(self, command: str, output: str = "", exit_code: int = 0, **arguments: Any) -> Self:
        code = f"Exit Code: {exit_code}\n" if exit_code else ""
        report = f"Output: {output or '(empty)'}\n{code}Process Group PGID: 7"
        result = f"<untrusted_context>\n{report}\n</untrusted_context>"
        return self.tool("run_shell_command", {"command": command, **arguments}, result)

    def tool(self, name: str, arguments: Json, result: str, status: str = "success") -> Self:
        """A reply, written three times as its call moves on."""
        reply = self._message("gemini") | {"tokens": {"input": 210, "cached": 200, "output": 5}}
        call = {"id": self._new_id("call"), "name": name, "args": arguments, "status": "scheduled"}
        response = {"output" if status == "success" else "error": result}
        done = call | {"status": status, "result": [{"functionResponse": {"response": response}}]}
        self.add(reply).add({"$set": {"lastUpdated": self._tick()}})
        return self.add(reply | {"toolCalls": [call]}).add(reply | {"toolCalls": [done]})

    def document(self) -> Json:
        messages = {record["id"]: record for record in self.records if "id" in record}
        return self.records[0] | {"messages": list(messages.values())}

    def _message(self, message_type: str) -> Json:
        return {"id": self._new_id("message"), "timestamp": self._tick(), "type": message_type}


class OpenCode(Transcript):
    """A session, to be written as an export, as a run's events, or into a database."""

    def prompt(self, text: str) -> Self:
        return self._message({"role": "user"}, {"type": "text", "text": text})

    def bash(self, command: str, output: str = "", exit_code: int | None = 0, **more: Any) -> Self:
        state = {"status": "completed", "output": output, "metadata": {"exit": exit_code}}
        return self.tool("bash", {"command": command, **more}, state)

    def tool(self, name: str, arguments: Json, state: Json, call_id: str = "") -> Self:
        usage = {"tokens": {"input": 10, "output": 5, "cache": {"read": 200}}, "cost": 0.25}
        state = {"input": arguments, "time": {"start": self.at * 1000}, **state}
        call = {"type": "tool", "tool": name, "callID": call_id or self._new_id("call")}
        ending = {"type": "step-finish", **usage}
        return self._message({"role": "assistant", **usage}, call | {"state": state}, ending)

    def document(self) -> Json:
        return {"info": {"id": self.session_id, "directory": self.cwd}, "messages": self.records}

    def lines(self) -> list[bytes]:
        events = (
            {"type": part["type"], "sessionID": self.session_id}
            | {"part": part | {"messageID": message["info"]["id"]}}
            for message in self.records
            if message["info"]["role"] == "assistant"
            for part in message["parts"]
        )
        return [json.dumps(event).encode() + b"\n" for event in events]

    def store(self, database: sqlite3.Connection, parent_id: str | None = None) -> None:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created);
            CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
            CREATE TABLE IF NOT EXISTS part (id, message_id, data);
        """)
        row = (self.session_id, parent_id, self.cwd, self.records[0]["info"]["time"]["created"])
        database.execute("INSERT INTO session VALUES (?, ?, ?, ?)", row)
        for message in self.records:
            info = dict(message["info"])
            message_id = info.pop("id")
            row = (message_id, self.session_id, info["time"]["created"], json.dumps(info))
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
            for position, part in enumerate(message["parts"]):
                values = (f"{message_id}-{position}", message_id, json.dumps(part))
                database.execute("INSERT INTO part VALUES (?, ?, ?)", values)
        database.commit()

    def _message(self, info: Json, *parts: Json) -> Self:
        info |= {"id": self._new_id("message"), "time": {"created": self.at * 1000}}
        self._tick()
        return self.add({"info": info, "parts": list(parts)})


def read_bytes(folder: Path, *chunks: bytes) -> Reading:
    path = folder / "transcript"
    path.write_bytes(b"".join(chunks))
    return Reading(path)


def read_records(folder: Path, *records: Json) -> Reading:
    return read_bytes(folder, *(json.dumps(record).encode() + b"\n" for record in records))


def read_document(folder: Path, document: object) -> Reading:
    return read_bytes(folder, json.dumps(document, indent=2).encode())
