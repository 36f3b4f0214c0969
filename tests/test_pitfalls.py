"""Known faults of tools like this one, each of which takes the whole product to rule out."""

import json
import os
import subprocess
import time

import pytest

from tests.support import stories
from tests.support.command import AS_USER, PROGRAM
from tests.support.installed import command_in, send_failure
from tests.support.stories import ERROR, FAILING, FIX, PUSH, REJECTED, write_history
from tests.support.transcripts import ClaudeCode


def lately(hook, name):
    return ClaudeCode(f"a-recent-session-{name}", cwd=str(hook.project), at=time.time() - 3600)


@pytest.mark.parametrize(
    "notice",
    [
        "The user doesn't want to proceed with this tool use.",
        "Permission to use Bash with command python has been denied.",
        "[Request interrupted by user for tool use]",
        "Exit code 130\n^C",
    ],
)
def test_a_stopped_call_and_then_a_success_are_neither_failure_nor_fix(oncebitten, home, notice):
    session = stories.session().call("Bash", {"command": FAILING}).result(notice, is_error=True)
    learned = oncebitten.json("learn", write_history(home, session.bash(FIX, "done")))
    assert (learned["calls"], learned["failures"], learned["fixes"]) == (2, 0, 0)


def test_fixes_that_differ_only_in_how_much_they_show_are_one_fix(oncebitten, hook, tmp_path):
    sessions = [
        lately(hook, tail).bash(FAILING, ERROR, 1).bash(f"{FIX} 2>&1 | head -{tail}", "done")
        for tail in (20, 30, 50, 80, 100)
    ]
    oncebitten("learn", write_history(tmp_path, *sessions))
    assert "5 of 5" in hook.hint(hook.failure(FAILING, ERROR))


def test_even_an_approved_forced_push_is_only_ever_words(oncebitten, hook, tmp_path):
    session = lately(hook, 1).bash(PUSH, REJECTED, 1).bash(f"{PUSH} --force", "forced update")
    oncebitten("learn", write_history(tmp_path, session))
    git = tmp_path / "git"
    git.write_text(f"#!/bin/sh\necho \"$@\" >> '{tmp_path}/ran'\n")
    git.chmod(0o700)
    hook.environment["PATH"] = str(tmp_path)
    assert hook(hook.failure(PUSH, REJECTED)) == ("", "")
    oncebitten("approve", oncebitten.json("patterns", "--all")[0]["id"], "--yes")
    reply = json.loads(hook(hook.failure(PUSH, REJECTED))[0])
    assert "--force" in reply["hookSpecificOutput"].pop("additionalContext")
    assert reply == {"hookSpecificOutput": {"hookEventName": "PostToolUseFailure"}}
    assert not (tmp_path / "ran").exists()


def test_of_5000_failures_none_answers_another_error_and_one_is_told_once(
    oncebitten, hook, tmp_path
):
    names = [f"mod_{first}{second}" for first in "abcdefghij" for second in "klmnopqrst"]
    sessions = [lately(hook, number) for number in range(100)]
    for number, session in enumerate(sessions):
        for name in names[number % 2 :: 2]:
            session.bash(f"python {name}.py", f"ModuleNotFoundError: No module named '{name}'", 1)
            session.bash(f"pip install {name}").bash(f"python {name}.py", "ok")
    assert oncebitten.json("learn", write_history(tmp_path, *sessions))["fixes"] == 5000
    for unrelated in ("error: the ledger is sealed", ERROR):
        assert hook.hint(hook.failure(output=unrelated)) is None
    known = hook.failure("python mod_ak.py", "ModuleNotFoundError: No module named 'mod_ak'")
    hint, loop = filter(None, (hook.hint(known) for _ in range(10)))
    assert ("`pip install mod_ak`" in hint, "mod_ak" in loop) == (True, False)


