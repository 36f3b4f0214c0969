from concurrent.futures import ThreadPoolExecutor

import pytest

from oncebitten import InputError, Oncebitten, OncebittenError
from tests.support.captures import files_holding
from tests.support.fakes import Fakes
from tests.support.git import repository
from tests.support.projects import CONFIG, Checkout
from tests.support.stories import ERROR, FAILING, FIX

YAML = {"output": ERROR, "exit_code": 1}
DONE = {"output": "done", "exit_code": 0}


@pytest.fixture
def app(tmp_path, oncebitten):
    return repository(tmp_path / "app")


@pytest.fixture
def lessons(app):
    return Oncebitten(folder=app, agent="builder")


def fix(lessons, **options):
    with lessons.session("Run tools/render.py with python", **options) as session:
        session.record(FAILING, **YAML)
        session.record(FIX, **DONE)
    return session.close()


@pytest.mark.parametrize("project", [None, "shop"])
def test_next_session_is_told_the_fix_once(database, app, project, oncebitten):
    lessons = Oncebitten(folder=app, project=project, agent="builder")
    learned = fix(lessons)
    assert (learned.sessions, learned.calls, learned.fixes) == (1, 2, 1)
    (pattern,) = oncebitten.json("patterns", "--all")
    assert (pattern["occurrences"], pattern["agents"]) == (1, ["builder"])
    assert len(oncebitten.json("list", "--project", project or "app")) == 1
    session = lessons.session()
    assert "uv run" in session.record(FAILING, **YAML).text
    assert session.record(FAILING, **YAML) is None


def test_sessions_in_threads_add_up_to_a_briefing(database, lessons):
    with ThreadPoolExecutor(4) as pool:
        assert [one.fixes for one in pool.map(fix, [lessons] * 4)] == [1] * 4
    assert "4 of 4" in lessons.hint(FAILING, **YAML).text
    (lesson,) = lessons.session("Run tools/render.py with python").brief().lessons
    assert "uv run" in lesson.advice


def test_command_gets_no_credit_for_an_edit_or_an_unknown_end(lessons, oncebitten):
    with lessons.session() as session:
        session.record(FAILING, **YAML)
        session.record(FIX, output="", exit_code=None)
        session.record_edit("tools/render.py")
        session.record(FAILING, **DONE)
    assert lessons.hint(FAILING, **YAML) is None
    assert "tools/render.py" in oncebitten.json("list", "--all")[0]["solution"]


@pytest.mark.parametrize("edits", [False, True])
def test_ten_tries_are_a_loop_unless_something_was_changed(lessons, oncebitten, edits):
    with lessons.session() as session:
        for _ in range(10):
            session.record(FAILING, **YAML)
            if edits:
                session.record_edit("tools/render.py")
    categories = [pattern["category"] for pattern in oncebitten.json("patterns", "--all")]
    assert ("loop:infinite" in categories) != edits


def test_session_that_is_carried_on_stays_one_session(lessons, oncebitten):
    fix(lessons, id="task-7")
    again = fix(lessons, id="task-7")
    assert (again.sessions, again.calls, again.fixes) == (0, 2, 1)
    assert oncebitten.json("patterns", "--all")[0]["occurrences"] == 1


def test_fix_is_learned_though_the_agent_then_crashes(lessons):
    session = lessons.session()
    session.record(FAILING, **YAML)
    session.record(FIX, **DONE)
    with pytest.raises(KeyError), session:
        raise KeyError
    assert lessons.hint(FAILING, **YAML)
    with pytest.raises(InputError, match="closed"):
        session.record("ls", **DONE)


def test_broken_store_never_stops_the_agent_and_close_can_be_retried(lessons, home, caplog):
    store = home / ".oncebitten"
    store.write_text("a file in the way")
    with lessons.session("Render") as session:
        assert session.brief().text == ""
        assert session.record(FAILING, **YAML) is None
        session.record(FIX, **DONE)
    assert "not learned" in caplog.messages[-1]
    with pytest.raises(OncebittenError):
        session.close()
    store.unlink()
    assert session.close().fixes == 1


def test_no_secret_is_stored(lessons, home):
    token = Fakes().github_token()
    with lessons.session(f"Use {token}", work_type=token) as session:
        session.brief()
        session.record(f"{FAILING} {token}", output=f"{token}\n{ERROR}", exit_code=1)
        session.record_edit(f"{token}.py")
        session.record(f"{FIX} {token}", **DONE)
    assert session.close().fixes == 1
    assert files_holding(home, token) == []


@pytest.mark.parametrize("setting", ["enabled = false", 'ignore.commands = ["python *"]'])
def test_configuration_can_keep_a_failure_out(lessons, app, home, setting, oncebitten):
    Checkout(app, home).write(CONFIG, f"[learnings]\n{setting}\n")
    assert fix(lessons).fixes == 0
    assert oncebitten.json("list", "--all") == []
    assert (home / ".oncebitten" / "oncebitten.db").exists() == ("ignore" in setting)
