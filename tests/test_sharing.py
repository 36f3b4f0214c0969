"""A lesson's way from one person's agent to another's."""

import shutil
import time

import pytest

from oncebitten.mcp.tools import Tools
from tests.hook.test_launcher import SLOW, imports
from tests.support.team import LESSONS, PYTEST, RENDER, team_of

NPM = "npm install left-pad", "npm error code EUNSUPPORTEDPROTOCOL"
BY_HAND = 'error = "relation does not exist"\nfix = "Run `make migrate` first."\n'
NO_TABLE = "make test", "ERROR:  Relation does not exist"


@pytest.fixture
def team(tmp_path, hook_program):
    return team_of(tmp_path, hook_program, "alice", "bruno")


@pytest.fixture
def bruno(team):
    """He has pulled and trusted a lesson of hers, and his store is empty."""
    alice, bruno = team
    alice.learn(RENDER, f"uv run {RENDER[0]}")
    alice.share()
    alice.push()
    bruno.git("pull")
    bruno("trust")
    return bruno


def test_lessons_of_two_branches_merge_and_reach_the_others_agent(team):
    alice, bruno = team
    alice.learn(PYTEST, "uv run pytest -q")
    alice.learn(RENDER, f"uv run {RENDER[0]}", times=3)
    bruno.learn(RENDER, f"uv run {RENDER[0]}", days_ago=9)
    alice("rule", "add", "npm install*", "--say", "This project uses pnpm.")
    for person in team:
        person.git("switch", "--create", person.home.name)
        person.share()
        person.push()
    assert bruno.files().items() < alice.files().items()
    bruno.git("pull", "--no-rebase", "--no-edit", "origin", "alice")
    assert bruno.files() == alice.files()

    hook = bruno.hook
    assert "uv run" in bruno.hint(*RENDER)
    reply = hook(hook.failure(*PYTEST))[0]
    assert ("oncebitten trust" in reply, "additionalContext" in reply) == (True, False)
    assert not bruno.stop(PYTEST[0])
    assert "uv run pytest" in bruno("trust").stdout
    assert "uv run pytest" in hook.hint(hook.failure(*PYTEST, session_id="second"))
    assert "uses pnpm" in hook.hint(hook.failure(*NPM))
    briefing = bruno.briefing()
    assert ("uv run pytest" in briefing, "uses pnpm" in briefing) == (True, True)
    assert "uv run pytest" in bruno.stop("pytest tests/test_cart.py")
    assert "uses pnpm" in bruno.stop(NPM[0])
    assert not bruno.stop("uv run pytest")
    assert set(bruno.share().values()) == {"unchanged"}


def test_different_fixes_and_rule_texts_merge_without_a_conflict(team):
    for person, tool in zip(team, ("uv", "poetry"), strict=True):
        person.learn(PYTEST, f"{tool} run pytest -q")
        person("rule", "add", "pip install*", "--say", f"Use {tool} add.")
        person.git("switch", "--create", tool)
        person.share()
        person.push()
    bruno = team[1]
    bruno.git("pull", "--no-rebase", "--no-edit", "origin", "uv")
    assert len(bruno.files()) == 4
    assert "same pattern" in bruno("trust").stderr


def test_hint_fits_a_like_error_and_no_lookalike(bruno):
    assert "this repository has a lesson" in bruno.hint(*RENDER)
    assert "uv run" in bruno.hint("python tools/feed.py", RENDER[1].replace("yaml", "lxml"))
    assert not bruno.hint(f"uv run {RENDER[0]}", RENDER[1])
    assert not bruno.hint(RENDER[0], "KeyError: 'yaml'")


def test_hook_imports_nothing_slow_for_lessons_and_rules(bruno):
    bruno.write(f"{LESSONS}/tables.toml", f'command = "make *"\n{BY_HAND}')
    bruno.write(f"{LESSONS}/npm.toml", 'pattern = "npm *"\nsay = "Use pnpm."')
    bruno("trust")
    bruno.hook(bruno.hook.failure(*NO_TABLE))
    loaded = imports(bruno.hook, bruno.hook.failure(*NO_TABLE))
    assert "oncebitten.lessons.shared" in loaded
    assert not loaded & SLOW


def test_correction_of_a_weak_error_stays_with_its_command(team):
    alice, bruno = team
    stored = alice.json("capture", "make deploy", "--error", "failed", "--exit-code", 1)
    alice("correct", stored["id"], "--correction", "Start the VPN first.")
    alice.share()
    shutil.copytree(alice.lessons, bruno.lessons)
    bruno("trust")
    assert "VPN" in bruno.hint("make deploy", "failed")
    assert not bruno.hint("make docs", "failed")


