"""OpenCode 2's events, tables, export and log."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from oncebitten.clients.opencode import settings
from oncebitten.clients.opencode.events import parse
from oncebitten.core.step import STOPPED
from oncebitten.install.targets import places_here
from tests.support.shared import shared
from tests.support.transcripts import START, OpenCode, Reading, read_document

TABLES = """
    CREATE TABLE session_v2 (id, parent_id, directory, time_created, fork_session_id);
    CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
    CREATE TABLE session_part (message_id, ordinal, data);
"""


def call(command, *texts, tool="shell", error=None, **metadata):
    state = {"input": {"command": command}, "metadata": metadata}
    content = [{"type": "text", "text": text} for text in texts]
    state |= {"status": "error", "error": error} if error else {"status": "completed"}
    return {"type": "tool", "id": command, "name": tool, "state": state | {"content": content}}


def reply(name, *content):
    usage = {"tokens": {"input": 10, "output": 5}, "cost": 0.25}
    return {"id": name, "type": "assistant", "content": content, **usage}


def exported(folder, *messages):
    info = {"id": "s", "location": {"directory": "/src/app"}}
    return read_document(folder, {"info": info, "messages": messages})


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "opencode.db")) as connection:
        connection.executescript(TABLES)
        yield connection


def store(database, session_id, *messages, at=START, forked_from=None):
    row = (session_id, None, "/src/app", at * 1000, forked_from)
    database.execute("INSERT INTO session_v2 VALUES (?, ?, ?, ?, ?)", row)
    for number, message in enumerate(messages):
        data = {key: value for key, value in message.items() if key not in ("id", "type")}
        row = (message["id"], session_id, message["type"], number, (START + number) * 1000)
        values = (*row, json.dumps(data))
        database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", values)
    database.commit()


def test_a_recorded_session_is_read_as_its_hook_saw_it():
    reading = Reading(shared("clients/samples/opencode2/transcript.jsonl"))
    event = parse(json.loads(shared("clients/samples/opencode2/tool-failure.json").read_text()))
    session, failed = reading.session, reading.steps[1]
    assert (session.id, session.task) == (event.session_id, "Run the project checks.")
    assert (session.input_tokens, session.cache_read_tokens, session.turns) == (400, 4000, 4)
    assert session.cost_usd == pytest.approx(0.0012)
    assert (failed.call_id, failed.output) == (event.step.call_id, event.step.output)
    assert (failed.exit_code, event.step.exit_code) == (1, 1)
    assert failed.output.endswith("'acme_widgets'\n")
    assert (reading.reasons, reading.unknown) == ([], {})


def test_a_session_that_both_versions_hold_has_each_call_once(database, tmp_path):
    old = OpenCode().prompt("Fix it").bash("make", "no rule", 2)
    copy = reply(old.records[1]["info"]["id"], call("make", "no rule", tool="bash", exit=2))
    old.store(database)
    OpenCode("only-old", at=START + 9).bash("pwd").store(database)
    store(database, "s1", copy, reply("later", call("make all", exit=0)))
    reading = Reading(tmp_path / "opencode.db")
    assert reading.commands == ["make", "make all", "pwd"]
    assert [(one.id, one.cost_usd) for one in reading.sessions] == [("s1", 0.5), ("only-old", 0.25)]


def test_what_a_fork_copied_counts_in_its_origin_while_that_is_there(database, tmp_path):
    store(database, "origin", reply("m1", call("make", exit=2)))
    messages = reply("m2", call("make", exit=2)), reply("m3", call("ls", exit=0))
    store(database, "fork", *messages, at=START + 1, forked_from="origin")
    assert [one.cost_usd for one in Reading(tmp_path / "opencode.db").sessions] == [0.25, 0.25]
    database.execute("DELETE FROM session_v2 WHERE id = 'origin'")
    database.commit()
    reading = Reading(tmp_path / "opencode.db")
    assert (reading.commands, reading.session.cost_usd) == (["make", "ls"], 0.5)


def test_an_unfinished_reply_is_read_from_its_parts(database, tmp_path):
    part = json.dumps(call("make", "no rule", exit=2))
    database.execute("INSERT INTO session_part VALUES ('m1', 0, ?)", [part])
    store(database, "s", reply("m1"), {"id": "m2", "type": "novel"})
    reading = Reading(tmp_path / "opencode.db")
    assert (reading.step.output, reading.unknown) == ("no rule", {("opencode", "message/novel"): 1})


def test_a_background_command_gets_its_result_from_the_later_message(tmp_path):
    started = call("make", "Command moved to the background", status="running", shellID="sh_1")
    ended = {"type": "synthetic", "metadata": {"shellID": "sh_1", "exit": 3, "state": "completed"}}
    ended["text"] = '<shell id="sh_1" command="make">\nno rule\n\nExited with code 3\n</shell>'
    assert exported(tmp_path, reply("m1", started)).step.status == "unknown"
    step = exported(tmp_path, reply("m1", started), ended).step
    assert (step.exit_code, step.output, step.cwd) == (3, "no rule", "/src/app")


@pytest.mark.parametrize(
    ("tool", "kind", "message", "status"),
    [
        ("shell", "unknown", f"{STOPPED}: no such file.", "cancelled"),
        ("shell", "unknown", "Working directory does not exist: /gone", "error"),
        ("webfetch", "permission.rejected", "Use the docs folder.", "cancelled"),
        ("webfetch", "aborted", "Step interrupted", "cancelled"),
        ("read", "tool.execution", "File not found: /gone", "error"),
    ],
)
def test_only_a_tools_own_error_is_a_failure(tmp_path, tool, kind, message, status):
    failed = call("make", tool=tool, error={"type": kind, "message": message})
    assert exported(tmp_path, reply("m1", failed)).step.status == status


def test_the_log_tells_whether_the_latest_try_to_load_this_plugin_failed(oncebitten, home):
    oncebitten("install", "opencode")
    file, log = (
        settings.file(places_here(), is_local=False),
        home / ".local/share/opencode/log/o.log",
    )
    log.parent.mkdir(parents=True)
    os.utime(file, (START, START))

    def is_blamed_after(seconds, outcome, path=file):
        time = datetime.fromtimestamp(START + seconds, UTC).isoformat()
        with log.open("a") as lines:
            lines.write(f'timestamp={time} level=WARN message="{outcome} plugin" target={path}\n')
        return bool(settings.obstacles(places_here(), file, file.read_text()))

    assert not is_blamed_after(-1, "failed to load")
    assert not is_blamed_after(1, "failed to load", file.with_name("theirs.js"))
    assert is_blamed_after(2, "failed to load")
    assert not is_blamed_after(3, "loading")


def test_a_server_that_was_moved_to_the_new_table_stays_there(oncebitten, home):
    oncebitten("install", "opencode", "--mcp")
    file = home / ".config/opencode/opencode.json"
    ours = json.loads(file.read_text())["mcp"]["oncebitten"] | {"disabled": True}
    moved = json.dumps({"mcp": {"servers": {"oncebitten": ours}}})
    file.write_text(moved)
    assert "Remove `disabled`" in oncebitten("install", "opencode", "--mcp").stdout
    assert file.read_text() == moved
    oncebitten("uninstall", "opencode")
    assert not file.exists() or "oncebitten" not in file.read_text()


def test_a_config_that_turns_the_plugin_off_is_an_obstacle(oncebitten, home):
    (home / ".config/opencode").mkdir(parents=True)
    (home / ".config/opencode/opencode.jsonc").write_text('{"plugins": ["-oncebitten"]} // for now')
    assert "turns our plugin off" in oncebitten("install", "opencode").stdout
