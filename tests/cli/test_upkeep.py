import os
import pty

import pytest

from oncebitten.core.pattern import DAY_S
from tests.support.captures import capture, hint, terraphim_file
from tests.support.command import finish
from tests.support.stories import FIX, NOW, failed, write_history

pytestmark = pytest.mark.usefixtures("database")
PRUNE = ("prune", "--older-than", "90d", "--as-of", "2026-03-11T09:00:00Z")
OLD = NOW - 91 * DAY_S


def test_stats_count_what_list_shows(learned):
    learned("correct", capture(cwd="/src/app"), "--correction", "uv sync")
    totals = learned.json("stats", "--project", "app")
    expected = {"failures": 4, "captures": 1, "global_captures": 1, "fixes": 2, "corrections": 1}
    assert {name: totals[name] for name in expected} == expected
    assert totals["by_agent"] == {"claude-code": 3, "manual": 1}
    assert "5 in 5 sessions" in learned("stats", "--all").stdout


def test_prune_deletes_only_our_old_uncorrected_captures(oncebitten, database):
    old, corrected, recent = capture(at=OLD), capture(at=OLD), capture(at=OLD + 2 * DAY_S)
    theirs = terraphim_file(old.parent, "make")
    oncebitten("correct", corrected, "--correction", "uv sync")
    assert "--yes" in oncebitten(*PRUNE, status=2).stderr
    assert oncebitten.json(*PRUNE, "--dry-run")["files"] == [str(old)]
    assert old.exists()
    assert oncebitten.json(*PRUNE, "--yes")["spared"] == 1
    assert set(old.parent.glob("*.md")) == {corrected, recent, theirs}
    said = oncebitten(*PRUNE, "--yes", "--include-corrected").stdout
    assert not corrected.exists()
    if database.is_shared:
        assert ("No lesson is lost" in said, "uv sync" in hint()) == (True, True)
        return
    assert "Lost: 1 correction" in said
    assert ([row["path"] for row in oncebitten.json("list")], hint()) == ([str(recent)], "")


def test_prune_keeps_a_learned_fix(oncebitten, tmp_path):
    story = failed()
    call = {"client": "claude-code", "session_id": story.session_id, "call_id": story.call_id}
    path = capture(cwd=story.cwd, at=OLD, **call)
    oncebitten("learn", write_history(tmp_path, story.bash(FIX, "done")))
    assert "Kept: 1 learned fix" in oncebitten(*PRUNE, "--yes").stdout
    assert not path.exists()
    assert "uv run" in hint(cwd=story.cwd)


def test_prune_spares_the_last_capture_of_a_corrected_pattern(oncebitten, database):
    _, latest = capture(at=OLD - 1), capture(at=OLD)
    oncebitten("correct", oncebitten.json("patterns")[0]["id"], "--correction", "uv sync")
    oncebitten(*PRUNE, "--yes")
    assert list(latest.parent.glob("*.md")) == [latest] * (not database.is_shared)
    assert "uv sync" in hint()


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_prune_asks_on_a_terminal(oncebitten, answer, status):
    path = capture(at=OLD)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    finish(oncebitten.start(*PRUNE, stdin=terminal), status)
    os.close(keyboard)
    os.close(terminal)
    assert path.exists() == bool(status)


def test_age_without_a_unit_is_refused(oncebitten):
    assert "90d" in oncebitten("prune", "--older-than", "90", status=2).stderr
