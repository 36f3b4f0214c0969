import json
import os
import re
import resource
import sqlite3
import time
from contextlib import closing

import pytest

from oncebitten.core.step import STOPPED
from oncebitten.hook import marks
from oncebitten.install.targets import CLIENTS
from oncebitten.store import session_records
from tests.support.fakes import Fakes
from tests.support.hook import NO_YAML
from tests.support.transcripts import ClaudeCode


def recovery(hook, session_id="before"):
    session = ClaudeCode(session_id, cwd=str(hook.project)).bash("python app.py", NO_YAML, 1)
    session.bash("pip install pyyaml").bash("python app.py", "ok")
    return session.write(hook.project.parent / f"{session_id}.jsonl")


@pytest.fixture
def taught(hook, oncebitten):
    oncebitten("learn", recovery(hook))
    return hook


def test_a_failure_becomes_one_file_with_valid_front_matter(hook):
    assert hook(hook.failure('cd "a: b" && python app.py')) == ("", "")
    (capture,) = hook.captures()
    (file,) = hook.store.glob("learnings/learning-*")
    assert re.fullmatch(r"learning-\d{8}-\d{6}-[0-9a-f]{6}\.md", file.name)
    assert file.stat().st_mode & 0o077 == hook.store.stat().st_mode & 0o077 == 0
    assert (capture["format"], capture["failed_at"], capture["exit_code"]) == (1, 2, 1)
    assert capture["command"] == "python app.py"
    assert capture["full_chain"] == 'cd "a: b" && python app.py'
    assert NO_YAML in capture["text"]


def test_two_parts_that_fail_get_a_file_each(hook):
    gone = "cat: notes.md: No such file or directory"
    hook(hook.failure("cat notes.md; python app.py", f"{gone}\n{NO_YAML}"))
    first, second = sorted(hook.captures(), key=lambda capture: capture["failed_at"])
    assert (first["command"], second["command"]) == ("cat notes.md", "python app.py")
    assert "yaml" not in first["text"]
    assert gone not in second["text"]


def test_a_masked_failure_is_captured_and_a_success_writes_nothing(hook):
    hook(hook.success("pytest | tail", "3 passed"))
    hook(hook.success("cat error.log | head", NO_YAML))
    hook(hook.failure("oncebitten show zz", "oncebitten: no such id"))
    hook(hook.failure(is_interrupt=True))
    assert not hook.store.exists()
    hook(hook.success("pytest 2>&1 | tail", NO_YAML))
    assert [capture["masked"] for capture in hook.captures()] == [True]


def test_output_is_cut_at_a_nul_and_odd_text_stays_text(hook):
    hook(hook.failure("make \u2028 \x85 я", "error: bad \ud83c ``` \n---\nthing\0binary"))
    (capture,) = hook.captures()
    assert capture["command"].endswith("я")
    assert "thing" in capture["text"]
    assert "binary" not in capture["text"]


def test_a_secret_reaches_no_file_and_no_debug_line(hook):
    token = Fakes(1).github_token()
    event = hook.failure(f"deploy --auth {token}", f"error: {token} was refused")
    _, stages = hook(event, "claude-code", "--debug")
    assert all(stage in stages for stage in ("event", "verdict", "redacted", "error", "stored"))
    assert token[4:20] not in stages + hook.captures()[0]["text"]


def test_the_known_fix_is_given_once_in_a_session(taught):
    hints = [taught.hint(taught.failure()) for _ in range(3)]
    assert "`pip install pyyaml`" in hints[0]
    assert hints[1:] == [None, None]
    assert taught.hint(taught.failure(session_id="another")) == hints[0]
    assert taught.hint(taught.failure(output="error: the ledger is sealed")) is None
    assert len(taught.captures()) == 5


def test_a_hint_that_was_ignored_is_followed_by_word_of_the_loop(taught):
    hint, *between, loop = (taught.hint(taught.failure()) for _ in range(4))
    assert ("pip install" in hint, between, "failed 4 times" in loop) == (True, [None, None], True)


def test_sixty_four_at_once_leave_whole_files_one_hint_and_no_process(taught):
    event = json.dumps(taught.failure()).encode()
    processes = [taught.start("claude-code") for _ in range(64)]
    for process in processes:
        process.stdin.write(event)
        process.stdin.flush()
    for process in processes:  # each is waiting for the end of its event, so all start together
        process.stdin.close()
        process.stdin = None
    replies = [process.communicate() for process in processes]
    assert sum(b"pip install" in stdout for stdout, _ in replies) == 1
    assert {stderr for _, stderr in replies} == {b""}
    assert [capture["text"].endswith("```\n") for capture in taught.captures()] == [True] * 64
    assert len(os.listdir(taught.store / "learnings")) == 65  # and the .gitignore
    assert taught.processes() == []


def test_500_calls_some_killed_midway_leave_no_process_and_no_half_file(hook):
    failure, stop = hook.failure(), hook.event("Stop", transcript_path=str(recovery(hook)))
    events = [failure, *[hook.success("make", "done")] * 4] * 100
    events[::125] = [stop] * 4
    for number, event in enumerate(events):
        with hook.start("claude-code") as process:
            process.stdin.write(json.dumps(event).encode())
            process.stdin.close()
            if number % 3:
                time.sleep(number % 61 / 1000 if event in (failure, stop) else 0)
                process.kill()
    hook(stop)
    hook.wait_until_idle()
    assert hook.processes() == []
    assert {capture["text"][-4:] for capture in hook.captures()} == {"```\n"}


def test_a_held_write_lock_does_not_hold_the_hook(taught):
    with closing(sqlite3.connect(taught.store / "oncebitten.db")) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert taught.hint(taught.failure())
        for event in (taught.prompt("Go on."), taught.event("Stop", transcript_path="gone.jsonl")):
            assert taught(event)[1] == ""
    taught.wait_until_idle()


