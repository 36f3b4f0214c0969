"""Long random sessions in each client's format, and all that a store has learned from them."""

import json
import sqlite3
from contextlib import closing
from random import Random

from sqlalchemy import select

from oncebitten.store import schema
from tests.support.transcripts import START, ClaudeCode, Codex, GeminiCli, OpenCode, Transcript

CWD = "/src/app"
MODULES = ("yaml", "lxml", "redis", "numpy")
_LEARNED = (
    "sessions",
    "calls",
    "failures",
    "session_learnings",
    "spending",
    "injections",
    "uses",
    "knowledge_patterns",
)


def missing(module):
    return f"python use_{module}.py", f"ModuleNotFoundError: No module named '{module}'", 1


def cure(module):
    return f"uv run --with {module} python use_{module}.py", "done", 0


def calls_of(random: Random, count, secret="plain"):
    """Each a command, its output and its exit code; or a prompt; or None and an edited file."""
    calls = [f"Get the build working, with TOKEN={secret}"]
    while len(calls) < count:
        number, module = len(calls), random.choice(MODULES)
        looks = [(f"cat src/part{number}.py", f"x = {number}\n", 0)]
        broken = f"pytest tests/test_{module}.py", f"E   KeyError: '{module}'\n1 failed", 1
        edit = None, f"{CWD}/src/{module}{random.randrange(9)}.py", 0
        [story] = random.choices(
            [
                looks * random.randrange(1, 4),
                [(f"make -C part{number} API_TOKEN={secret}", f"password={secret}", 0)],
                [missing(module), *looks * random.randrange(3), cure(module)],
                [missing(module)],
                [cure(module)],
                [(missing(module)[0], "done", 0)],
                [broken, edit, *_looks(number, random.randrange(120)), (broken[0], "1 passed", 0)],
                [("make lint", "make: *** No rule to make target 'lint'.  Stop.", 2)]
                * random.randrange(8, 16),
                [edit],
                [f"Go on with part {number}"],
            ],
            weights=[40, 15, 5, 2, 2, 1, 1, 0.5, 5, 3],
        )
        calls += story
    return calls


def _looks(number, count):
    return [(f"ls src/{number}/{each}", "a.py", 0) for each in range(count)]


def claude_code(name, calls, at=START):
    transcript = ClaudeCode(name, cwd=CWD, at=at)
    for number, call in enumerate(calls):
        if isinstance(call, str):
            transcript.prompt(call)
        elif call[0] is None:
            transcript.edit(call[1])
        elif number % 170 == 169:  # its end is told some calls later
            transcript.call("Bash", {"command": "npm run build", "run_in_background": True})
            transcript.result(f"Command running in background with ID: t{number}.")
        elif number % 170 == 20:
            polled = "<exit_code>1</exit_code>\n<output>\nsh: 1: vite: not found\n</output>"
            transcript.tool("TaskOutput", {"task_id": f"t{number - 21}"}, polled)
        else:
            transcript.bash(*call)
    for record in transcript.records:
        if "model" in record["message"]:
            record["message"]["model"] = "claude-sonnet-4-5"
    return transcript


def codex(name, calls, at=START):
    transcript = Codex(name, cwd=CWD, at=at).header().line("turn_context", model="gpt-5")
    for number, call in enumerate(calls):
        if isinstance(call, str):
            transcript.prompt(call)
        elif call[0] is None:
            patch = f"*** Begin Patch\n*** Update File: {call[1]}\n@@\n-a\n+b\n*** End Patch"
            transcript.call("apply_patch", patch).result("Success. Updated the following files")
        elif number % 7 == 0:
            transcript.call("exec_command", {"cmd": call[0]}).running("", number)
            transcript.call("write_stdin", {"session_id": number}).exited(*call[1:])
        else:
            transcript.exec_command(*call)
        used = {"input_tokens": 210, "cached_input_tokens": 200, "output_tokens": 5}
        info = {"last_token_usage": used, "total_token_usage": {"input_tokens": number}}
        transcript.line("event_msg", type="token_count", info=info)
    return transcript


