import sys
from itertools import count
from pathlib import Path

import pytest

from oncebitten.browse.fast_list import project_names
from oncebitten.clients import transcripts
from oncebitten.clients.codex import javascript, scripts
from oncebitten.core.files import home_folder
from oncebitten.ingest.transcripts import learn, reader
from oncebitten.lessons import synthesis
from oncebitten.store import snapshot
from tests.support.captures import hint
from tests.support.fakes import Fakes
from tests.support.git import git, repository
from tests.support.stories import ERROR, FAILING, FIX, NOW, failed, fixed, resumed, session
from tests.support.transcripts import ClaudeCode, Codex, OpenCode

NOTHING = (0, 0, 0, 0)


def test_repeated_error_becomes_a_pattern_with_its_fix(store):
    assert store.learn(fixed(7), fixed(8), failed(9)) == (3, 5, 3, 2)
    (pattern,) = store.patterns()
    assert (pattern.symptom, pattern.occurrences, pattern.status) == (ERROR, 3, "active")
    assert "uv run" in pattern.solution
    assert pattern.confidence == pytest.approx(0.4 * 0.3 + 0.2 + 0.2 * 0.2 + 0.2 * 2 / 3, abs=1e-3)


def test_error_met_twice_in_a_session_is_one_occurrence(store):
    store.learn(failed().bash(FAILING, ERROR, 1))
    assert len(store.failures()) == 2
    assert [pattern.occurrences for pattern in store.patterns()] == [1]


def test_second_run_reads_no_unchanged_file(store, monkeypatch):
    store.learn(fixed())
    before = store.patterns()
    monkeypatch.setattr(transcripts, "read", pytest.fail)
    assert store.learn() == NOTHING
    assert store.patterns() == before


def test_newer_analysis_reads_a_file_again_and_adds_only_what_was_missed(store, monkeypatch):
    rollout = Codex().header().prompt("Go").exec_command("make", "make: *** No targets.  Stop.", 2)
    rollout.call("exec", f"text(await tools.shell_command({{command: {FAILING!r}}}))")
    error = f"Script error:\nExit code: 1\nWall time: 1 seconds\nOutput:\n{ERROR}"
    rollout.script_result(error, outcome="failed")
    rollout.call("exec", f"text(await tools.shell_command({{command: {FIX!r}}}))")
    rollout.script_result("Exit code: 0\nWall time: 1 seconds\nOutput:\ndone")
    with monkeypatch.context() as earlier:
        earlier.setattr(reader, "ANALYSIS_VERSION", 0)
        earlier.setattr(scripts, "trace", lambda _source: javascript.Trace())
        assert store.learn(rollout) == (1, 3, 2, 0)
    assert store.learn() == (0, 0, 0, 1)
    assert len(store.failures()) == 2
    assert sum("uv run" in (pattern.solution or "") for pattern in store.patterns()) == 1
    monkeypatch.setattr(transcripts, "read", pytest.fail)
    assert store.learn() == NOTHING


def test_checkout_replaces_a_deleted_worktree_as_the_root_that_sessions_join(store):
    remote = {"repository_url": "https://example.com/team/app.git"}
    sessions = [
        Codex(name, cwd=cwd, at=NOW - 900 + 100 * int(name)).header(**fields)
        for name, cwd, fields in (
            ("1", "/home/a/.codex/worktrees/1f/app", {"git": remote}),
            ("2", "/src/app", {"git": remote}),
            ("3", "/src/app", {}),
        )
    ]
    store.learn(*(one.exec_command(FAILING, ERROR, 1) for one in sessions))
    assert [pattern.occurrences for pattern in store.patterns()] == [3]


def test_run_with_nothing_new_looks_at_settings_only_after_an_hour(store, monkeypatch):
    store.learn(fixed(0.5))
    times = []
    monkeypatch.setattr(
        synthesis, "redo_touched", lambda _, now, *_rest, **_more: times.append(now)
    )
    for now in (NOW + 60, NOW + 4000):
        learn.learn(store.database, [], now)
    assert times == [NOW + 4000]