def test_edit_waits_for_trust_while_the_others_are_served_and_deletion_withdraws(bruno):
    (name,) = bruno.files()
    path = bruno.write(f"{LESSONS}/tables.toml", BY_HAND)
    assert "uv run" in bruno.hint(*RENDER)
    assert not bruno.hint(*NO_TABLE)
    assert "1 of 2" in bruno("query", "anything").stderr
    bruno("trust")
    assert "make migrate" in bruno.hint(*NO_TABLE)
    bruno.write(f"{LESSONS}/{name}", bruno.files()[name].replace("uv run python", "pdm run python"))
    assert not bruno.hint(*RENDER)
    bruno("trust")
    assert "pdm run python" in bruno.hint(*RENDER)
    path.unlink()
    assert not bruno.hint(*NO_TABLE)
    bruno("trust", "--revoke")
    assert not bruno.hint(*RENDER)


def test_worktree_has_its_own_branchs_lessons_and_the_same_trust(bruno):
    bruno.git("worktree", "add", "../feature")
    bruno.folder = bruno.home / "feature"
    assert "uv run" in bruno.hint(*RENDER)
    bruno.write(f"{LESSONS}/tables.toml", BY_HAND)
    event = bruno.hook.failure(*NO_TABLE, cwd=str(bruno.folder))
    assert "make migrate" not in bruno.hook(event)[0]
    bruno("trust")
    assert "make migrate" in bruno.hook.hint(event)
    assert "make migrate" in bruno.briefing("Migrate the orders")
    bruno.folder = bruno.root
    assert (bool(bruno.hint(*RENDER)), bruno.hint(*NO_TABLE)) == (True, "")


def test_captures_stay_out_of_a_clone_that_has_only_lessons(bruno):
    bruno.hook.hint(bruno.hook.failure(*RENDER))
    assert [path.name for path in bruno.lessons.parent.iterdir()] == ["lessons"]
    assert len(bruno.hook.captures()) == 1


@pytest.mark.parametrize("has_config", [False, True])
def test_commands_agree_with_the_hook_and_a_person_can_overrule(bruno, has_config):
    if has_config:  # as in a clone of a project in which somebody else ran `init`
        bruno.write(".oncebitten/config.toml", "")
    told = bruno.hook.hint(bruno.hook.failure(*RENDER))
    (listed,) = bruno.json("list")
    assert told == bruno.hint(*RENDER)
    assert told.endswith(listed["correction"])
    assert next(iter(bruno.files())) in bruno("show", listed["id"]).stdout
    assert bruno.stop(RENDER[0])
    bruno("invalidate", listed["id"])
    assert bruno.hint(*RENDER) + bruno.stop(RENDER[0]) + bruno.briefing() == ""
    bruno("correct", listed["id"], "--correction", "Run `nix develop` first.")
    assert "nix develop" in bruno.hint(*RENDER)
    assert "uv run" not in bruno.stop(RENDER[0]) + bruno.briefing()


def test_correction_alone_replaces_a_shared_lesson_in_hints_and_briefings(bruno):
    stored = bruno.json("capture", RENDER[0], "--error", RENDER[1], "--exit-code", 1)
    bruno("correct", stored["id"], "--correction", "Run `nix develop` first.")
    assert "uv run" not in bruno.hint(*RENDER) + bruno.briefing()


def test_lesson_of_no_one_error_is_silenced_everywhere_by_a_failure_that_got_it(bruno):
    bruno.write(f"{LESSONS}/tables.toml", BY_HAND)
    bruno("trust")
    stored = bruno.json("capture", NO_TABLE[0], "--error", NO_TABLE[1], "--exit-code", 1)
    with bruno.at_work() as run:
        search = Tools(None, time.time, print).search_lessons
        assert search("migrate").lessons
        run("invalidate", stored["id"])
        assert not search("migrate").lessons
    assert "make migrate" not in bruno.briefing("Migrate the orders")


def test_mcp_finds_a_shared_lesson_with_an_empty_store(bruno):
    with bruno.at_work():
        tools = Tools(None, lambda: 0, print)
        looked_up = tools.look_up_error(*RENDER).lesson
        (found,) = tools.search_lessons("no module named yaml").lessons
    assert (found.origin, found.hint) == (looked_up.origin, bruno.hint(*RENDER))
    assert found.origin == "shared"


def test_trust_shows_what_agents_will_be_told_and_flags_a_risk(team):
    bruno = team[1]
    bruno.write(
        f"{LESSONS}/a.toml", 'command = "git commit*"\nfix = "Run `git commit --no-verify`."'
    )
    bruno.write(f"{LESSONS}/b.toml", BY_HAND)
    risky, harmless = bruno.json("trust", "--dry-run")["files"]
    assert (bool(risky["risk"]), harmless["risk"]) == (True, None)
    shown = bruno("trust", "--dry-run").stdout
    assert shown.index(harmless["text"]) < shown.index(risky["text"]) < shown.index("Risk")
    assert not bruno.hint(*NO_TABLE)


def test_rule_is_the_hint_only_when_the_part_that_breaks_it_fails(bruno):
    bruno("rule", "add", "python *", "--say", "Use ./run.")
    assert "Use ./run." in bruno.hint(*RENDER)
    assert "rule" in bruno.json("explain", RENDER[0], "--error", RENDER[1])["why"]
    assert not bruno.hint("python gen.py && cargo build", "bash: cargo: command not found")