def gemini_cli(name, calls, at=START):
    transcript = GeminiCli(name, cwd=CWD, at=at).header(directories=[CWD])
    for call in calls:
        if isinstance(call, str):
            transcript.prompt(call)
        elif call[0] is None:
            transcript.tool("replace", {"file_path": call[1]}, "Successfully modified file")
        else:
            transcript.shell(*call)
    return transcript


def opencode(name, calls, at=START):
    transcript = OpenCode(name, cwd=CWD, at=at)
    for call in calls:
        if isinstance(call, str):
            transcript.prompt(call)
        elif call[0] is None:
            transcript.tool("edit", {"filePath": call[1]}, {"status": "completed", "output": ""})
        else:
            transcript.bash(*call)
    return transcript


def store_in_database(transcript, file):
    with closing(sqlite3.connect(file)) as connection:
        for table in ("session", "message", "part"):
            connection.execute(f"DROP TABLE IF EXISTS {table}")
        transcript.store(connection)
        connection.execute("CREATE INDEX parts ON part (message_id)")


def pi(name, calls, at=START):
    transcript = Transcript(name).add({"type": "session", "id": name, "timestamp": at, "cwd": CWD})

    def add(role, **fields):
        moment = at + len(transcript.records)
        message = {"role": role, "timestamp": moment * 1000, **fields}
        entry = {"id": f"e{moment}", "parentId": None, "timestamp": moment}
        transcript.add({"type": "message", **entry, "message": message})

    for call in calls:
        if isinstance(call, str):
            add("user", content=call)
            continue
        command, output, code = call
        tool, given = ("bash", {"command": command}) if command else ("edit", {"path": output})
        block = {"type": "toolCall", "id": "0", "name": tool, "arguments": given}
        add("assistant", content=[block], usage={"input": 10, "cost": {"total": 0.002}})
        text = f"{output}\n\nCommand exited with code {code}" if code else output
        content = [{"type": "text", "text": text}]
        add("toolResult", toolCallId="0", content=content, isError=bool(code), durationMs=1)
    return transcript


def copilot_cli(name, calls, at=START):
    """A sub-agent makes a few of the calls, among its parent's, and comes back much later."""
    transcript = Transcript(name)

    def add(kind, agent=None, **data):
        number = len(transcript.records)
        head = {"type": kind, "id": f"e{number}", "parentId": None, "timestamp": at + number}
        transcript.add(head | {"data": data} | ({"agentId": agent} if agent else {}))

    add("session.start", sessionId=name, context={"cwd": CWD}, selectedModel="gpt-5")
    for number, call in enumerate(calls):
        if isinstance(call, str):
            add("user.message", content=call)
            continue
        agent = f"{name}-helper" if 10 < number < 25 or 400 < number < 405 else None
        command, output, code = call
        tool, given = ("bash", {"command": command}) if command else ("edit", {"path": output})
        used = {"apiCallId": f"a{number}", "inputTokens": 210, "outputTokens": 5, "model": "gpt-5"}
        add("session.usage_record", agent, usage=used)
        add("tool.execution_start", agent, toolCallId=f"c{number}", toolName=tool, arguments=given)
        result = {"content": f"{output}\n<shellId: 1 completed with exit code {code}>"}
        add("tool.execution_complete", agent, toolCallId=f"c{number}", result=result)
    return transcript


LINE_FORMATS = (claude_code, codex, gemini_cli, pi, copilot_cli)


def learned(database):
    """By table, its rows as sorted text, with sums rounded."""

    def plain(value):
        return round(value, 6) if isinstance(value, float) else value

    with database.read() as connection:
        return {
            name: sorted(
                json.dumps({key: plain(value) for key, value in row.items()}, sort_keys=True)
                for row in connection.execute(select(schema.metadata.tables[name])).mappings()
            )
            for name in _LEARNED
        }
