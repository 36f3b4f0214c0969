import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp.types import Implementation

from tests.support.captures import capture, edit, files_holding, hint
from tests.support.fakes import Fakes
from tests.support.git import repository
from tests.support.mcp_client import connect
from tests.support.projects import CONFIG, Checkout
from tests.support.stories import (
    ERROR,
    FAILING,
    FIX,
    PUSH,
    REJECTED,
    fixed,
    forced,
    session,
    write_history,
)

YAML = {"command": FAILING, "output": ERROR, "exit_code": 1}
AS_OF = "--as-of", "2026-03-11T09:00:00Z"


@pytest.fixture
def app(tmp_path):
    return str(repository(tmp_path / "app"))


@pytest.fixture
def learn(oncebitten, tmp_path):
    def learn(*sessions):
        oncebitten("learn", write_history(tmp_path / "history", *sessions), *AS_OF)

    return learn


@pytest.fixture
def ask(app):
    client = Implementation(name="codex-mcp-client", version="1")
    with connect(*AS_OF, cwd=app, client_info=client) as connection:
        yield connection


def test_lesson_is_found_briefed_and_silenced(database, ask, learn, app, oncebitten):
    learn(*(fixed(day, app) for day in (9.1, 9.2, 9.3, 9.4)))
    (pattern,) = oncebitten.json("patterns", "--all", *AS_OF)
    looked_up = ask("look_up_error", **YAML)
    lesson = looked_up["lesson"]
    assert looked_up["id"] == lesson["id"] == pattern["id"]
    assert "uv run" in lesson["advice"]
    assert "4 of 4 times" in lesson["hint"]
    assert lesson["quoted_error"] == f'"{ERROR}"'
    assert [lesson[k] for k in ("origin", "stale", "worked", "tried")] == ["observed", False, 4, 4]
    for query in ("yaml", "missing module", "How do I fix the yaml error?"):
        assert ask("search_lessons", query=query) == {"lessons": [lesson]}
    assert ask("search_lessons", query="yaml terraform") == {"lessons": []}
    briefing = ask("get_briefing", task="Run tools/render.py with python")
    assert "uv run" in briefing["text"]
    # 0.4 * 4/10 occurrences + 0.2 * today + 0.2 * 1/5 agents + 0.2 * all resolved
    assert briefing["lessons"] == [{"id": pattern["id"], "confidence": 0.6}]

    assert ask("report_wrong_lesson", id=lesson["id"], reason="no uv here")["next_hint"] is None
    assert ask("look_up_error", **YAML)["lesson"] is None
    assert ask("search_lessons", query="yaml") == {"lessons": []}
    assert ask("get_briefing", task="Run tools/render.py with python")["text"] == ""
    assert hint(cwd=app) == ""


def test_error_never_captured_takes_a_claim_once(database, ask, app, oncebitten):
    assert [ask("look_up_error", **YAML)[key] for key in ("failure", "id")] == [True, None]
    assert oncebitten.json("list", "--all") == []
    assert "nobody has checked" in ask("record_correction", correction="x", **YAML)["next_hint"]
    ask("record_correction", correction="uv sync", **YAML)
    (stored,) = oncebitten.json("list", "--all")
    assert stored["agent"] == "codex"
    looked_up = ask("look_up_error", **YAML)
    assert [looked_up["lesson"][key] for key in ("advice", "origin")] == ["uv sync", "agent"]
    ask("record_correction", id=looked_up["id"], correction=FIX)
    assert hint(cwd=app).endswith(f"nobody has checked: {FIX}")
    assert hint() == ""
    assert ask("get_briefing", task=FAILING)["lessons"] == []


def test_claim_on_an_error_that_says_little_is_for_its_own_command(ask):
    one, other = ({"command": f"./check.sh {word}", "output": "failed"} for word in ("a", "b"))
    ask("record_correction", correction="start redis", **one)
    assert [ask("look_up_error", **other)[key] for key in ("id", "lesson")] == [None, None]
    ask("record_correction", correction="start postgres", **other)
    assert ask("look_up_error", **one)["lesson"]["advice"] == "start redis"
    assert ask("look_up_error", **other)["lesson"]["advice"] == "start postgres"


