import pytest

from tests.support import stories


@pytest.fixture
def history(tmp_path):
    """Three sessions in the project `app` with one error, which two fixed; and one in `web`."""
    web = stories.session(3, "/src/web").bash("git push", "fatal: no upstream branch", 128)
    sessions = stories.fixed(0), stories.fixed(1), stories.failed(2), web
    return stories.write_history(tmp_path / "history", *sessions)


@pytest.fixture
def learned(oncebitten, history):
    """The command, with `history` in its store."""
    oncebitten("learn", history, "--as-of", "2026-03-04T12:00:00Z")
    return oncebitten
