import json
import subprocess
import sys
import tarfile
from importlib import import_module

import pytest

from oncebitten.clients.registry import CLIENTS
from oncebitten.clients.transcripts import first_call_at, stamp
from oncebitten.core.step import STOPPED
from tests.support.shared import shared
from tests.support.transcripts import (
    START,
    ClaudeCode,
    Codex,
    GeminiCli,
    OpenCode,
    Reading,
    read_records,
)

ODD_VALUES = (None, True, -(10**30), 1e300, "", "\ud83c", [], [None, {}], {"text": 1})


def test_first_call_is_timed_not_the_first_record(tmp_path):
    transcript = ClaudeCode().prompt("Go")
    assert first_call_at(transcript.write(tmp_path / "a")) is None
    assert first_call_at(transcript.bash("a").bash("b").write(tmp_path / "a")) == START + 1


def test_stamp_changes_only_when_the_file_does(tmp_path):
    transcript = ClaudeCode().bash("a")
    path = transcript.write(tmp_path / "a")
    before = stamp(path)
    Reading(path)
    assert stamp(path) == before
    assert stamp(transcript.bash("b").write(path)) != before


def test_session_with_no_header_is_known_by_its_first_call(tmp_path):
    assert Codex().call("shell", {}, "c1").read(tmp_path).session.id == "c1"


def test_event_modules_are_light_enough_for_the_hook():
    clients = [name.replace("-", "_") for name in CLIENTS]
    program = (
        f"import sys; sys.path[:] = {sys.path!r}; before = set(sys.modules);"
        + "".join(f"import oncebitten.clients.{client}.events;" for client in clients)
        + "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-S", "-c", program], text=True)
    assert set(loaded.split()) - {"__future__", "_json"} == {"oncebitten"}


def mutations(value):
    """`value` with each of its parts in turn replaced by each odd value."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: changed} for changed in mutations(part))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], changed, *value[at + 1 :]] for changed in mutations(part))


@pytest.mark.parametrize("client", CLIENTS)
def test_any_field_of_an_event_may_hold_anything(client):
    parse = import_module(f"oncebitten.clients.{client.replace('-', '_')}.events").parse
    settings = CLIENTS[client].settings
    for payload in (settings.failure_event("make", "no", "/"), settings.before_event("make", "/")):
        for changed in list(mutations(payload))[len(ODD_VALUES) :]:
            step = (event := parse(changed)).step
            texts = [event.session_id, event.cwd, *([step.command, step.output] if step else [])]
            assert all(isinstance(text, str) for text in texts)


COPILOT_RECORDS = [
    {"type": kind, "data": data, "id": "e", "parentId": None, "timestamp": START, "agentId": agent}
    for kind, agent, data in [
        ("session.start", None, {"sessionId": "s", "context": {"cwd": "/app"}}),
        ("session.usage_record", None, {"usage": {"inputTokens": 9}}),
        ("tool.execution_start", "a", {"toolCallId": "c", "toolName": "bash", "arguments": {}}),
        ("tool.execution_complete", "a", {"toolCallId": "c", "result": {"content": "no"}}),
    ]
]


@pytest.mark.parametrize(
    "records",
    [
        ClaudeCode().prompt("Go").bash("make", "no", 2).records,
        Codex().header().prompt("Go").exec_command("make").execution("e", "ls", "", 1).records,
        [GeminiCli().header().prompt("Go").shell("make", "no", 2).document()],
        [OpenCode().prompt("Go").bash("make", "no", 2).document()],
        COPILOT_RECORDS,
    ],
    ids=["claude-code", "codex", "gemini-cli", "opencode", "copilot-cli"],
)
def test_any_field_may_hold_anything(tmp_path, records):
    for changed in list(mutations(records))[len(ODD_VALUES) :]:
        reading = read_records(tmp_path, *changed)
        texts = [text for step in reading.steps for text in (step.call_id, step.cwd, step.output)]
        texts += [text for each in reading.sessions for text in (each.id, each.cwd, each.task)]
        assert "\ud83c" not in "".join(texts)
        assert all(session.id for session in reading.sessions)
        assert not reading.steps or reading.sessions


@pytest.mark.parametrize(
    "client", ["claude", "claude-old", "codex", "codex/direct", "gemini", "opencode", "copilot"]
)
def test_every_clients_sample_tells_the_same_story(client):
    reading = Reading(shared(f"clients/samples/{client}/transcript.jsonl"))
    session = reading.session
    assert [step.status for step in reading.steps] == ["ok", "error", "ok"]
    assert [step.turn for step in reading.steps] == [1, 2, 3]
    assert reading.steps[1].exit_code == 1
    assert reading.steps[1].output.splitlines()[-1].startswith("ModuleNotFoundError")
    assert (session.input_tokens, session.cache_read_tokens) == (400, 4000)
    assert (session.output_tokens, session.turns, reading.reasons) == (80, 4, [])
    assert session.task.startswith("Run the")
    assert reading.unknown == {}


@pytest.mark.parametrize(
    ("transcript", "record", "unknown"),
    [
        (ClaudeCode().bash("a"), {"type": "novel"}, ("claude-code", "novel")),
        (ClaudeCode().bash("a"), {"type": "run `this`"}, ("claude-code", "(other)")),
        (
            ClaudeCode().bash("a"),
            {"type": "progress", "data": {"type": "novel"}},
            ("claude-code", "progress/novel"),
        ),
        (
            ClaudeCode().bash("a"),
            {"type": "assistant", "message": {"content": [{"type": "novel"}]}},
            ("claude-code", "assistant/novel"),
        ),
        (
            Codex().header(),
            {"type": "response_item", "payload": {"type": "novel"}},
            ("codex", "response_item/novel"),
        ),
        (
            Codex().header(),
            {"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": "Novel"}}},
            ("codex", "item/Novel"),
        ),
        (GeminiCli().header(), {"type": "novel"}, ("gemini-cli", "novel")),
        (OpenCode(), {"sessionID": "s", "part": {"type": "novel"}}, ("opencode", "part/novel")),
    ],
)
def test_unknown_records_are_counted_by_kind(tmp_path, transcript, record, unknown):
    reading = read_records(tmp_path, *transcript.records, record, record)
    assert (reading.unknown, reading.reasons) == ({unknown: 2}, [])


def test_real_history_agrees_with_its_manifest(tmp_path):
    manifest = map(json.loads, shared("history/manifest.jsonl").read_text().splitlines())
    expected = {row["file"]: (row["session_id"], row["calls"], []) for row in manifest}
    found = {}
    path = tmp_path / "transcript"
    with tarfile.open(shared("history/sessions.tar.xz"), "r|xz") as archive:
        for member in archive:
            if member.name in expected:
                path.write_bytes(data := archive.extractfile(member).read())
                reading = Reading(path)
                polls = data.count(b'"name":"write_stdin"')
                # The manifest leaves out sub-agents, whose sessions follow their parent's.
                session = reading.sessions[0]
                calls = reading.items.index(session) + polls
                assert reading.unknown == {}
                found[member.name] = (session.id, calls, reading.reasons)
    assert found == expected


def test_a_call_that_our_guard_stopped_never_ran_however_it_is_recorded(tmp_path):
    reason = f"{STOPPED}. ENOENT: use pnpm."
    session = ClaudeCode("s").bash("npm i", reason, 1).bash("npm i", f"Hook said: {reason}")
    file = session.bash("npm i", "ENOENT", 1).write(tmp_path / "s.jsonl")
    assert [step.status for step in Reading(file).steps] == ["cancelled", "cancelled", "error"]
