import pytest

from oncebitten.ingest.transcripts.reader import find_files
from oncebitten.ingest.transcripts.replay import replay
from tests.support.stories import FIX, NOW, failed, fixed, resumed, write_history


@pytest.fixture
def hints(tmp_path):
    def play(*sessions, project=None):
        files = find_files([write_history(tmp_path, *sessions)])
        return [row.hint for one in replay(files, NOW, project) for row in one.failures]

    return play


def test_hint_comes_from_earlier_sessions_alone(hints):
    # By name, the file of day 10 sorts before the file of day 2.
    first, second, third = hints(failed(1), fixed(2), failed(10))
    assert first is second is None
    assert "uv run" in third


def test_copy_neither_confirms_nor_refreshes_a_fix(hints):
    _, hint = hints(fixed(0), resumed(fixed(0), day=8), failed(9.5))
    assert "1 of 1 time, last 9 days ago" in hint


def test_fix_found_after_resuming_is_served(hints):
    _, hint = hints(failed(0), resumed(failed(0), day=1).bash(FIX, "done"), failed(2))
    assert "uv run" in hint


def test_projects_are_kept_apart_unless_one_is_named(hints):
    sessions = fixed(0, "/a/api"), failed(1, "/b/api")
    assert hints(*sessions) == [None, None]
    assert "uv run" in hints(*sessions, project="api")[1]


def test_briefing_warns_once_earlier_sessions_have_earned_its_confidence(tmp_path, oncebitten):
    # Before the fourth: 0.4 * 0.3 + 0.2 + 0.2 * 0.2 + 0.2 = 0.56.
    history = write_history(tmp_path, *(fixed(day / 4) for day in range(4)))
    rows = oncebitten.jsonl("replay", history)
    assert [row["briefed"] for row in rows] == [False, False, False, True]
    assert [row["briefing_tokens"] > 0 for row in rows] == [False, False, False, True]
    assert "would have warned of 1 of the repeats (33%)" in oncebitten("replay", history).stdout
