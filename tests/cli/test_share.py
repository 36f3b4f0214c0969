import os
import pty
import subprocess

import pytest

from tests.support import stories
from tests.support.command import finish
from tests.support.team import LESSONS, PYTEST, RENDER, team_of

GLOB = "grep -r --include=*.py name .", "zsh: no matches found: --include=*.py"


@pytest.fixture
def alice(tmp_path, hook_program):
    (alice,) = team_of(tmp_path, hook_program, "alice")
    alice.learn(PYTEST, "uv run pytest -q")
    return alice


def left_out(person):
    return {one["reason"]: one["id"] for one in person.json("share", "--yes")["left_out"]}


def test_more_sessions_change_no_file(alice):
    ((name, change),) = alice.share().items()
    before = alice.files()
    alice.learn(
        ("pytest tests/test_cart.py", PYTEST[1]), "uv run pytest tests/test_cart.py", times=4
    )
    assert (change, alice.share(), alice.files()) == ("created", {name: "unchanged"}, before)
    assert before[name].count("uv run pytest") == 1
    (alice.lessons / name).unlink()
    alice.share()
    assert alice.files() == before


def test_own_files_are_trusted_unless_an_agent_wrote_them(alice, monkeypatch):
    alice.share()
    alice.commit()
    assert "this repository" in alice.hint(*PYTEST)
    alice.learn(RENDER, stories.FIX)
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "trust" in alice("share", "--yes").stderr
    assert "fixed before" in alice.hint(*RENDER)


@pytest.mark.parametrize("added", ["# Ask Bruno.\n", "<<<<<<< HEAD\n"])
def test_edited_file_is_kept(alice, added):
    ((name, text),) = (alice.share() and alice.files()).items()
    alice.write(f"{LESSONS}/{name}", added + text)
    pattern = alice.json("patterns")[0]["id"]
    assert alice.share() == alice.share(pattern) == {name: "kept"}
    assert alice.files() == {name: added + text}


def test_renamed_file_is_not_written_again(alice):
    (name,) = alice.share()
    (alice.lessons / name).rename(alice.lessons / "tests.toml")
    assert alice.share() == {"tests.toml": "unchanged"}


def test_deleted_lesson_comes_back_only_by_name(alice):
    (name,) = alice.share()
    alice.commit()
    (alice.lessons / name).unlink()
    assert not alice.share()
    alice.commit()
    assert not alice.share()
    assert alice.share(left_out(alice)["its file was deleted"][:6]) == {name: "created"}


def test_new_words_replace_the_persons_own_unedited_file(alice):
    alice("rule", "add", "npm *", "--say", "Use yarn.")
    alice.share()
    alice("rule", "add", "npm *", "--say", "Use pnpm.")
    alice("correct", alice.json("list")[0]["id"], "--correction", "Run `make test`.")
    assert sorted(alice.share().values()) == ["created"] * 2 + ["removed"] * 2
    text = "".join(alice.files().values())
    assert [word in text for word in ("pnpm", "make test", "yarn", "uv run")] == [1, 1, 0, 0]


def test_an_old_lesson_is_shared_if_it_is_named(alice):
    alice.learn(RENDER, stories.FIX, days_ago=200)
    old = left_out(alice)["stale"]
    assert [one["change"] for one in alice.json("share", old, "--yes")["files"]] == ["created"]


def test_a_correction_of_an_old_lesson_is_shared(alice):
    alice.learn(RENDER, stories.FIX, days_ago=200)
    alice("correct", left_out(alice)["stale"], "--correction", "Run `make render`.")
    assert left_out(alice) == {}
    assert any("make render" in one.read_text() for one in alice.lessons.iterdir())


