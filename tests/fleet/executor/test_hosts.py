"""Executors on several hosts, and the hook inside an agent."""

import json

import pytest

from tests.support import rig, shop
from tests.support.server import private_server
from tests.support.stories import ERROR, FAILING, FIX, fixed

SOLVED = [{"error": ERROR, "command": FAILING, "solution": FIX}]


@pytest.fixture
def server(fleet, monkeypatch):
    with private_server() as started:
        monkeypatch.setenv("ONCEBITTEN_SERVER_URL", started.url)
        monkeypatch.setenv("ONCEBITTEN_TOKEN", started.new_token(agent="builder"))
        yield started


def hooking(program, event):
    """The code that sends the hook an event, and keeps its reply."""
    words = f"[{str(program)!r}, 'claude-code'], input={json.dumps(event).encode()!r}"
    return f"open(here / 'replies', 'ab').write(subprocess.check_output({words}) + b'|')"


def test_a_lesson_and_its_cost_reach_another_host_through_the_server(
    fleet, server, tmp_path, monkeypatch
):
    for _ in range(3):
        fleet.add(f"state(cost=3, errors_encountered={SOLVED!r})", project="app")
    fleet.drain()
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "other"))
    fleet.outbox = tmp_path / "other" / "outbox"
    fleet.add(f"state(cost=1.01); {FAILING!r}, 'yaml'", project="app")
    fleet.add(task_id="over the hour's limit")
    assert fleet.drain(status=3)["waiting"] == 1
    assert FIX in fleet.runs()[3]["prompt"]
    assert "warning" not in fleet.said


def test_with_the_server_down_critical_work_runs_and_its_report_follows(fleet, server):
    server.kill()
    fleet.add(task_id="waits")
    fleet.add("state(cost=2)", task_id="urgent", critical=1)
    fleet.drain(status=3)
    server.start()
    fleet.drain()
    assert fleet.ran() == ["urgent", "waits"]
    assert server.client.get("/api/spend").json()["daily_cost"] == 2


def test_the_hook_briefs_only_a_session_that_did_not_get_the_prompt(fleet, oncebitten, hook):
    shop.teach(oncebitten, shop.make(hook.project))
    events = [hook.prompt(shop.TASK, session_id=name) for name in ("first", "second")]
    fleet.add("; ".join(hooking(hook.program, event) for event in events), project="app")
    fleet.drain()
    first, second, _ = (fleet.folder / "replies").read_text().split("|")
    assert (first, shop.FIX in second) == ("", True)
    [report] = fleet.reports()
    assert report["session_id"] == "first"
    assert "cost" not in report


def test_the_hooks_learner_uses_a_database_whose_address_the_agent_lacks(
    fleet, hook, home, postgresql_server, monkeypatch
):
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    transcript = fixed(cwd=str(hook.project)).write(home / "transcript.jsonl")
    fleet.add(hooking(hook.program, hook.event("Stop", transcript_path=str(transcript))))
    fleet.drain()
    rig.wait_for_learner(home)
    assert fleet.stored("knowledge_patterns", "symptom") == [(ERROR,)]
    assert not (hook.store / "oncebitten.db").exists()
