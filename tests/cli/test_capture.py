import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.command import finish
from tests.support.transcripts import ClaudeCode

MISSING = ("npm install", "--error", "bash: npm: command not found", "--exit-code", 127)


def test_a_capture_is_listed_as_it_was_returned(oncebitten):
    capture = oncebitten.json("capture", "cd web && npm install", *MISSING[1:])
    (listed,) = oncebitten.json("list")
    names = (
        "id",
        "command",
        "full_chain",
        "failed_at",
        "error",
        "exit_code",
        "fingerprint",
        "path",
    )
    assert [capture[name] for name in names] == [listed[name] for name in names]
    assert (capture["command"], capture["failed_at"], capture["source"]) == (
        "npm install",
        2,
        "global",
    )


def test_the_error_may_come_from_stdin(oncebitten):
    oncebitten("capture", "make", "--error", "-", stdin=b"error: bad \xff byte\0rest")
    assert oncebitten.json("list")[0]["error"] == "error: bad \ufffd byte"


def test_what_is_no_failure_is_null_and_says_why(oncebitten):
    assert oncebitten.json("capture", "grep x notes.md") is None
    assert "no match" in oncebitten("capture", "grep x notes.md").stdout


def test_a_correction_is_served_on_the_very_next_failure(oncebitten):
    first = oncebitten.json("capture", *MISSING)
    oncebitten("correct", first["id"][:8], "--correction", "bun install")
    assert oncebitten.json("capture", *MISSING)["correction"] == "bun install"
    assert (
        oncebitten.json("capture", "make", "--error", "error: no such luck")["correction"] is None
    )


def test_a_vague_errors_correction_is_for_that_command_alone(oncebitten):
    oncebitten("correct", oncebitten.json("capture", "./ci.sh a")["id"], "--correction", "log in")
    assert oncebitten.json("capture", "./ci.sh a")["correction"] == "log in"
    assert oncebitten.json("capture", "./ci.sh b")["correction"] is None


def test_a_term_gives_a_correction(oncebitten, home):
    (home / ".oncebitten" / "kg").mkdir(parents=True)
    (home / ".oncebitten" / "kg" / "bun install.md").write_text("synonyms:: npm install\n")
    assert oncebitten.json("capture", *MISSING)["correction"] == "bun install"


def test_run_passes_both_streams_and_the_status_through(oncebitten):
    process = oncebitten.start(
        "run", "--", "sh", "-c", "echo out; echo 'error: no ledger' >&2; exit 3"
    )
    assert finish(process, 3) == (b"out\n", b"error: no ledger\n")
    (capture,) = oncebitten.json("list")
    assert (capture["exit_code"], capture["headline"]) == (3, "error: no ledger")


def test_run_captures_nothing_of_a_success_and_passes_stdin(oncebitten, home):
    process = oncebitten.start("run", "cat", "-", stdin=subprocess.PIPE)
    process.stdin.write(b"\xff\0bytes")
    assert finish(process) == (b"\xff\0bytes", b"")
    assert not (home / ".oncebitten").exists()


def test_run_reports_a_missing_program_as_a_shell_does(oncebitten):
    assert b"command not found" in finish(oncebitten.start("run", "--", "no-such-tool"), 127)[1]
    assert oncebitten.json("list")[0]["category"] == "runtime:import"


def test_run_keeps_the_status_when_nothing_can_be_stored(oncebitten, home):
    (home / ".oncebitten").write_text("in the way")
    assert b"nothing was captured" in finish(oncebitten.start("run", "sh", "-c", "exit 7"), 7)[1]


def test_run_hands_a_signal_on(oncebitten):
    script = "import time; print('up', flush=True); time.sleep(600)"
    process = oncebitten.start("run", "--", sys.executable, "-c", script)
    assert process.stdout.readline() == b"up\n"
    process.terminate()
    finish(process, 128 + signal.SIGTERM)


def test_a_term_inside_a_message_is_not_corrected(oncebitten, home):
    (home / ".oncebitten" / "kg").mkdir(parents=True)
    (home / ".oncebitten" / "kg" / "bun install.md").write_text("synonyms:: npm install\n")
    failed = 'git commit -m "fix npm install"', "--error", "fatal: not a git repository"
    assert oncebitten.json("capture", *failed)["correction"] is None


@pytest.mark.parametrize("how", ["taken back", "deleted"])
def test_a_correction_that_is_gone_is_shown_for_no_later_capture(oncebitten, how):
    first = oncebitten.json("capture", *MISSING)
    oncebitten("correct", first["id"], "--correction", "bad idea")
    assert oncebitten.json("capture", *MISSING)["correction"] == "bad idea"
    if how == "deleted":
        os.unlink(first["path"])
    else:
        oncebitten("correct", first["id"], "--correction", "")
    assert {capture["correction"] for capture in oncebitten.json("list")} == {None}


def test_no_command_is_no_capture(oncebitten):
    assert oncebitten.json("capture", " ", "--error", "error: boom") is None


def test_a_locked_database_does_not_stop_a_capture(oncebitten, home):
    oncebitten("capture", *MISSING)
    oncebitten("capture", *MISSING)
    with closing(sqlite3.connect(home / ".oncebitten" / "oncebitten.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        assert "locked" in oncebitten("capture", *MISSING).stderr
    assert len(oncebitten.json("list")) == 3


def test_a_projects_patterns_hold_wherever_its_failures_come_from(oncebitten, home, monkeypatch):
    shop, failed = home / "shop", ("license", "--error", "error: bad ACME-12345678")
    for repository in (shop, shop / "vendor" / "lib"):
        subprocess.run(["git", "init", "-q", repository], check=True)
    monkeypatch.chdir(shop)
    oncebitten("init")
    patterns = "[learnings.redaction]\ncustom_patterns = ['ACME-\\d{8}']\n"
    (shop / ".oncebitten" / "config.toml").write_text(patterns)
    session = ClaudeCode(cwd="/elsewhere").bash(failed[0], failed[2], 1)
    oncebitten("learn", session.write(home.parent / f"{home.name}.jsonl"), "--project", "shop")
    monkeypatch.chdir(shop / "vendor" / "lib")
    oncebitten("capture", *failed)
    monkeypatch.chdir(home)
    oncebitten("capture", *failed, "--project", "shop")
    errors = [capture["error"] for capture in oncebitten.json("list", "--all")]
    assert errors == ["error: bad [REDACTED:custom]"] * 3


def test_an_ambiguous_project_captures_nothing(oncebitten, home, monkeypatch):
    for folder in (home / "a" / "api", home / "b" / "api"):
        folder.mkdir(parents=True)
        monkeypatch.chdir(folder)
        oncebitten("capture", *MISSING)
    oncebitten("list")
    oncebitten("capture", *MISSING, "--project", "api", status=2)
    assert len(oncebitten.json("list", "--all")) == 2