def test_what_may_not_be_served_is_refused_even_by_name(alice):
    alice.learn((stories.PUSH, stories.REJECTED), f"{stories.PUSH} --force")
    alice("invalidate", alice.json("query", "pytest")[0]["id"])
    noted = alice.json("capture", "make", "--error", "KeyError: 'port'", "--exit-code", 1)
    alice("correct", noted["id"], "--correction", "Run `make env` first.", "--by-agent")
    reasons = left_out(alice)
    assert set(reasons) == {
        "withheld as risky",
        "marked wrong",
        "an agent's unchecked note",
    }
    for reason, given in reasons.items():
        assert reason in alice("share", given, "--yes", status=2).stderr
    assert not alice.lessons.exists()


def test_lesson_about_the_machine_is_left_out_unless_named(alice):
    alice.learn(GLOB, "grep -r --include='*.py' name .")
    alice.learn(("node app.js", "bash: node: command not found"), f"{alice.home}/bin/node app.js")
    alice("rule", "add", "vim *", "--say", "Use the edit tool.", "--global")
    found = alice.json("share", "--yes")
    assert (len(found["files"]), len(found["left_out"])) == (1, 3)
    assert len(alice.share(*(one["id"] for one in found["left_out"]))) == 3
    text = "".join(alice.files().values())
    assert "~/bin/node" in text
    assert "alice" not in text


def test_files_hold_no_path_user_or_secret_that_todays_patterns_find(alice):
    error = f'{alice.root}/db.py: FATAL: role "alice" has no licence ACME-KEY'
    stored = alice.json("capture", "make db", "--error", error, "--exit-code", 1)
    fix = f"Run `{alice.root}/bin/db --owner alice --licence ACME-KEY`."
    alice("correct", stored["id"], "--correction", fix)
    alice.write(
        alice.home / ".oncebitten/config.toml", "learnings.redaction.custom_patterns='ACME-KEY'"
    )
    (name,) = alice.share(stored["id"])
    text = name + alice.files()[name]
    assert "./bin/db" in text
    assert not [word for word in ("alice", "acme", "/tmp") if word in text.lower()]


def test_it_writes_where_the_person_stands_and_git_takes_only_the_lessons(alice):
    alice("init")
    alice.commit()
    alice.git("worktree", "add", "../feature")
    worktree = alice.home / "feature"
    alice.folder = worktree / "src"
    alice.folder.mkdir()
    (name,) = alice.share()
    assert "this repository" in alice.hook.hint(alice.hook.failure(*PYTEST, cwd=str(worktree)))
    for folder, new in ((worktree, f"?? {LESSONS}/{name}\n"), (alice.root, "")):
        status = subprocess.check_output(["git", "status", "-suall"], cwd=folder, text=True)
        assert status == new


def test_line_that_makes_git_ignore_the_files_is_named(alice):
    alice.write(".gitignore", "*.log\n.oncebitten/\n")
    assert "line 2 of .gitignore" in alice("share", "--yes").stderr


@pytest.mark.parametrize("name", [".oncebitten", LESSONS])
def test_nothing_is_written_through_a_link(alice, tmp_path, name):
    (tmp_path / "elsewhere").mkdir()
    (alice.root / name).parent.mkdir(exist_ok=True)
    (alice.root / name).symlink_to(tmp_path / "elsewhere")
    assert "is a link" in alice("share", "--yes", status=2).stderr
    assert not list((tmp_path / "elsewhere").iterdir())


def test_without_a_terminal_it_shows_each_and_asks_for_yes(alice):
    shown = alice("share", status=2).stderr
    assert ("uv run pytest" in shown, "--yes" in shown, alice.lessons.exists()) == (1, 1, 0)
    assert "oncebitten patterns" in alice("share", "nothing", status=2).stderr


def test_on_a_terminal_it_asks_about_each(alice):
    alice("rule", "add", "npm *", "--say", "Use pnpm.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    with alice.at_work() as run:
        shown = finish(run.start("share", stdin=terminal))[1].decode()
    os.close(keyboard)
    os.close(terminal)
    assert shown.count("Share it?") == 2
    assert ["uv run pytest" in text for text in alice.files().values()] == [True]
