import json
import os

import pytest
from rich.cells import cell_len

from tests.support.command import finish, without_styles
from tests.support.stories import FAILING, FIX, session, write_history

LONG = "long_name_" * 10
MARKUP = "[bold]:smile:[/nope]"
ERROR = f"ModuleNotFoundError: No module named '{MARKUP} модуль 模块 {LONG}'"
TITLE, CLEAR = "\x1b]0;title\x07", "\x1b[2J"
VIEWS = ("learn", "replay", "patterns", "list", "show pattern", "show failure", "explain")


@pytest.fixture
def views(oncebitten, tmp_path):
    """The words for each way of showing an error with long, wide and tricky text."""
    output = f"{TITLE}{CLEAR}step\tone\t{'模块' * 60}\n{ERROR}"
    sessions = (
        session(day, f"/src/{LONG}")
        .bash(f"{FAILING} {LONG}", output, 1)
        .bash(f"{FIX} {LONG}", "ok")
        for day in range(2)
    )
    history = write_history(tmp_path / LONG, *sessions)
    (history / "empty.jsonl").touch()
    oncebitten("learn", history)
    return {
        "learn": ("learn", history),
        "replay": ("replay", history),
        "patterns": ("patterns", "--all"),
        "list": ("list", "--all"),
        "show pattern": ("show", oncebitten.json("patterns", "--all")[0]["id"]),
        "show failure": ("show", oncebitten.json("list", "--all")[0]["id"]),
        "explain": ("explain", FAILING, "--error", output, "--project", LONG),
    }


def widest(sent):
    return max(cell_len(line.expandtabs()) for line in without_styles(sent).splitlines())


@pytest.mark.parametrize("view", VIEWS)
def test_piped_output_is_plain_and_whole(oncebitten, views, view):
    result = oncebitten(*views[view])
    assert ERROR in result.stdout
    assert "\x1b" not in result.output
    assert "Learning" not in result.stderr


@pytest.mark.parametrize("view", VIEWS)
def test_terminal_output_is_coloured_fits_and_obeys_no_stored_text(oncebitten, views, view):
    sent = oncebitten.on_terminal(*views[view])
    assert "\x1b[31m" in sent
    assert widest(sent) <= 80
    assert MARKUP in without_styles(sent)
    assert TITLE not in sent
    assert CLEAR not in sent


@pytest.mark.parametrize(
    "words",
    [("learn", LONG), ("list", "--as-of", LONG), ("--help",)],
    ids=["input", "usage", "help"],
)
def test_errors_and_help_fit_the_terminal(oncebitten, words):
    assert 40 < widest(oncebitten.on_terminal(*words)) <= 80


def test_learn_shows_a_progress_bar_on_a_terminal(oncebitten, history):
    shown = without_styles(oncebitten.on_terminal("learn", history))
    assert "Learning ━" in shown
    assert "Learned from 4 new sessions" in shown


def test_no_color_is_obeyed(learned, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    sent = learned.on_terminal("patterns", "--all")
    assert "ModuleNotFoundError" in sent
    assert "\x1b[31m" not in sent


def test_narrow_encoding_costs_people_some_letters_and_scripts_nothing(oncebitten, views):
    def run(*words):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return finish(oncebitten.start(*words, env=environment))[0].decode("cp1252")

    assert f"{MARKUP} ?????? ??" in run(*views["learn"])
    assert json.loads(run(*views["patterns"], "--json"))[0]["symptom"] == ERROR