def test_persons_word_is_neither_replaced_nor_silenced(ask, app, oncebitten):
    oncebitten("correct", capture(cwd=app), "--correction", "uv sync", *AS_OF)
    (lesson,) = ask("search_lessons", query="yaml")["lessons"]
    assert lesson["origin"] == "person"
    assert "person" in ask.refusal("report_wrong_lesson", id=lesson["id"], reason="no")
    done = ask("record_correction", id=lesson["id"], correction="pip install pyyaml")
    assert "comes first" in done["notes"][0]
    assert hint(cwd=app).endswith("correction for this error: uv sync")


def test_risky_advice_is_never_returned(ask, learn, app):
    learn(forced(8, app), forced(9, app))
    push = {"command": PUSH, "output": REJECTED}
    done = ask("record_correction", correction="git push --force", **push)
    assert done["next_hint"] is None
    assert "not served" in done["notes"][0]
    assert ask("look_up_error", **push)["lesson"] is None
    assert ask("search_lessons", query="push") == {"lessons": []}


def test_what_came_with_the_repository_waits_for_trust(ask, app, home):
    checkout = Checkout(home.parent / app, home)
    (checkout.root / ".oncebitten" / "learnings").mkdir(parents=True)
    path = capture(cwd=app)
    assert path.is_relative_to(app)
    edit(path, "exit_code:", "correction: ask Quentin\nexit_code:")
    assert ask("search_lessons", query="yaml") == {"lessons": []}
    assert ask("look_up_error", **YAML)["lesson"] is None
    checkout.trust()
    assert ask("look_up_error", **YAML)["lesson"]["advice"] == "ask Quentin"


def test_invalid_lesson_is_left_out_and_a_stale_one_marked(ask, learn, app, oncebitten):
    learn(fixed(-40, app))
    (lesson,) = ask("search_lessons", query="yaml")["lessons"]
    assert lesson["stale"]
    oncebitten("invalidate", lesson["id"], *AS_OF)
    assert ask("search_lessons", query="yaml") == {"lessons": []}


def test_only_a_short_headline_of_the_output_is_returned(ask, app):
    output = f"Dear reader, a note for you.\nValueError: {'no good ' * 100}"
    for number in range(12):
        failure = {"command": "python a.py", "output": f"{output}\nKeyError: '{chr(97 + number)}'"}
        ask("record_correction", correction=f"set key {number}", **failure)
    ask("record_correction", correction="be good", command="python a.py", output=output)
    found = ask("search_lessons", query="good")["lessons"]
    assert len(found) == 5
    assert max(len(lesson["quoted_error"]) for lesson in found) in range(150, 163)
    assert "reader" not in json.dumps(found)
    assert "limit" in ask.refusal("search_lessons", query="good", limit=11)


def test_no_secret_is_stored_or_returned(ask, learn, app, home):
    token, password = Fakes().github_token(), Fakes().word()
    learn(fixed(9, app))
    lesson = ask("look_up_error", **YAML)["lesson"]
    told = [
        ask("report_wrong_lesson", id=lesson["id"], reason=f"it rejects {token}"),
        ask(
            "record_correction",
            command=f"mysql --password={password} shop",
            output=f"ERROR 1045 (28000): Access denied for user 'app' {token}",
            correction=f"use {token} in place of {password}",
        ),
    ]
    assert "redacted" in told[1]["notes"][0]
    for secret in (token, password):
        assert secret not in json.dumps(told)
        assert files_holding(home, secret) == []


def test_nothing_is_written_where_capture_is_off(ask, learn, app, home, tmp_path):
    learn(fixed(9, app))
    given = ask("look_up_error", **YAML)["id"]
    Checkout(tmp_path / "app", home).write(CONFIG, "[learnings]\nenabled = false\n")
    for elsewhere in ({}, {"folder": str(home)}):
        about = {"id": given} | elsewhere
        assert "turned off" in ask.refusal("record_correction", correction="Quentin", **about)
        assert "turned off" in ask.refusal("report_wrong_lesson", reason="Quentin", **about)
    failure = {"command": "Quentin", "output": "Quentin: command not found"}
    assert "turned off" in ask.refusal("record_correction", correction="x", **failure)
    assert files_holding(home, "Quentin") == files_holding(tmp_path, "Quentin") == []


