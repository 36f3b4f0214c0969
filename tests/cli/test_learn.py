import json
import signal
import subprocess
import time

import pytest

from oncebitten.core.pattern import DAY_S
from tests.support.command import AS_USER, PROGRAM, TIMEOUT_S, finish
from tests.support.stories import ERROR, FAILING, fixed, session, write_history
from tests.support.transcripts import START, Codex, GeminiCli, OpenCode

LINES = fixed().lines()
SOUND = b"".join(LINES)


def with_line(line):
    return b"".join([*LINES[:3], line, b"\n", *LINES[3:]])


def test_closes_with_the_top_repeat_its_fix_and_its_cost(oncebitten, history):
    shown = oncebitten("learn", history).stdout
    assert "4 new sessions: 6 tool calls, 4 failures, 2 fixed" in shown
    assert f"3×  {ERROR}\n  fix  " in shown
    assert "2 calls wasted" in shown
    assert oncebitten("learn", history).stdout.startswith("Nothing new to learn.")


def test_finds_each_clients_history(oncebitten, home):
    fixed().write(home / ".claude/projects/-src-app/a.jsonl")
    Codex().header().exec_command(FAILING, ERROR, 1).write(home / ".codex/sessions/2026/b.jsonl")
    GeminiCli().header().shell(FAILING, ERROR, 1).write(home / ".gemini/tmp/app/chats/c.jsonl")
    OpenCode().bash(FAILING, ERROR, 1).write(home / ".local/share/opencode/d.jsonl")
    oncebitten("learn")
    agents = {failure["agent"] for failure in oncebitten.json("list", "--all")}
    assert agents == {"claude-code", "codex", "gemini-cli", "opencode"}


@pytest.mark.parametrize("command", ["learn", "replay"])
def test_no_history_says_where_it_looked(oncebitten, home, tmp_path, command):
    message = oncebitten(command).stderr
    for folder in (".claude/projects", ".codex/sessions", ".gemini/tmp", ".local/share/opencode"):
        assert str(home / folder) in message
    assert str(tmp_path) in oncebitten(command, tmp_path).stderr


def test_path_that_does_not_exist_stops_it_before_any_is_read(oncebitten, history):
    oncebitten("learn", history, "missing", status=2)
    assert oncebitten.json("list", "--all") == []


@pytest.mark.parametrize(
    ("content", "reasons"),
    [
        pytest.param(SOUND + LINES[1][:70], ["1 line cut short (line 6)"], id="truncated"),
        pytest.param(
            with_line(b"{oops"), ["1 line with no readable record (line 4)"], id="corrupt"
        ),
        pytest.param(with_line(b'{"type": "novel", "message": 5}'), [], id="unknown record"),
        pytest.param(SOUND.replace(b"done", b"d\xff\xfene"), [], id="not UTF-8"),
        pytest.param(b"\xef\xbb\xbf" + SOUND, [], id="BOM"),
        pytest.param(SOUND.replace(b"\n", b"\r\n"), [], id="CRLF"),
    ],
)
def test_damaged_transcript_is_still_learned(oncebitten, tmp_path, content, reasons):
    (tmp_path / "a.jsonl").write_bytes(content)
    learned = oncebitten.json("learn", tmp_path)
    assert (learned["failures"], learned["fixes"]) == (1, 1)
    assert [skipped["reason"] for skipped in learned["skipped"]] == reasons


def test_unknown_records_are_totalled_over_all_files(oncebitten, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        for file in ("1.jsonl", "2.jsonl"):
            (tmp_path / name / file).write_bytes(with_line(b'{"type": "novel"}'))
    assert "claude-code: 2 records of the kind novel" in oncebitten("learn", tmp_path / "a").stderr
    learned = oncebitten.json("learn", tmp_path / "b")
    assert learned["unknown_records"] == [{"client": "claude-code", "kind": "novel", "count": 2}]


def test_line_of_20_mb_is_learned_and_stored_short(oncebitten, tmp_path):
    huge = session().bash(FAILING, "loading a template\n" * 1_000_000 + ERROR, 1)
    oncebitten("learn", write_history(tmp_path, huge))
    (failure,) = oncebitten.json("list", "--all")
    assert failure["headline"] == ERROR
    assert len(failure["error"]) < 100_000


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"milk\neggs\n", "not a transcript"),
        (b'{"name": "shop", "version": "1"}\n', "not a transcript"),
        (bytes(range(256)), "not a transcript"),
    ],
    ids=["empty", "text", "other JSON", "binary"],
)
def test_file_that_is_no_transcript_is_named_with_its_reason(oncebitten, history, content, reason):
    (history / "odd.jsonl").write_bytes(content)
    result = oncebitten("learn", history)
    assert f"{history / 'odd.jsonl'}: {reason}" in result.stderr
    assert "4 failures" in result.stdout


def test_unreadable_file_is_named_and_learned_once_it_can_be_read(oncebitten, history):
    locked = fixed(5).write(history / "locked.jsonl")
    locked.chmod(0)
    learned = json.loads(subprocess.check_output([*AS_USER, *PROGRAM, "learn", history, "--json"]))
    assert learned["sessions"] == 4
    assert learned["skipped"] == [
        {"path": str(locked), "reason": "can't be read: permission denied"}
    ]
    locked.chmod(0o600)
    assert oncebitten.json("learn", history)["sessions"] == 1


def test_run_after_ctrl_c_ends_as_an_unbroken_one_does(oncebitten, tmp_path, monkeypatch):
    total = 200
    history = write_history(tmp_path / "history", *map(fixed, range(total)))
    learn = ("learn", history, "--as-of", time.strftime("%F", time.gmtime(START + total * DAY_S)))

    def stored():
        return oncebitten.json("list", "--all"), oncebitten.json("patterns", "--all")

    # A shell that starts the tests in the background leaves them ignoring SIGINT.
    process = oncebitten.start(
        *learn, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    deadline = time.monotonic() + TIMEOUT_S
    while not oncebitten.json("list", "--all", "--recent", 1) and time.monotonic() < deadline:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    message = finish(process, status=130)[1].decode()
    assert "run it again" in message
    assert "Traceback" not in message
    assert 0 < oncebitten.json(*learn)["sessions"] < total
    carried_on = stored()

    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "unbroken"))
    oncebitten(*learn)
    assert carried_on == stored()


@pytest.mark.parametrize("spelling", [".", "../shop", "{home}/shop"])
def test_a_folder_that_the_store_lacks_names_its_project(
    oncebitten, history, home, monkeypatch, spelling
):
    (shop := home / "shop").mkdir()
    monkeypatch.chdir(shop)
    named = ("--project", spelling.format(home=home))
    oncebitten("learn", history, *named)
    assert oncebitten.json("list") == oncebitten.json("list", *named) != []
    assert {one["project"] for one in oncebitten.json("patterns", "--all")} == {"shop"}


def test_a_change_of_model_is_no_unknown_record(oncebitten, tmp_path):
    block = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
    record = {"type": "assistant", "message": {"role": "assistant", "content": [block]}}
    (tmp_path / "a.jsonl").write_bytes(with_line(json.dumps(record).encode()))
    assert oncebitten.json("learn", tmp_path)["unknown_records"] == []


def test_unknown_records_come_after_the_result(oncebitten, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(with_line(b'{"type": "novel"}'))
    assert oncebitten("learn", tmp_path).output.startswith("Learned from 1 new session")
