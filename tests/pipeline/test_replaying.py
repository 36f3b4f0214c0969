import pytest

from oncebitten.pipeline.reading import find_files
from oncebitten.pipeline.replaying import replay
from tests.support.stories import FIX, NOW, failed, fixed, resumed, write_history


@pytest.fixture
def hints(tmp_path):
    def play(*sessions, project=None):
        files = find_files([write_history(tmp_path, *sessions)])
        return [row.hint for row in replay(files, NOW, project)]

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
