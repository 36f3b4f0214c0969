import os
import subprocess

import pytest

from tests.support.projects import CONFIG, SYNONYMS, TERM, Checkout


@pytest.fixture
def project(oncebitten, tmp_path, home, monkeypatch):
    project = Checkout(tmp_path / "shop", home)
    monkeypatch.chdir(project.root)
    return project


def correction(oncebitten):
    return oncebitten.json("capture", "npm install", "--error", "npm error code E404")["correction"]


def test_init_from_a_subfolder_keeps_captures_out_of_git(oncebitten, project, monkeypatch):
    project.commit()
    monkeypatch.chdir(project.write("src/a.py", "").parent)
    assert len(oncebitten.json("init")["created"]) == 3
    correction(oncebitten)
    assert os.listdir(project.root / ".oncebitten/learnings")
    status = subprocess.check_output(["git", "status", "--porcelain", "-uall"], text=True)
    assert "config.toml" in status
    assert "learnings" not in status


def test_init_overwrites_nothing(oncebitten, project):
    path = project.write(CONFIG, "# mine")
    oncebitten("init")
    assert oncebitten.json("init")["created"] == []
    assert path.read_text() == "# mine"


def test_init_refuses_the_home_folder(oncebitten, home):
    assert "global folder" in oncebitten("init", status=2).stderr
    assert os.listdir(home) == []


def test_init_does_not_write_through_a_link(oncebitten, project, tmp_path):
    (tmp_path / "other").mkdir()
    (project.root / ".oncebitten").symlink_to(tmp_path / "other")
    assert "link" in oncebitten("init", status=2).stderr
    assert os.listdir(tmp_path / "other") == []


def test_init_refuses_the_name_of_another_project(oncebitten, project):
    assert "not blog" in oncebitten("init", "--project", "blog", status=2).stderr


def test_cloned_term_corrects_only_while_it_is_trusted(oncebitten, project):
    project.write(TERM, SYNONYMS)
    project.commit()
    assert "oncebitten trust" in oncebitten("init").stderr
    assert oncebitten.json("trust", "--dry-run")["files"][1] == {"path": TERM, "kind": "term"}
    assert correction(oncebitten) is None
    assert TERM in oncebitten("trust").stdout
    assert "bun install" in correction(oncebitten)
    assert TERM in oncebitten.json("trust", "--revoke")["revoked"]
    assert correction(oncebitten) is None


def test_cloned_correction_is_served_only_while_it_is_trusted(oncebitten, project, monkeypatch):
    failure = ("python a.py", "--error", "ModuleNotFoundError: No module named 'yaml'")
    project.commit()
    oncebitten("init")
    path = project.root / oncebitten.json("capture", *failure)["path"]
    path.write_text(path.read_text().replace('correction: ""', "correction: Use the venv"))
    project.track(path)
    monkeypatch.setenv("ONCEBITTEN_HOME", str(project.home / "of-a-colleague"))
    oncebitten("init")
    assert oncebitten.json("explain", *failure)["hint"] is None
    oncebitten("trust")
    assert "Use the venv" in oncebitten.json("explain", *failure)["hint"]
    oncebitten("trust", "--revoke")
    assert oncebitten.json("explain", *failure)["hint"] is None


def test_trust_with_nothing_to_trust_writes_nothing(oncebitten, project):
    assert "has no config" in oncebitten("trust").stdout
    assert not project.home.exists()


def test_init_keeps_captures_in_terraphims_folder_out_of_git(oncebitten, home, monkeypatch):
    (home / "shop" / ".terraphim" / "learnings").mkdir(parents=True)
    monkeypatch.chdir(home / "shop")
    subprocess.run(["git", "init", "-q"], check=True)
    config = "[learnings]\nproject_dir = '.terraphim/learnings'\n"
    (home / "shop" / ".terraphim" / "learning-capture.toml").write_text(config)
    oncebitten("init")
    path = oncebitten.json("capture", "make", "--error", "error: no ledger")["path"]
    assert ".terraphim/learnings" in path
    assert subprocess.run(["git", "check-ignore", "-q", path]).returncode == 0
