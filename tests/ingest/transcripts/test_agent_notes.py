import shlex

import pytest

from oncebitten.cli import correct, invalidate
from oncebitten.core.step import Step
from oncebitten.ingest.transcripts.receipts import Note, notes_in
from tests.support.captures import capture, files_holding, hint
from tests.support.sandbox import sandboxed
from tests.support.stories import failed, fixed, session, write_history

NOTE = Note("correct", "ab12", 1000, "uv sync, then it's fine")
SAID = f"oncebitten correct ab --by-agent --correction {shlex.quote(NOTE.text)}"


@pytest.mark.parametrize(
    "command",
    [
        SAID,
        f"bash -lc {shlex.quote(SAID)}",
        f"cd app && uv run {SAID} 2>&1 | tail -1",
        f'python3 -m oncebitten correct "$ID" --correction="{NOTE.text}"',
    ],
)
def test_note_is_found_however_the_command_is_spelled(command):
    assert notes_in(Step(command=command, output=f"Not stored yet.\n{NOTE.receipt}\n")) == [NOTE]


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (SAID, "Corrected ab12: uv sync"),
        ("cat oncebitten.log", f"$ {SAID}\n{NOTE.receipt}"),
        (f"cat <<'END'\n{SAID}\n{NOTE.receipt}\nEND", f"{SAID}\n{NOTE.receipt}"),
        (f"echo {SAID}; cat log", NOTE.receipt),
        ("cat log; oncebitten correct ab --correction other", f"{SAID}\n{NOTE.receipt}"),
        ('oncebitten correct ab --correction "$(cat log)"', NOTE.receipt),
    ],
)
def test_neither_an_output_nor_a_command_alone_is_a_note(command, output):
    assert notes_in(Step(command=command, output=output)) == []


@pytest.fixture
def defer(oncebitten, monkeypatch):
    """Run a command as if the store were read-only, and give the call for a transcript."""

    def run(*words, status=0):
        with monkeypatch.context() as patch:
            for module in (correct, invalidate):
                patch.setattr(module, "is_store_read_only", lambda: True)
            done = oncebitten(*words, "--by-agent", status=status)
        return shlex.join(["oncebitten", *words, "--by-agent"]), done.stderr

    return run


def test_note_from_a_read_only_home_is_stored_once_as_an_agents(oncebitten, home, tmp_path):
    path = capture(cwd="/src/app")
    words = ["correct", path.name, "--correction", "API_TOKEN=123456 uv sync", "--by-agent"]
    told = sandboxed(home, *words).stderr
    assert "Not stored yet" in told
    assert hint(cwd="/src/app") == ""
    story = session(1).bash(shlex.join(["oncebitten", *words]), told)
    oncebitten("learn", write_history(tmp_path / "history", story))
    assert "uv sync" in hint(cwd="/src/app")
    assert [one["corrected_by"] for one in oncebitten.json("list", "--all")] == ["agent"]
    assert files_holding(home, "=123456") == []

    oncebitten("correct", path.name, "--correction", "")
    resumed = session(2).bash(shlex.join(["oncebitten", *words]), told)
    oncebitten("learn", write_history(tmp_path / "history", story.bash("ls"), resumed))
    assert hint(cwd="/src/app") == ""


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize("whose", ["--by-person", "--by-agent"])
def test_note_replaces_no_correction_that_came_after_it(oncebitten, defer, tmp_path, whose):
    name = capture(cwd="/src/app").name
    story = session(1).bash(*defer("correct", name, "--correction", "uv sync"))
    oncebitten("correct", name, "--correction", "make setup", whose)
    oncebitten("learn", write_history(tmp_path, story))
    assert "make setup" in hint(cwd="/src/app")


def test_risky_note_is_not_served(oncebitten, defer, tmp_path):
    oncebitten("learn", write_history(tmp_path / "first", failed()))
    pattern = oncebitten.json("patterns", "--all")[0]["id"]
    story = session(1).bash(*defer("correct", pattern, "--correction", "git push --force"))
    oncebitten("learn", write_history(tmp_path / "second", story))
    assert oncebitten.json("patterns", "--all")[0]["withheld"]
    assert hint(cwd="/src/app") == ""


def test_note_that_would_be_refused_gets_no_receipt(oncebitten, defer):
    name = capture().name
    assert "450" in defer("correct", name, "--correction", "word " * 100, status=2)[1]
    assert "no advice" in defer("invalidate", name, status=2)[1]
    oncebitten("correct", name, "--correction", "uv sync")
    assert "a person" in defer("correct", name, "--correction", "make", status=2)[1]
    assert "a person" in defer("invalidate", name, status=2)[1]


@pytest.mark.usefixtures("database")
def test_objection_silences_the_advice_until_it_is_undone(oncebitten, defer, tmp_path):
    oncebitten("learn", write_history(tmp_path / "first", fixed()))
    pattern = oncebitten.json("patterns", "--all")[0]["id"]
    story = session(1).bash(*defer("invalidate", pattern, "--reason", "uv is gone"))
    assert "uv run" in hint(cwd="/src/app")
    oncebitten("learn", write_history(tmp_path / "second", story))
    assert hint(cwd="/src/app") == ""
    assert "an agent reported it wrong: uv is gone" in oncebitten("show", pattern).stdout
    oncebitten("invalidate", pattern, "--undo")
    oncebitten("learn", write_history(tmp_path / "second", story.bash("ls")))
    assert "uv run" in hint(cwd="/src/app")


def test_plain_correct_fails_for_a_person_and_is_kept_for_an_agent(oncebitten, home, tmp_path):
    words = ["correct", capture(cwd="/src/app").name, "--correction", "Use uv"]
    told = sandboxed(home, *words, status=1).stderr
    story = session(1).bash(shlex.join(["oncebitten", *words]), told, 1)
    oncebitten("learn", write_history(tmp_path / "history", story))
    assert [one["corrected_by"] for one in oncebitten.json("list", "--all")] == ["agent"]