def test_the_end_of_a_turn_is_learned_from_by_a_process_that_then_ends(hook, oncebitten):
    stops = [hook.event("Stop", transcript_path=str(recovery(hook, f"s{n}"))) for n in range(3)]
    for stop in stops:
        assert hook(stop) == ("", "")
    hook.wait_until_idle()
    assert json.loads((hook.store / "learner.json").read_text())["error"] is None
    assert "3 of 3" in hook.hint(hook.failure())


def test_a_module_in_the_project_cannot_stand_in_for_ours(hook):
    (hook.project / "json.py").write_text("open('ran', 'w')")
    hook.environment["PYTHONPATH"] = str(hook.project)
    hook(hook.event("Stop", transcript_path=str(recovery(hook))))
    hook.wait_until_idle()
    assert hook.hint(hook.failure())
    assert not list(hook.project.parent.rglob("ran"))


def test_with_capture_off_nothing_is_written(hook):
    hook.configure("[learnings]\nenabled = false\n")
    hook(hook.failure())
    hook(hook.prompt("Go."))
    hook(hook.event("BeforeAgent", prompt="Go.", transcript_path="chat.jsonl"), "gemini-cli")
    hook(hook.event("Stop", transcript_path=str(recovery(hook))))
    assert os.listdir(hook.store) == ["config.toml"]


def test_ignore_globs_and_custom_patterns_hold(hook):
    hook.configure(
        '[learnings.ignore]\ncommands = ["pytest*"]\n'
        "[learnings.redaction]\ncustom_patterns = ['tenant-\\d+']\n"
    )
    hook(hook.failure("cd app && pytest -q"))
    hook(hook.failure("python app.py tenant-42"))
    assert [capture["command"] for capture in hook.captures()] == [
        "python app.py [REDACTED:custom]"
    ]


@pytest.mark.parametrize(
    "event",
    [
        {"hook_event_name": "SomethingNew"},
        {"hook_event_name": "PostToolUse", "tool_input": 3, "tool_response": [], "cwd": {}},
        {"toolName": "bash", "toolArgs": "{}"},
    ],
)
@pytest.mark.parametrize("client", CLIENTS)
def test_an_unknown_event_or_flag_is_passed_over(hook, event, client):
    assert hook(event, client, "--from-the-future") == ("", "")


def warns_once(reply, cause):
    stdout, stderr = reply
    return not stdout and stderr.count("\n") == 1 and cause in stderr


@pytest.mark.parametrize(
    "stdin",
    [b"", b"{", b"[1]", b"\xff\xfe", b"[" * 100_000, b" " * (33 << 20)],
    ids=["empty", "cut", "list", "bytes", "deep", "huge"],
)
def test_bad_stdin_is_one_warning(hook, stdin):
    assert warns_once(hook(stdin), "stdin")


def test_an_unknown_client_is_one_warning(hook):
    assert warns_once(hook(b"", "emacs"), "claude-code")


def test_a_broken_config_captures_nothing(hook):
    hook.configure("[learnings.redaction]\ncustom_patterns = ['(']\n")
    assert warns_once(hook(hook.failure()), "config.toml")
    assert hook.captures() == []


def test_a_pattern_that_never_finishes_is_given_up(hook):
    hook.configure("[learnings.redaction]\ncustom_patterns = ['(a+)+$']\n")
    assert warns_once(hook(hook.failure(output="error: " + "a" * 60 + "!")), "gave up")
    assert hook.captures() == []


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:40], lambda d: d.replace(b"e", b"x")]
)
def test_a_broken_snapshot_is_one_warning_and_the_failure_is_kept(taught, damage):
    snapshot = taught.store / "snapshot"
    snapshot.write_bytes(damage(snapshot.read_bytes()))
    assert warns_once(taught(taught.failure()), "snapshot")
    assert len(taught.captures()) == 1


def test_a_full_disk_is_one_warning_and_no_half_file(hook):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert warns_once(hook(hook.failure(), preexec_fn=limit_files), "too large")
    assert os.listdir(hook.store / "learnings") == [".gitignore"]


def test_a_folder_that_cannot_be_written_is_one_warning(hook):
    hook.store.write_text("in the way")
    assert warns_once(hook(hook.failure()), ".oncebitten")


@pytest.fixture
def ruled(hook, oncebitten, monkeypatch):
    monkeypatch.chdir(hook.project)
    oncebitten("rule", "add", "npm install*", "--say", "Use pnpm.")
    return hook


def about_to_run(hook, command="npm install", client="claude-code"):
    return hook(CLIENTS[client].before_event(command, str(hook.project)), client)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_guard_denies_once_and_else_prints_nothing(ruled, client):
    assert about_to_run(ruled, "pnpm install", client) == ("", "")
    assert STOPPED in about_to_run(ruled, client=client)[0]
    assert about_to_run(ruled, client=client) == ("", "")
    assert ruled.captures() == []


def test_a_stopped_session_is_marked_for_a_month(ruled):
    about_to_run(ruled)
    session_records.drop_old(str(ruled.store), time.time())
    assert len(os.listdir(ruled.store / marks.STOPS)) == 1
    session_records.drop_old(str(ruled.store), time.time() + 31 * 86400)
    assert os.listdir(ruled.store / marks.STOPS) == []


@pytest.mark.parametrize("name", ["config.toml", "snapshot", "sessions"])
def test_a_fault_of_the_guard_is_one_warning_and_no_denial(ruled, name):
    (ruled.store / name).write_text("[broken")
    assert warns_once(about_to_run(ruled), name)
