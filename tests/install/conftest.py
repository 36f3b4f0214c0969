import pytest


@pytest.fixture
def settings(home):
    """Claude Code's user-wide settings, not yet written."""
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"
