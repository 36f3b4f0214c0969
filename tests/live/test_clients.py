"""The real clients, with the hook as `oncebitten install` wrote it."""

import shutil

import pytest

from tests.support import rig
from tests.support.rig import wait_for_learner
from tests.support.shared import REPOSITORY
from tests.support.shop import ERROR, FAILING, FIX

HINT_MARK = "oncebitten: "

every_client = pytest.mark.parametrize("client", rig.CLIENTS)


def fail_and_recover(client, home, project):
    requests = rig.play(client, home, project, FAILING, f"{FAILING} {FIX}")
    assert ERROR in requests[-1]
    assert "rendered in dark" in requests[-1]
    assert not any(HINT_MARK in request for request in requests)
    wait_for_learner(home)


def fail_and_be_told(client, home, project):
    before, *_, after = rig.play(client, home, project, FAILING)
    assert FIX not in before
    assert ERROR in after
    assert FIX in after
    assert after.count(HINT_MARK) == 1
    wait_for_learner(home)


@every_client
def test_second_session_is_told_the_fix_and_each_failure_counts_once(
    oncebitten, home, project, client
):
    oncebitten("install", rig.our_name(client))
    fail_and_recover(client, home, project)
    fail_and_be_told(client, home, project)

    assert len(list(home.glob(".oncebitten/**/learning-*.md"))) == 2
    assert [failure["command"] for failure in oncebitten.json("list")] == [FAILING, FAILING]
    assert [pattern["occurrences"] for pattern in oncebitten.json("patterns")] == [2]


def test_lesson_learned_in_one_client_is_served_in_another(oncebitten, home, project):
    oncebitten("install", "pi", "claude-code", "--local")
    fail_and_recover("pi", home, project)
    fail_and_be_told("claude-code", home, project)


@pytest.mark.parametrize("client", [*rig.FIRST_CLIENTS, "pi"])
def test_agent_carries_on_when_oncebitten_is_deleted(oncebitten, home, project, client):
    oncebitten("install", rig.our_name(client))
    shutil.rmtree(home / ".oncebitten")
    last = rig.play(client, home, project, FAILING)[-1]
    assert ERROR in last
    assert "bin/hook" not in last


def test_doctor_agrees_with_codex_about_its_approval(oncebitten, home, project):
    oncebitten("install", "codex")
    rig.play("codex", home, project, FAILING, approve=False)
    assert not list(home.glob(".oncebitten/**/learning-*.md"))
    assert "not approved yet" in oncebitten("doctor", status=3).stdout

    rig.play("codex", home, project, "true")
    wait_for_learner(home)
    oncebitten("install", "codex")
    assert oncebitten.json("doctor")["ok"]

    hooks = home / ".codex" / "hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 10', '"timeout": 11'))
    rig.play("codex", home, project, FAILING, approve=False)
    assert not list(home.glob(".oncebitten/**/learning-*.md"))
    assert "voids the approval" in oncebitten("doctor", status=3).stdout
    wait_for_learner(home)


@every_client
def test_client_offers_the_skill_from_the_documented_folder(home, project, client):
    folder = ".claude" if client == "claude-code" else ".agents"
    shutil.copytree(REPOSITORY / "skills", home / folder / "skills")
    # Codex lists a skill by its file, and the others by its description.
    listed = "oncebitten/SKILL.md" if client == "codex" else "how an error was fixed before"
    assert listed in rig.play(client, home, project, "true")[0]
