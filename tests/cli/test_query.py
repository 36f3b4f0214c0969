import pytest

from oncebitten.lessons import search
from tests.support.projects import CONFIG, Checkout


@pytest.fixture
def project(oncebitten, tmp_path, home, monkeypatch):
    project = Checkout(tmp_path / "shop", home)
    project.commit()
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def fail(oncebitten, project):
    return lambda command, error: oncebitten("capture", command, "--error", error, "--exit-code", 1)


@pytest.fixture
def found(oncebitten):
    return lambda *words: [row["command"] for row in oncebitten.json("query", *words)]


def test_synonyms_widen_a_search_unless_it_is_exact(database, fail, found):
    fail("git push -f", "fatal: the branch is protected")
    fail("npm ci", "npm error ENOSPC")
    fail("./book", "error: no room")
    assert found("git push") == found("Force push") == ["git push -f"]
    assert found("disk full") == ["npm ci"]
    assert found("--exact", "disk full") == found("out of memory") == []


def test_widening_loses_no_match_of_the_words_themselves(fail, found):
    fail("./copy", "error: the disk is full")
    assert found("disk full") == ["./copy"]


def test_users_term_is_searched_both_ways_and_from_outside(
    oncebitten, project, fail, found, home, monkeypatch
):
    oncebitten("init")
    fail("./ship", "error: no target")
    fail("./rollout", "error: no cluster")
    project.write(".oncebitten/kg/ship.md", "synonyms:: rollout")
    assert found("ship") == ["./ship", "./rollout"]
    monkeypatch.chdir(home)
    assert found("rollout", "--project", "shop") == ["./rollout", "./ship"]


def test_projects_capture_leads_a_closer_global_one(oncebitten, fail, found):
    fail("./one", "error: timeout")
    oncebitten("init")
    fail("./two", "error: timed out")
    assert found("timeout") == ["./two", "./one"]


def test_synonyms_do_not_crowd_out_an_older_plain_match(oncebitten, fail, found, monkeypatch):
    monkeypatch.setattr(search, "_CANDIDATES", 2)
    oncebitten("capture", "./old", "--error", "error: timeout", "--as-of", "2020-01-01")
    for command in ("./a", "./b"):
        fail(command, "error: timed out")
    assert found("timeout", "--limit", 1) == ["./old"]


def test_config_mistake_stops_the_search(oncebitten, project):
    project.write(CONFIG, "[learnings]\nenable = true")
    assert "line 2" in oncebitten("query", "x", status=2).stderr