def test_run_with_nothing_new_mends_the_snapshot(store):
    store.learn(fixed())
    Path(snapshot.path_in(home_folder())).write_text("damaged")
    assert store.learn() == NOTHING
    assert "uv run" in hint(cwd="/src/app")


def test_run_that_was_stopped_before_its_synthesis_is_made_up_for(store, monkeypatch):
    store.learn(failed(1))
    with monkeypatch.context() as patch:
        patch.setattr(learn, "refresh", lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            store.learn(fixed(2))
    assert store.learn() == NOTHING
    assert "uv run" in hint(cwd="/src/app")


def test_run_that_is_stopped_keeps_the_batches_that_it_finished(store, monkeypatch):
    monkeypatch.setattr(learn, "_SESSIONS_AT_ONCE", 2)
    store_session, calls = learn.store_session, count(1)
    with monkeypatch.context() as patch:
        patch.setattr(
            learn,
            "store_session",
            lambda *given: store_session(*given) if next(calls) < 4 else sys.exit(),
        )
        with pytest.raises(SystemExit):
            store.learn(*map(fixed, range(5)))
    assert store.learn() == (3, 6, 3, 3)
    assert [pattern.occurrences for pattern in store.patterns()] == [5]


def test_fix_that_arrives_later_joins_its_failure(store):
    growing = failed()
    assert store.learn(growing) == (1, 1, 1, 0)
    assert hint(cwd="/src/app") == ""
    assert store.learn(growing.bash(FIX, "done")) == (0, 1, 0, 1)
    assert "uv run" in hint(cwd="/src/app")
    assert [(p.occurrences, p.resolution_rate) for p in store.patterns()] == [(1, 1)]


def test_call_that_had_no_result_yet_can_still_fail(store):
    growing = session().call("Bash", {"command": FAILING})
    assert store.learn(growing) == (1, 1, 0, 0)
    assert store.learn(growing.result(f"Exit code 1\n{ERROR}", True)) == (0, 0, 1, 0)


@pytest.mark.parametrize("copy", [fixed(), resumed(fixed(), day=9)], ids=["copied", "forked"])
def test_copy_neither_confirms_nor_refreshes_a_fix(store, copy):
    store.learn(fixed())
    before = store.patterns(), hint(cwd="/src/app")
    assert store.learn(copy, name="copy") == NOTHING
    assert (store.patterns(), hint(cwd="/src/app")) == before
    assert "1 of 1 time, last 9 days ago" in hint(cwd="/src/app")


def test_resumed_session_adds_only_its_own_calls(store):
    assert store.learn(fixed(), resumed(fixed(), day=9).bash("ls", "tools")) == (2, 3, 1, 1)
    assert "1 of 1 time, last 9 days ago" in hint(cwd="/src/app")


def test_resumed_session_can_fix_the_failure_that_it_inherited(store):
    store.learn(failed())
    assert store.learn(resumed(failed(), day=1).bash(FIX, "done")) == (1, 1, 0, 1)
    assert [(p.occurrences, p.resolution_rate) for p in store.patterns()] == [(1, 1)]


def test_older_copy_does_not_undo_a_fix(store):
    store.learn(fixed())
    assert store.learn(failed(), name="backup") == NOTHING
    assert "uv run" in hint(cwd="/src/app")


def test_short_call_ids_that_recur_in_another_session_are_other_calls(store):
    sessions = [ClaudeCode(name).bash(FAILING, ERROR, 1, call_id="call_1") for name in "ab"]
    assert store.learn(*sessions) == (2, 2, 2, 0)


def running(output):
    return Codex().header().call("exec_command", {"cmd": FAILING}, "start").running(output, 7)


def polled(output):
    return running(output).call("write_stdin", {"session_id": 7}, "poll").exited(ERROR, 1)


SO_FAR = ["", "Traceback (most recent call last):\nKeyError: 'theme'\n"]


@pytest.mark.parametrize("so_far", SO_FAR, ids=["silent", "printed an error"])
def test_codex_command_later_seen_under_its_poll_counts_once(store, so_far):
    store.learn(running(so_far))
    assert store.learn(polled(so_far))[:2] == (0, 0)
    (failure,) = store.failures()
    assert (failure.call_id, failure.exit_code) == ("poll", 1)
    assert [p.fingerprint for p in store.patterns()] == [failure.problem.fingerprint]


def test_codex_command_that_is_then_cancelled_leaves_no_pattern(store):
    growing = running(SO_FAR[1])
    assert store.learn(growing) == (1, 1, 1, 0)
    store.learn(growing.call("write_stdin", {"session_id": 7, "chars": "\x03"}).exited("^C", 130))
    assert store.failures() == store.patterns() == []


def test_copy_from_before_the_poll_adds_nothing(store):
    store.learn(polled(SO_FAR[1]))
    assert store.learn(running(SO_FAR[1]), name="backup") == NOTHING
    assert [failure.exit_code for failure in store.failures()] == [1]


def test_sessions_in_a_repository_and_its_worktrees_teach_one_project(store, home):
    main = repository(home / "shop")
    git(main, "worktree", "add", home / "hotfix")
    folders = (main, main / "web", home / "hotfix", main / ".worktrees" / "deleted")
    store.learn(*(fixed(day, str(folder)) for day, folder in enumerate(folders)))
    assert project_names(store.database) == ["shop"]
    assert [pattern.occurrences for pattern in store.patterns()] == [4]


def test_fix_is_served_elsewhere_once_two_projects_have_seen_it_work(store):
    store.learn(fixed(0, "/a/api"))
    assert hint(cwd="/src/app") == ""
    store.learn(fixed(1, "/b/api"))
    assert "in other projects" in hint(cwd="/src/app")


def test_agent_is_named_by_the_environment_else_by_its_client(store, monkeypatch):
    store.learn(fixed(0))
    monkeypatch.setenv("ONCEBITTEN_AGENT", "builder")
    store.learn(fixed(1))
    assert [pattern.agents for pattern in store.patterns()] == [("builder", "claude-code")]


def test_broken_characters_are_stored_mended(store):
    odd = "é\ud83c\x1b[31m\0"
    broken = ClaudeCode(f"s{odd}", cwd=f"/src/{odd}").prompt(f"Fix {odd}")
    store.learn(broken.bash(f"{FAILING} {odd}", f"{ERROR}\nошибка {odd}", 1), name="odd\udcff")
    assert [failure.output for failure in store.failures()] == [f"{ERROR}\nошибка é\ufffd"]


ABSURD = [-1, 2**31, 2**63, 10**400, 1e308, float("nan"), 1e-9, True, "many", [], None]
ABSURD_TIMES = [f"{year}-01-01T00:00:00+14:00" for year in ("0001", "1970", "2999", "9999")]


def test_stray_byte_is_stored_mended(store):
    path = ClaudeCode().bash(FAILING, f"{ERROR}\nbad MARK", 1).write(store.folder / "a.jsonl")
    path.write_bytes(path.read_bytes().replace(b"MARK", b"\xff"))
    store.learn()
    assert [failure.output for failure in store.failures()] == [f"{ERROR}\nbad \ufffd"]


def test_absurd_values_do_not_stop_the_run(store):
    for number, value in enumerate(ABSURD + ABSURD_TIMES):
        claude_code = ClaudeCode(f"claude-{number}").bash(FAILING, ERROR, 10**30)
        for record in claude_code.records:
            record["timestamp"] = value
            record["message"]["usage"] = {"input_tokens": value, "output_tokens": value}
        ending = {"type": "result", "num_turns": value, "total_cost_usd": value}
        claude_code.add(ending | {"session_id": claude_code.session_id})
        codex = Codex(f"codex-{number}").header().execution("item", FAILING, ERROR, value)
        state = {"status": "completed", "output": ERROR, "metadata": {"exit": value}}
        opencode = OpenCode(f"opencode-{number}")
        opencode.tool("bash", {"command": FAILING}, state | {"time": {"start": value}})
        for transcript in (claude_code, codex, opencode):
            transcript.write(store.folder / f"{transcript.session_id}.jsonl")
    store.learn(fixed(0, "/src/sound"), fixed(1, "/" + Fakes().hex(20_000)))
    assert "sound" in project_names(store.database)
    assert max(pattern.occurrences for pattern in store.patterns()) >= len(ABSURD_TIMES)
