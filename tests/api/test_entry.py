import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from pathlib import Path

import pytest

import oncebitten as package
from oncebitten import InputError, Oncebitten, OncebittenError
from tests.support.captures import files_holding
from tests.support.fakes import Fakes
from tests.support.git import repository
from tests.support.projects import CONFIG, Checkout
from tests.support.stories import ERROR, FAILING, NOW, fixed, write_history

YAML = {"output": ERROR, "exit_code": 1}


@pytest.fixture
def app(tmp_path, oncebitten):
    return repository(tmp_path / "app")


@pytest.fixture
def lessons(app):
    return Oncebitten(folder=app, agent="builder", clock=lambda: NOW)


def test_names_are_loaded_only_when_asked_for():
    code = (
        "import sys, oncebitten; assert 'oncebitten.api' not in sys.modules;"
        "assert not hasattr(oncebitten, 'nothing'); assert 'Session' in dir(oncebitten);"
        "from oncebitten import *; print(Oncebitten.__name__, OncebittenError.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"Oncebitten OncebittenError\n"


def test_type_checkers_see_the_same_names():
    stub = Path(package.__file__).with_suffix(".pyi").read_text()
    assert re.findall(r" as (\w+)", stub) == package.__all__


def test_transcripts_give_hints_and_briefings(database, lessons, app, tmp_path, capfd):
    assert lessons.hint(FAILING, **YAML) is None
    history = write_history(tmp_path / "history", *(fixed(9.1 + n / 9, str(app)) for n in range(3)))
    (history / "notes.jsonl").write_text("no transcript")
    learned = lessons.learn("../history")
    assert (learned.sessions, learned.calls, learned.failures, learned.fixes) == (3, 6, 3, 3)
    assert [one.path for one in learned.skipped] == [history / "notes.jsonl"]
    hint = lessons.hint(FAILING, **YAML)
    assert hint.advice in hint.text
    assert "uv run" in hint.advice
    assert lessons.capture(FAILING, **YAML).hint == hint
    briefing = lessons.brief("Run tools/render.py with python")
    assert [one.fingerprint for one in briefing.lessons] == [hint.fingerprint]
    assert "uv run" in briefing.text
    assert lessons.brief("Translate the brochure").text == briefing.text  # it is the runner's
    assert Oncebitten().hint(FAILING, **YAML) is None
    assert Oncebitten(project="app").hint(FAILING, **YAML).advice == hint.advice
    with pytest.raises(FrozenInstanceError):
        hint.text = ""
    assert capfd.readouterr() == ("", "")


def test_learn_without_paths_reads_no_history(lessons, app, home):
    write_history(home / ".claude" / "projects" / "app", fixed(9, str(app)))
    assert lessons.learn().sessions == 0


def test_capture_is_of_the_given_agent_folder_and_time(lessons, app, oncebitten, monkeypatch, home):
    monkeypatch.setenv("ONCEBITTEN_AGENT", "other")
    token = Fakes().github_token()
    output = f"{token}\n{ERROR}".encode() + b"\n\xff"
    found = lessons.capture(f"ls && {FAILING}", output=output, exit_code=1, folder="sub")
    assert (found.command, found.hint) == (FAILING, None)
    assert f"{app}/sub" in found.path.read_text()
    shown = oncebitten.json("show", found.id)
    assert (shown["agent"], shown["project"]) == ("builder", "app")
    assert shown["captured_at"] == "2026-03-11T09:00:00Z"
    assert files_holding(home, token) == []
    assert lessons.capture("grep a b", output="", exit_code=1) is None
    assert oncebitten.json("show", Oncebitten().capture(FAILING, **YAML).id)["agent"] == "other"
    assert os.getcwd() == str(home)


@pytest.mark.parametrize("project", [None, "app", "elsewhere"])
def test_capture_and_hint_need_no_database(app, project, oncebitten, home):
    lessons = Oncebitten(folder=app, project=project)
    oncebitten("correct", lessons.capture(FAILING, **YAML).id, "--correction", "uv sync")
    (home / ".oncebitten" / "oncebitten.db").write_text("not a database " * 100)
    assert lessons.capture(FAILING, **YAML).hint.advice == "uv sync"
    assert lessons.hint(FAILING, **YAML).advice == "uv sync"
    assert "uv sync" in lessons.brief(FAILING).text
    with pytest.raises(OncebittenError, match=r"the database .* is damaged"):
        lessons.learn()


def test_named_projects_redaction_holds_from_another_folder(app, home):
    checkout = Checkout(app, home)
    checkout.init()
    checkout.write(CONFIG, '[learnings.redaction]\ncustom_patterns = ["Quentin"]\n')
    found = Oncebitten(project="app").capture(f"{FAILING} Quentin", **YAML)
    assert found.path.is_relative_to(app)
    assert "Quentin" not in found.path.read_text()


def test_folder_with_capture_off_stores_nothing_under_any_name(app, home):
    Checkout(app, home).write(CONFIG, "[learnings]\nenabled = false\n")
    assert Oncebitten(folder=app).capture(FAILING, **YAML) is None
    assert Oncebitten(folder=app, project="web").capture(FAILING, **YAML) is None
    assert Oncebitten().capture(FAILING, **YAML, folder=app) is None


def test_threads_share_one_object(lessons, oncebitten):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: lessons.capture(FAILING, **YAML).id, range(16)))
    assert {row["id"] for row in oncebitten.json("list", "--all", "--recent", 99)} == ids
    assert len(ids) == 16


def test_bad_input_names_the_argument(lessons, home):
    with pytest.raises(InputError, match="project"):
        Oncebitten(project=" ")
    with pytest.raises(InputError, match="does not exist"):
        lessons.learn("gone.jsonl")
    with pytest.raises(InputError, match="empty"):
        lessons.learn("")
    with pytest.raises(TypeError, match="shlex"):
        lessons.capture(["ls"], **YAML)
    with pytest.raises(TypeError, match="output"):
        lessons.hint("ls", output=None, exit_code=1)
    with pytest.raises(TypeError, match="exit_code"):
        lessons.hint("ls", output="", exit_code=True)
    (home / ".oncebitten").write_text("a file in the way")
    with pytest.raises(OncebittenError, match=r"\.oncebitten"):
        lessons.capture(FAILING, **YAML)
