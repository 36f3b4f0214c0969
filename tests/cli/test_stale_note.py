import pytest

from oncebitten.browse.json_shapes import iso
from oncebitten.core.pattern import DAY_S
from tests.support import stories
from tests.support.git import repository

COMMANDS = "learn", "patterns", "brief unrelated", "suggest", "share --yes"


@pytest.mark.parametrize("days", [0, 100])
def test_each_command_explains_an_old_history(oncebitten, home, monkeypatch, days):
    app = repository(home / "app")
    monkeypatch.chdir(app)
    sessions = (stories.fixed(day, str(app)) for day in range(3))
    stories.write_history(home / ".claude" / "projects" / "app", *sessions)
    for command in COMMANDS:
        said = oncebitten(*command.split(), "--as-of", iso(stories.NOW + days * DAY_S)).output
        assert ("stale when nothing has matched it for over 60 days" in said) == bool(days), command
