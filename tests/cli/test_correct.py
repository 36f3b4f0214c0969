import pytest

from tests.support.captures import capture, files_holding, hint
from tests.support.git import repository
from tests.support.stories import ERROR, FAILING, FIX, failed, fixed, write_history

pytestmark = pytest.mark.usefixtures("database")


@pytest.mark.parametrize("listing", ["list", "patterns"])
@pytest.mark.parametrize("is_captured", [True, False])
def test_correction_is_served_at_once_until_it_is_taken_back(
    oncebitten, tmp_path, listing, is_captured
):
    if is_captured:
        capture(cwd="/src/app")
    else:
        oncebitten("learn", write_history(tmp_path, failed()))
    prefix = oncebitten.json(listing, "--all")[0]["id"][:6]
    assert oncebitten.json("correct", prefix, "--correction", "uv sync")["correction"] == "uv sync"
    assert "uv sync" in hint(cwd="/src/app")
    assert oncebitten.json("list", "--all")[0]["correction"] == "uv sync"
    assert hint(cwd="/src/web") == ""
    oncebitten("correct", prefix, "--correction", "")
    assert hint(cwd="/src/app") == ""


def test_global_correction_is_in_the_file_and_reaches_other_projects(oncebitten, tmp_path):
    path = capture(cwd=repository(tmp_path / "shop"))
    assert oncebitten.json("list") == []
    oncebitten("correct", path.name, "--correction", "uv sync", "--global")
    assert 'correction: "uv sync"' in path.read_text()
    assert "uv sync" in hint()
    assert [row["source"] for row in oncebitten.json("list")] == ["global"]


def test_user_is_told_that_a_value_was_redacted(oncebitten):
    path = capture()
    assert "redacted" in oncebitten("correct", path, "--correction", "API_TOKEN=123456 make").stderr
    assert "=123456" not in path.read_text()
    assert oncebitten("correct", path, "--correction", "make").stderr == ""


def test_refused_correction_changes_nothing(oncebitten):
    path = capture()
    oncebitten("correct", path, "--correction", "uv sync")
    before = path.read_bytes()
    assert "450" in oncebitten("correct", path, "--correction", "word " * 100, status=2).stderr
    assert (
        "person" in oncebitten("correct", path, "--correction", "x", "--by-agent", status=2).stderr
    )
    assert path.read_bytes() == before


def test_agent_is_told_that_its_risky_correction_is_not_served(oncebitten):
    told = oncebitten("correct", capture(), "--correction", "git push --force", "--by-agent").stderr
    assert "not served" in told
    assert hint() == ""


@pytest.mark.parametrize("listing", ["list", "patterns"])
def test_forgotten_failure_leaves_no_text_and_is_not_learned_again(
    oncebitten, tmp_path, home, listing
):
    story = failed()
    capture(cwd=story.cwd, client="claude-code", session_id=story.session_id, call_id=story.call_id)
    oncebitten("learn", write_history(tmp_path, story.bash(FIX, "done")))
    backup = oncebitten("export", "--all").stdout
    assert hint(cwd=story.cwd)
    oncebitten("forget", oncebitten.json(listing, "--all")[0]["id"])
    assert files_holding(home, "render.py") == files_holding(home, "'yaml'") == []
    oncebitten("learn", write_history(tmp_path, story.bash("ls")))
    oncebitten("import", "-", stdin=backup)
    assert (oncebitten.json("list", "--all"), hint(cwd=story.cwd)) == ([], "")


def test_forgotten_correction_leaves_the_captures_that_it_was_suggested_to(oncebitten, home):
    first = capture()
    oncebitten("correct", first, "--correction", "ask Quentin")
    second = capture()
    assert "Quentin" in second.read_text()
    assert oncebitten.json("forget", first)["others_left"] == 1
    assert files_holding(home, "Quentin") == []


def test_forgotten_command_is_not_kept_as_an_attempt(oncebitten, tmp_path):
    story = failed().bash(f"{FAILING} --zebra", ERROR, 1)
    oncebitten("learn", write_history(tmp_path, story))
    second, first = oncebitten.json("list", "--all")
    assert "--zebra" in first["tried"][0]
    oncebitten("forget", second["id"])
    oncebitten("learn", write_history(tmp_path, story.bash("ls"), fixed(1)))
    assert "zebra" not in oncebitten("export", "--all").stdout


def test_correction_from_an_agents_shell_is_an_agents_claim(oncebitten, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI", "1")
    words = "correct", capture(), "--correction", "uv sync"
    assert "--by-person" in oncebitten(*words).stderr
    assert "nobody has checked" in hint()
    assert oncebitten(*words, "--by-agent").stderr == ""
    assert "only a person" in oncebitten(*words, "--global", status=2).stderr
    assert hint(cwd="/src/web") == ""
    assert "not both" in oncebitten(*words, "--by-agent", "--by-person", status=2).stderr
    assert oncebitten(*words, "--by-person").stderr == ""
    assert "the user has recorded" in hint()
    assert "person" in oncebitten(*words[:-1], "", status=2).stderr


def test_agent_records_nothing_where_capture_is_off(oncebitten, home):
    words = "correct", capture(), "--correction", "ask Quentin"
    (home / ".oncebitten" / "config.toml").write_text("[learnings]\nenabled = false\n")
    assert "turned off" in oncebitten(*words, "--by-agent", status=2).stderr
    assert files_holding(home, "Quentin") == []
    oncebitten(*words)