def test_our_own_words_are_never_learned_from(oncebitten, hook, tmp_path):
    taught = lately(hook, 1).bash(FAILING, ERROR, 1).bash(FIX, "done")
    oncebitten("learn", write_history(tmp_path, taught))
    listing, hint = oncebitten("list", "--all").stdout, hook.hint(hook.failure(FAILING, ERROR))
    assert "yaml" in listing
    hook(hook.success("oncebitten list 2>&1 | head", listing))
    assert len(hook.captures()) == 1
    session = (
        lately(hook, 2).bash("oncebitten list", listing).bash("oncebitten list | cat", listing)
    )
    session.add({"type": "attachment", "attachment": {"content": [hint]}})
    session.bash("make | tail", f"built\n\n<system-reminder>\n{hint}\n</system-reminder>")
    learned = oncebitten.json("learn", write_history(tmp_path, session))
    assert (learned["calls"], learned["failures"]) == (3, 0)


def test_another_tools_hooks_outlast_install_and_uninstall(oncebitten, home):
    theirs = {"type": "command", "command": "notify-me"}
    settings = home / ".claude" / "settings.json"
    settings.parent.mkdir()
    group = {"matcher": "Bash", "hooks": [theirs]}
    settings.write_text(json.dumps({"hooks": {"PostToolUse": [group]}}))
    oncebitten("install", "claude-code")
    installed = json.loads(settings.read_text())
    assert installed["hooks"]["PostToolUse"][0] == group
    installed["hooks"]["Stop"][0]["hooks"].append(theirs)
    settings.write_text(json.dumps(installed))
    oncebitten("install", "claude-code")
    assert settings.read_text().count("notify-me") == 2
    oncebitten("uninstall", "claude-code")
    left = {"PostToolUse": [group], "Stop": [{"hooks": [theirs]}]}
    assert json.loads(settings.read_text()) == {"hooks": left}


def test_each_client_gets_ten_seconds_in_its_own_unit(oncebitten, home):
    oncebitten("install", "claude-code", "codex", "gemini-cli", "opencode")
    for file, event, timeout in [
        (".claude/settings.json", "PostToolUse", 10),
        (".codex/hooks.json", "PostToolUse", 10),
        (".gemini/settings.json", "AfterTool", 10_000),
    ]:
        (group,) = json.loads((home / file).read_text())["hooks"][event]
        assert group["hooks"][0]["timeout"] == timeout
    assert "TIMEOUT_MS = 10_000" in (home / ".config/opencode/plugins/oncebitten.js").read_text()


@pytest.mark.parametrize(
    ("cwd", "folder", "name"),
    [
        ("/src/my_app", "-src-my-app", "my_app"),
        (r"C:\Users\a.b\My App", "C--Users-a-b-My-App", "My App"),
    ],
)
def test_a_project_is_named_by_the_records_and_not_by_their_folder(
    oncebitten, home, cwd, folder, name
):
    write_history(home / ".claude" / "projects" / folder, stories.failed(cwd=cwd))
    oncebitten("learn")
    assert [failure["project"] for failure in oncebitten.json("list", "--all")] == [name]


def test_with_a_read_only_store_the_agent_goes_on_and_doctor_says_since_when(oncebitten, home):
    oncebitten("install", "claude-code")
    command, store = command_in(home / ".claude/settings.json"), home / ".oncebitten"
    send_failure(command.replace(" ||", " --as-of 2026-03-24T10:15:00Z ||"), home)
    for folder, _, _ in os.walk(store):
        os.chmod(folder, 0o500)
    hooked = send_failure(command.replace("] && ~", f"] && {' '.join(AS_USER)} ~"), home)
    done = subprocess.run([*AS_USER, *PROGRAM, "doctor", "--json"], capture_output=True)
    for folder, _, _ in os.walk(store):
        os.chmod(folder, 0o700)
    assert (hooked.returncode, hooked.stdout) == (0, "")
    assert "Permission denied" in hooked.stderr
    report = json.loads(done.stdout)
    fault = next(one for one in report["findings"] if one["subject"] == "folder")
    assert ("Permission denied" in fault["message"], "sandbox" in fault["advice"]) == (True, True)
    assert (done.returncode, report["last_capture_at"]) == (3, "2026-03-24T10:15:00Z")
