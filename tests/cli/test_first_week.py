"""What a person who has read no docs is told: each suggested command runs as it is pasted."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from oncebitten.cli.terminal import lines_of
from oncebitten.core.digest import short_id
from tests.support import stories

SUGGESTED = re.compile(r"`oncebitten ([^`]+)`")
TODAY = "--as-of", "2026-03-04T12:00:00Z"


def suggested(result):
    return [shlex.split(one) for one in SUGGESTED.findall(result.output)]


@pytest.mark.parametrize("line", ["patterns", "list", "query 'No module'", "stats --project=ap"])
def test_outside_a_project_each_suggestion_finds_what_is_stored(learned, line):
    commands = suggested(learned(*shlex.split(line)))
    assert len(commands) == 2
    for words in commands:
        assert not learned(*words).stdout.startswith("No ")


def test_project_that_shares_its_name_is_suggested_by_its_place(oncebitten, tmp_path):
    sessions = [
        stories.session(number, root).bash("git push", "fatal: no upstream branch", 128)
        for number, root in enumerate(("/work/api", "/play/api"))
    ]
    oncebitten("learn", stories.write_history(tmp_path / "history", *sessions))
    assert "1 pattern in api" in oncebitten(*suggested(oncebitten("patterns"))[1]).stdout


def test_explain_and_brief_say_that_this_folder_has_taught_nothing(learned):
    for words in (("explain", stories.FAILING, "--error", stories.ERROR), ("brief", "render")):
        (again,) = suggested(learned(*words))
        assert again == [*words, "--project", "app"]


def test_suggestion_repeats_no_secret(learned):
    assert "hunter2hunter2" not in learned("query", "https://me:hunter2hunter2@host/x").output


def test_errors_with_one_fix_share_a_row_and_keep_their_ids(learned, tmp_path):
    learned("capture", "make", "--error", "ld: cannot find -lssl", "--project", "app")
    ids = [one["id"][:8] for one in learned.json("patterns", "--project", "app")]
    for one in ids:
        learned("correct", one, "--correction", "Run `make setup` first.")
    shown = learned("patterns", "--project", "app").stdout
    assert shown.count("make setup") == shown.count(" also ") == 1
    assert all(one in shown for one in ids)


def test_fix_that_the_hook_would_not_give_is_not_listed_as_one(learned, home):
    assert "uv run" in learned("patterns", "--project", "app", *TODAY).stdout
    (home / ".oncebitten" / "config.toml").write_text("[sharing]\napproved_only = true\n")
    shown = learned("patterns", "--project", "app", *TODAY)
    assert "uv run" not in shown.stdout
    assert "no person has approved" in learned(*suggested(shown)[0]).stdout


def test_id_of_a_rule_is_shown_and_says_how_to_end_it(learned):
    (rule,) = learned.json("rule", "add", "npm i*", "--say", "Use pnpm", "--project", "app")
    assert "Use pnpm" in learned("show", rule["id"][:8]).stdout
    (removal,) = suggested(learned("invalidate", rule["id"][:8], status=2))
    learned(*removal)
    assert learned.json("rule", "list", "--project", "app") == []


def test_id_of_a_shared_lesson_names_its_file(oncebitten, tmp_path, monkeypatch):
    file = tmp_path / "shop" / ".oncebitten" / "lessons" / "tables.toml"
    file.parent.mkdir(parents=True)
    file.write_text('fix = "Run `make migrate` first."\n')
    monkeypatch.chdir(tmp_path / "shop")
    oncebitten("trust", "--yes")
    (lesson,) = oncebitten.json("brief", "anything")["lessons"]
    assert oncebitten.json("show", lesson["id"])["path"] == str(file)
    for words in (("invalidate",), ("forget",), ("approve",), ("correct", "--correction", "x")):
        assert str(file) in oncebitten(*words, lesson["id"][:8], status=2).stderr


def test_invalidate_names_the_file_that_still_gives_the_fix(learned, tmp_path, monkeypatch):
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    learned("share", "--yes", "--project", "app", *TODAY)
    (file,) = (tmp_path / "clone" / ".oncebitten" / "lessons").iterdir()
    (pattern,) = learned.json("patterns", "--project", "app")
    assert file.name in learned("invalidate", pattern["id"]).stdout


def test_id_of_a_shared_lesson_leads_to_its_own_pattern(oncebitten, tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    failure = oncebitten.json("capture", stories.FAILING, "--error", stories.ERROR)
    oncebitten("correct", failure["id"], "--correction", "Run `uv sync` first.")
    (file,) = oncebitten.json("share", "--yes")["files"]
    shown = oncebitten("show", short_id("lesson", Path(file["path"]).name))
    oncebitten(*suggested(shown)[-1])
    assert oncebitten.json("explain", stories.FAILING, "--error", stories.ERROR)["hint"] is None


def test_mistyped_project_is_noticed(learned, history, home):
    assert "--global" in learned("rule", "add", "a*", "--say", "b", "--project", "ap").stdout
    assert "--global" not in learned("rule", "add", "a*", "--say", "b", "--project", "app").stdout
    shutil.copytree(history, home / ".claude" / "projects")
    assert ["learn", "--project", "web"] in suggested(learned("learn", "--project", "wbe"))
    assert "app, web" in learned("replay", "--project", "wbe").stdout


@pytest.mark.parametrize("line", ["correct 3f9a text", "rule add x", "patterns shop"])
def test_misshapen_command_is_shown_an_example(oncebitten, line):
    assert (
        f"For example: `oncebitten {line.split()[0]}" in oncebitten(*line.split(), status=2).stderr
    )


def test_forgetting_one_failure_gives_the_command_that_forgets_the_rest(learned):
    first = learned.json("list", "--project", "app")[0]
    learned(*suggested(learned("forget", first["id"]))[0])
    assert learned.json("list", "--project", "app") == []


def test_terminal_keeps_a_command_on_one_line():
    text = "To read the fix and decide: `oncebitten approve 3f71764a`"
    lines = lines_of([(letter, None) for letter in text], 45)
    assert "".join(letter for letter, _ in lines[-1]) == "`oncebitten approve 3f71764a`"