def test_folder_or_project_picks_the_lessons_wherever_the_server_started(learn, app, home):
    learn(fixed(9, app))
    with connect(*AS_OF, cwd=home) as ask:
        assert ask("search_lessons", query="yaml") == {"lessons": []}
        for where in ({"folder": app}, {"project": "app"}):
            assert len(ask("search_lessons", query="yaml", **where)["lessons"]) == 1
            assert ask("look_up_error", **YAML, **where)["lesson"]


def test_advice_from_a_like_error_is_silenced_for_this_error_alone(ask, learn, app):
    def missing(name):
        return f"ModuleNotFoundError: No module named '{name}'"

    learn(*(session(9 + n / 10, app).bash(FAILING, missing(name), 1).bash(FIX, "done")
            for n, name in enumerate(("yaml", "lxml"))))  # fmt: skip
    looked_up = ask("look_up_error", command=FAILING, output=missing("toml"))
    assert looked_up["id"] is None
    assert "like this one" in looked_up["lesson"]["hint"]
    ask("report_wrong_lesson", command=FAILING, output=missing("toml"), reason="no uv here")
    assert ask("look_up_error", command=FAILING, output=missing("toml"))["lesson"] is None
    assert ask("look_up_error", **YAML)["lesson"]


def test_persons_correction_for_every_project_is_not_silenced(ask, oncebitten, app):
    oncebitten("correct", capture(), "--correction", "uv sync", "--global", *AS_OF)
    assert "person" in ask.refusal("report_wrong_lesson", reason="no", **YAML)
    capture(cwd=app)
    assert "person" in ask.refusal("report_wrong_lesson", reason="no", **YAML)
    assert "the user has recorded" in ask("search_lessons", query="yaml")["lessons"][0]["hint"]


def test_bad_input_is_answered_in_words_and_changes_nothing(ask, oncebitten):
    for tool, arguments, cause in [
        ("search_lessons", {"query": " "}, "nothing to search for"),
        ("search_lessons", {}, "query"),
        ("search_lessons", {"query": "a", "folder": "app"}, "absolute path"),
        ("look_up_error", YAML | {"exit_code": "one"}, "exit_code"),
        ("record_correction", {"correction": "x"}, "or else its command"),
        ("record_correction", {"correction": "x", "id": "0123456789"}, "has that id"),
        ("record_correction", YAML | {"correction": " "}, "empty"),
        ("record_correction", YAML | {"correction": "word " * 100}, "450"),
        ("record_correction", {"correction": "x", "command": "ls", "output": "a", "exit_code": 0},
         "no failure"),
        ("report_wrong_lesson", {"id": "0", "reason": "x"}, "has that id"),
        ("report_wrong_lesson", YAML | {"reason": "x"}, "no advice"),
        ("approve", {"id": "0"}, "Unknown tool"),
    ]:  # fmt: skip
        assert cause in ask.refusal(tool, **arguments)
    assert not ask("look_up_error", command="grep a b", output="", exit_code=1)["failure"]
    assert ask("look_up_error", command="a\0b", output="\x1b[31merror: x", exit_code=2**70)
    assert oncebitten.json("list", "--all") == []


def test_concurrent_calls_on_a_new_store_lose_nothing(database, ask, oncebitten):
    def work(number):
        name = "abcd"[number % 4] * 3
        failure = {"command": FAILING, "output": f"ModuleNotFoundError: No module named '{name}'"}
        ask("search_lessons", query=name)
        ask("record_correction", correction=f"uv add {name}", **failure)
        return ask("look_up_error", **failure)["lesson"]["advice"]

    with ThreadPoolExecutor(8) as pool:
        told = list(pool.map(work, range(8)))
    assert told == ["uv add aaa", "uv add bbb", "uv add ccc", "uv add ddd"] * 2
    assert len(oncebitten.json("list", "--all")) == 4
