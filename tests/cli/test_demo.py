import os
import subprocess
import sys

from tests.support.shared import REPOSITORY


def run(module, home, typed=""):
    environment = os.environ | {
        "ONCEBITTEN_HOME": str(home / "store"),
        "ONCEBITTEN_DATABASE_URL": f"sqlite:///{home}/store.db",
    }
    command = [sys.executable, "-m", module]
    return subprocess.check_output(command, cwd=REPOSITORY, env=environment, input=typed, text=True)


def test_demo_shows_a_hint_a_briefing_and_a_stop_and_touches_no_store_of_the_users(home):
    shown = run("examples.demo", home)
    hint, briefing, stop = (" ".join(one.split("\n  │ ")) for one in shown.split("\n\nA ")[1:])
    assert "What worked: Run `docker compose up -d db` first." in hint
    assert "LEARNING" in briefing
    assert "oncebitten stopped this command" in stop
    assert "uv run python" in stop
    assert len(shown.splitlines()) <= 40
    assert list(home.iterdir()) == []


def test_practice_has_a_history_and_touches_no_store_of_the_users(home):
    assert "Learned from 23 new sessions" in run("examples.practice", home, "oncebitten learn\n")
    assert list(home.iterdir()) == []
