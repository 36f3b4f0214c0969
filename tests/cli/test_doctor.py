import errno
import json
import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing

import pytest

from oncebitten.install import store_checks
from oncebitten.install.targets import CLIENTS
from oncebitten.store import snapshot_writer
from tests.support import stories
from tests.support.git import repository
from tests.support.installed import command_in, send_failure


@pytest.fixture
def store(oncebitten, home):
    oncebitten("install", "claude-code")
    return home / ".oncebitten"


def faults(oncebitten):
    report = json.loads(oncebitten("doctor", "--json", status=3).stdout)
    found = [one for one in report["findings"] if one["status"] == "fault"]
    return "\n".join("{subject}: {message} {advice}".format(**one) for one in found)


def amend(file, **settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def test_each_hook_is_tried_and_leaves_no_capture(oncebitten, home):
    oncebitten("install", *CLIENTS)
    shown = oncebitten("doctor", status=3).stdout
    assert shown.count("captured a test failure") == len(CLIENTS)
    assert "1 fault found" in shown
    assert str(home) not in shown
    assert os.listdir(home / ".oncebitten").count("learnings") == 0


def test_sound_set_up_passes_and_gives_the_last_capture(oncebitten, home, store):
    assert oncebitten.json("doctor")["last_capture_at"] is None
    command = command_in(home / ".claude/settings.json")
    for moment in ("2026-03-24T10:15:00Z", "2026-01-01T00:00:00Z"):
        send_failure(command.replace(" ||", f" --as-of {moment} ||"), home)
    assert oncebitten.json("doctor")["last_capture_at"] == "2026-03-24T10:15:00Z"


def test_nothing_installed_is_a_fault_and_nothing_is_made(oncebitten, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "name it: `oncebitten install CLIENT`" in faults(oncebitten)
    assert os.listdir(home) == []
    (home / ".codex").mkdir()
    assert "installed in no client. Run `oncebitten install`" in faults(oncebitten)


@pytest.mark.parametrize("part", ["hook", "python"])
def test_missing_part_is_named_and_install_mends_it(oncebitten, store, part):
    (store / "bin" / part).unlink()
    assert f"~/.oncebitten/bin/{part} is gone" in faults(oncebitten)
    oncebitten("install", "claude-code")
    oncebitten("doctor")


@pytest.mark.parametrize(
    ("client", "file", "event"),
    [
        ("claude-code", ".claude/settings.json", "UserPromptSubmit"),
        ("opencode", ".config/opencode/plugins/oncebitten.js", "chat.message"),
    ],
)
def test_missing_event_is_named_and_install_adds_it(oncebitten, home, client, file, event):
    oncebitten("install", client)
    (home / file).write_text((home / file).read_text().replace(event, "Retired"))
    assert f"out of date: it does not run on {event}. Run `oncebitten install" in faults(oncebitten)
    assert oncebitten.json("install", client)["clients"][0]["action"] == "updated"
    oncebitten("doctor")


def test_stale_launcher_that_captures_nothing_is_found(oncebitten, store):
    (store / "bin" / "hook").write_text("#!/bin/sh\necho out of order >&2\n")
    found = faults(oncebitten)
    assert "another version" in found
    assert "not captured: the hook said: out of order" in found


def test_look_alike_in_a_repository_is_never_run(oncebitten, tmp_path, store, monkeypatch):
    monkeypatch.chdir(repository(tmp_path))
    handler = {"command": f'oncebitten hook codex "$(touch {tmp_path}/ran)"'}
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/hooks.json").write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}})
    )
    assert "Run `oncebitten install codex --local`" in faults(oncebitten)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("client", "file", "setting"),
    [
        ("claude-code", ".claude/settings.json", {"disableAllHooks": True}),
        ("gemini-cli", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
        ("gemini-cli", ".gemini/settings.json", {"hooksConfig": {"disabled": ["oncebitten"]}}),
    ],
)
def test_hooks_turned_off_in_the_settings_are_found(oncebitten, home, client, file, setting):
    oncebitten("install", client)
    amend(home / file, **setting)
    assert f"{client}: ~/{file} turns" in faults(oncebitten)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "not approved yet"),
        ("[features]\nhooks = false", "turns all hooks off"),
        ('[hooks.state."FILE:stop:0:0"]\ntrusted_hash = "old"', "on Stop: it has changed"),
        ('[hooks.state."FILE:stop:0:0"]\nenabled = false', "on Stop: it is turned off"),
        ("[hooks", "config.toml can't be read"),
    ],
)
def test_why_codex_skips_the_hook_is_told(oncebitten, home, config, cause):
    oncebitten("install", "codex")
    (home / ".codex/config.toml").write_text(config.replace("FILE", f"{home}/.codex/hooks.json"))
    assert cause in faults(oncebitten)


def test_comments_are_a_fault_only_where_the_client_cannot_read_them(oncebitten, home, store):
    oncebitten("install", "gemini-cli")
    for file in home.glob(".*/settings.json"):
        file.write_text("// mine\n" + file.read_text())
    (fault,) = faults(oncebitten).splitlines()
    assert "claude-code can't read ~/.claude/settings.json: it has comments" in fault


