"""A person who has used OpenCode 1 and oncebitten 0.1.0 moves to OpenCode 2."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import rig
from tests.support.shared import REPOSITORY
from tests.support.shop import FAILING, FIX

PLUGIN = "opencode/plugins/oncebitten.js"
SUB_AGENT = 'tool:subagent {"description": "Look", "prompt": "Look into it", "agent": "general"}'


def test_the_old_plugin_is_reported_and_history_counts_once(oncebitten, home, project):
    rig.play("opencode", home, project, FAILING, f"{FAILING} {FIX}")
    assert oncebitten.json("learn")["calls"] == 2

    plugin = home / ".config" / PLUGIN
    plugin.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(REPOSITORY / "tests/compatibility/releases/0.1.0/settings/config" / PLUGIN, plugin)
    rig.play("opencode2", home, project, "true", options=("--", "--continue"))
    shown = oncebitten("doctor", status=3).stdout
    assert "out of date" in shown
    assert "OpenCode failed to load" in shown
    learned = oncebitten.json("learn")
    assert [learned[name] for name in ("sessions", "calls", "failures")] == [0, 1, 0]

    oncebitten("install", "opencode")
    fork = ("--", "--continue", "--fork")
    *_, told, _ = rig.play("opencode2", home, project, SUB_AGENT, FAILING, "say:No.", options=fork)
    assert "this error was fixed before" in told
    rig.wait_for_learner(home)
    assert oncebitten.json("doctor")["ok"]
    assert oncebitten.json("learn")["calls"] == 0
    assert [pattern["occurrences"] for pattern in oncebitten.json("patterns")] == [2]
    with closing(sqlite3.connect(home / ".oncebitten/oncebitten.db")) as store:
        sessions, cost = store.execute("SELECT count(*), sum(cost) FROM sessions").fetchone()
    # Five replies in the first session, two in its fork and two in the sub-agent.
    assert (sessions, cost) == (3, pytest.approx(9 * 0.0003))
