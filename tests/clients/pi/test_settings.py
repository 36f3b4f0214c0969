import json
from pathlib import Path

import pytest

from oncebitten.clients.pi import settings
from oncebitten.install.targets import places_here
from tests.support.git import repository


@pytest.fixture
def project(home, tmp_path, monkeypatch):
    (home / ".pi/agent").mkdir(parents=True)
    monkeypatch.chdir(repository(tmp_path / "shop"))
    return Path.cwd()


def write(home, name, value):
    (home / ".pi/agent" / name).write_text(json.dumps(value))


def obstacles(is_local=True):
    places = places_here()
    found = settings.obstacles(places, settings.file(places, is_local=is_local), "")
    return [(one.cause, one.is_certain) for one in found]


def test_a_projects_extension_needs_trust_and_the_nearest_decision_counts(home, project):
    ((cause, is_certain),) = obstacles()
    assert ("until you trust" in cause, is_certain, obstacles(is_local=False)) == (True, False, [])
    write(home, "settings.json", {"defaultProjectTrust": "always"})
    assert obstacles() == []
    write(home, "trust.json", {str(project.parent): False, str(project): None})
    assert obstacles() == [(cause, True)]
    write(home, "trust.json", {str(project.parent): False, str(project): True})
    assert obstacles() == []


def test_a_projects_extension_is_not_found_from_a_subfolder(home, project, monkeypatch):
    write(home, "trust.json", {str(project): True})
    (project / "web").mkdir()
    monkeypatch.chdir(project / "web")
    ((cause, _),) = obstacles()
    assert f"only when it starts in {project}" in cause


def test_an_extension_that_is_turned_off_is_an_obstacle(home, project):
    write(home, "settings.json", {"extensions": ["-extensions/other.js", "oncebitten.js"]})
    assert obstacles(is_local=False) == []
    write(home, "settings.json", {"extensions": ["-extensions/oncebitten.js"]})
    assert [is_certain for _, is_certain in obstacles(is_local=False)] == [True]


def test_history_is_also_where_sessions_were_moved_to(home, project):
    write(home, "settings.json", {"sessionDir": "~/kept"})
    moved = settings.history_folders(home, {"PI_CODING_AGENT_SESSION_DIR": "relative"})
    assert moved == [home / ".pi/agent/sessions", home / "kept"]
    assert settings.history_folders(home, {"PI_CODING_AGENT_DIR": "/p"}) == [Path("/p/sessions")]