def test_unparsable_settings_are_reported_with_their_place(oncebitten, home, store):
    (home / ".claude/settings.json").write_text("{\n oops")
    assert "(line 2, column 2)" in faults(oncebitten)


@pytest.mark.parametrize(("code", "advice"), [(errno.EROFS, "sandbox"), (errno.ENOSPC, "space")])
def test_folder_that_takes_no_writes_is_named(oncebitten, store, monkeypatch, code, advice):
    def refuse(**_options):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    found = faults(oncebitten)
    assert f"Can't write to ~/.oncebitten: {os.strerror(code)}" in found
    assert advice in found


def test_broken_config_is_named(oncebitten, store):
    (store / "config.toml").write_text("[learnings\n")
    assert "config: ~/.oncebitten/config.toml" in faults(oncebitten)


def test_one_damaged_byte_in_the_snapshot_is_found(oncebitten, store):
    snapshot_writer.write(str(store), {f"key {number}": "advice " * 20 for number in range(200)})
    oncebitten("doctor")
    content = bytearray((store / "snapshot").read_bytes())
    content[len(content) // 2] ^= 1
    (store / "snapshot").write_bytes(content)
    assert "snapshot was damaged, and has been made again" in oncebitten("doctor").stdout
    assert "snapshot is whole" in oncebitten("doctor").stdout


def test_locked_database_is_reported_not_waited_for(oncebitten, store, history, monkeypatch):
    oncebitten("learn", history)
    monkeypatch.setattr(store_checks, "DATABASE_WAIT_S", 0.2)
    with closing(sqlite3.connect(store / "oncebitten.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "it is locked" in faults(oncebitten)


def test_learners_error_is_told_without_its_secret(oncebitten, store):
    secret = "hunter" + "2-open-sesame"
    error = f"can't reach postgresql://me:{secret}@db/store"
    (store / "learner.json").write_text(json.dumps({"at": 1774347300, "error": error}))
    shown = oncebitten("doctor", status=3).stdout
    assert "Its last run failed: can't reach" in shown
    assert "2026-03-24T10:15:00Z" in shown
    assert secret not in shown


def test_turn_that_no_learner_took_up_is_noticed(oncebitten, store):
    (store / "due").mkdir()
    (store / "due" / "turn").touch()
    assert "not taken it up" not in oncebitten("doctor").stdout
    assert "not taken it up" in oncebitten("doctor", "--as-of", "2999-01-01").stdout


def test_the_guard_is_said_to_be_off_or_is_tried(oncebitten, home):
    oncebitten("install", *CLIENTS)
    assert oncebitten("doctor", status=3).stdout.count("The guard is off") == len(CLIENTS)
    oncebitten("install", *CLIENTS, "--guard")
    assert oncebitten("doctor", status=3).stdout.count("The guard is on") == len(CLIENTS)
    assert not (home / ".oncebitten" / "sessions").exists()


def test_a_guard_that_stops_nothing_is_found(oncebitten, store):
    oncebitten("install", "claude-code", "--guard")
    hook = store / "bin" / "hook"
    working = hook.rename(hook.with_name("working"))
    hook.write_text(f'#!/bin/sh\nsed s/PreToolUse/Other/ | {working} "$@"\n')
    hook.chmod(0o700)
    assert "The guard did not stop a test command" in faults(oncebitten)


def database_findings(oncebitten):
    found = json.loads(oncebitten("doctor", "--json", status=None).stdout)["findings"]
    return "\n".join("{message} {advice}".format(**f) for f in found if f["subject"] == "database")


@pytest.mark.parametrize("is_begun_anew", [False, True])
def test_the_way_back_from_a_deleted_database_works(learned, home, tmp_path, is_begun_anew):
    (pattern,) = learned.json("patterns", "--project", "web")
    learned("correct", pattern["id"], "--correction", "Name the upstream branch")
    assert "deleted" not in database_findings(learned)
    (home / ".oncebitten" / "oncebitten.db").unlink()
    if is_begun_anew:
        learned("learn", stories.write_history(tmp_path / "new", stories.failed(5, "/src/new")))
    command = database_findings(learned).split("`")[1].removesuffix(" && oncebitten learn")
    subprocess.run(["/bin/sh", "-c", command], check=True)
    learned("learn")
    assert "Name the upstream branch" in learned("patterns", "--project", "web").stdout
    assert "deleted" not in database_findings(learned)


def test_a_recovery_counts_failures_as_learn_does(oncebitten, home, tmp_path):
    looping = stories.session()
    for _ in range(12):
        looping.bash(stories.FAILING, stories.ERROR, 1)
    failures = oncebitten.json("learn", stories.write_history(tmp_path, looping))["failures"]
    assert "again and again" in oncebitten("patterns", "--all").stdout
    (home / ".oncebitten" / "oncebitten.db").write_text("garbage")
    assert f"failures: {failures}." in database_findings(oncebitten)


def test_launcher_of_a_local_hook_is_mended_in_that_scope(oncebitten, home, monkeypatch):
    monkeypatch.chdir(repository(home / "app"))
    oncebitten("install", "claude-code", "--local")
    (home / ".oncebitten" / "bin" / "hook").unlink()
    assert "can't be run. Run `oncebitten install claude-code --local`" in faults(oncebitten)
