import os

import pytest

from oncebitten.core import step
from oncebitten.install import skill
from tests.support.git import repository
from tests.support.installed import files_in
from tests.support.shared import REPOSITORY

SHIPPED = (REPOSITORY / "skills/oncebitten/SKILL.md").read_text()
OWN, COMMON = (f"{folder}/skills/oncebitten/SKILL.md" for folder in (".claude", ".agents"))


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    """It takes a second to build, and the skill has no need of it."""
    monkeypatch.setattr("oncebitten.install.program.write", lambda _home: None)


def actions(answer):
    return {one["client"]: one["action"] for one in answer["clients"] if one["part"] == "skill"}


@pytest.mark.parametrize("scope", [[], ["--local"]])
def test_it_goes_where_each_client_reads_and_leaves_no_trace(
    oncebitten, home, tmp_path, monkeypatch, scope
):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    top = tmp_path / "shop" if scope else home
    before, clients = files_in(top), step.CLIENTS
    planned = oncebitten.json("install", *clients, "--skill", "--dry-run", *scope)
    assert actions(planned) == dict.fromkeys(clients, "installed")
    assert "+name: oncebitten" in planned["clients"][-1]["diff"]
    assert files_in(top) == before

    oncebitten("install", *clients, "--skill", *scope)
    found = {str(file.relative_to(top)): file.read_text() for file in top.rglob("SKILL.md")}
    assert found == {OWN: SHIPPED, COMMON: SHIPPED}
    again = oncebitten.json("install", *clients, "--skill", *scope)
    assert actions(again) == dict.fromkeys(clients, "unchanged")
    assert f"Would remove from {top / OWN}" in oncebitten("uninstall", "--dry-run", *scope).stdout
    assert actions(oncebitten.json("uninstall", *scope)) == dict.fromkeys(clients, "removed")
    assert files_in(top) == before


def test_it_follows_a_client_whose_folder_is_moved(oncebitten, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    oncebitten("install", "claude-code", "gemini-cli", "--skill")
    assert set(tmp_path.rglob("SKILL.md")) == {tmp_path / OWN, tmp_path / COMMON}


def test_a_shared_copy_stays_until_its_last_client_goes(oncebitten, home):
    oncebitten("install", "codex", "--skill")
    oncebitten("install", "gemini-cli", "--skill")
    assert "stays for gemini-cli" in oncebitten("uninstall", "codex").stdout
    assert (home / COMMON).exists()
    oncebitten("uninstall", "gemini-cli")
    assert not (home / ".agents").exists()


def test_install_alone_adds_no_skill_but_renews_ours(oncebitten, home, monkeypatch):
    assert actions(oncebitten.json("install", "codex")) == {}
    with monkeypatch.context() as earlier:
        earlier.setattr(skill, "_shipped", lambda: "An older text.\n")
        oncebitten("install", "codex", "--skill")
    (home / COMMON).write_bytes(b"An older text.\r\n")
    assert actions(oncebitten.json("install", "codex")) == {"codex": "updated"}
    assert (home / COMMON).read_text() == SHIPPED


def edited(oncebitten, file):
    oncebitten("install", "codex", "--skill")
    file.write_text(f"{SHIPPED}\nAsk me first.\n")


def of_another(_oncebitten, file):
    file.parent.mkdir(parents=True)
    file.write_bytes(b"\xff mine")


def with_a_damaged_receipt(oncebitten, file):
    edited(oncebitten, file)
    file.with_name(".installed.json").write_text('{"digests": 1, "clients": [[]]')


def linked_to_nothing(_oncebitten, file):
    file.parent.mkdir(parents=True)
    file.symlink_to("gone.md")


@pytest.mark.parametrize("make", [edited, of_another, with_a_damaged_receipt, linked_to_nothing])
def test_a_file_of_the_users_is_kept_and_that_is_said(oncebitten, home, make):
    make(oncebitten, home / COMMON)
    before = files_in(home / ".agents")
    for words in (["install", "codex", "--skill"], ["uninstall"]):
        assert "is edited, or not from `install`" in oncebitten(*words).stdout
        assert files_in(home / ".agents") == before


def test_a_link_into_a_checkout_is_never_followed_to_delete(oncebitten, home, tmp_path):
    (tmp_path / "oncebitten").mkdir()
    (tmp_path / "oncebitten/SKILL.md").write_text(SHIPPED)
    (home / ".agents").mkdir()
    (home / ".agents/skills").symlink_to(tmp_path)
    assert actions(oncebitten.json("install", "codex", "--skill")) == {"codex": "unchanged"}
    assert actions(oncebitten.json("uninstall", "codex")) == {"codex": "kept"}
    assert os.listdir(tmp_path / "oncebitten") == ["SKILL.md"]


def test_two_folders_that_are_one_get_one_copy(oncebitten, home):
    for folder in (".agents/skills", ".claude"):
        (home / folder).mkdir(parents=True)
    (home / ".claude/skills").symlink_to(home / ".agents/skills")
    oncebitten("install", "claude-code", "codex", "--skill")
    oncebitten("uninstall", "claude-code")
    assert (home / COMMON).exists()
    oncebitten("uninstall", "codex")
    assert os.listdir(home / ".claude/skills") == []


def test_a_file_in_the_way_stops_everything(oncebitten, home):
    (home / ".agents").write_text("mine")
    assert "Nothing was changed" in oncebitten("install", "codex", "--skill", status=1).stderr
    assert not (home / ".codex").exists()
    oncebitten("install", "codex")
    oncebitten("uninstall")


def test_the_help_names_every_client(oncebitten):
    shown = "".join(oncebitten("install", "--help").stdout.split())
    assert ",".join(step.CLIENTS) in shown
