import json

import pytest

from tests.support.captures import capture, files_holding, hint, terraphim_file
from tests.support.fakes import Fakes
from tests.support.git import repository
from tests.support.stories import ERROR, FIX, failed, write_history

AS_OF = ("--as-of", "2026-03-12T00:00:00Z")


@pytest.fixture
def move_away(monkeypatch, tmp_path):
    """Go on with a new home, and so with a new SQLite store."""

    def move():
        monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "new-home"))
        monkeypatch.delenv("ONCEBITTEN_DATABASE_URL", raising=False)

    return move


@pytest.fixture
def backup(learned, tmp_path, monkeypatch, history):
    """An export from SQLite of transcripts' failures, captures, a fix and corrections."""
    story = failed(5)
    capture(cwd=story.cwd, client="claude-code", session_id=story.session_id, call_id=story.call_id)
    learned("learn", write_history(history, story.bash(FIX, "done")))
    learned("correct", capture("make", "make: *** No rule to make target 'x'"), "--correction", "a")
    web = learned.json("patterns", "--project", "web")[0]["id"]
    learned("correct", web, "--correction", "push -u", "--global", *AS_OF)
    return learned("export", "--all", *AS_OF).stdout


def records(export):
    """Without the header, whose time differs."""
    return sorted(export.splitlines()[1:])


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
@pytest.mark.parametrize("layout", ["lines", "array", "indented"])
def test_store_moves_whole(
    oncebitten, backup, history, move_away, monkeypatch, request, target, layout
):
    array = oncebitten.json("export", "--all")
    text = {"lines": backup, "array": json.dumps(array), "indented": json.dumps(array, indent=2)}
    move_away()
    if target == "postgresql":
        url = request.getfixturevalue("postgresql_server").new_database_url()
        monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url)
    for imported in (6, 0):
        done = oncebitten("import", "-", "--json", stdin=text[layout])
        assert json.loads(done.stdout) == {
            "imported": imported,
            "unchanged": 6 - imported,
            "rules": 0,
            "joins": 0,
            "skipped": [],
        }
        assert records(oncebitten("export", "--all").stdout) == records(backup)
    assert "uv run" in hint(cwd="/src/app")
    assert oncebitten.json("learn", history)["calls"] == 0
    assert len(oncebitten.json("list", "--all")) == 6


def test_new_database_beside_the_same_files_gains_the_fixes_and_no_copies(
    oncebitten, backup, tmp_path, monkeypatch, home
):
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"sqlite:///{tmp_path}/new.db")
    oncebitten("import", "-", stdin=backup)
    assert oncebitten.json("stats", "--all")["fixes"] == 3
    assert len(list(home.rglob("learning-*.md"))) == 2


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"version": 1', '"version": 2', "newer"),
        ('"exit_code": 128', '"exit_code": "x"', "exit_code"),
        ('"exit_code": 128', '"exit_code": ', "not valid JSON"),
        ('"captured_at": "2026-03-04', '"captured_at": "0001-03-04', "not a time"),
        ('"correction", "project": "folder:/src/web', '"correction", "project": "x', "no earlier"),
    ],
)
def test_corrupt_export_names_the_line_and_changes_nothing(
    oncebitten, backup, move_away, old, new, reason
):
    line = backup[: backup.index(old)].count("\n") + 1
    move_away()
    message = oncebitten("import", "-", stdin=backup.replace(old, new), status=2).stderr
    assert f"line {line}:" in message
    assert reason in message
    assert oncebitten.json("list", "--all") == []


def test_export_that_was_cut_short_is_refused(oncebitten, backup):
    half = "".join(backup.splitlines(keepends=True)[:5])
    assert "cut short" in oncebitten("import", "-", stdin=half, status=2).stderr


def test_secrets_in_an_export_are_redacted(oncebitten, backup, move_away, tmp_path):
    token = Fakes().github_token()
    for text in ("render.py", "'yaml'", "Render", "push -u", "uv run"):
        backup = backup.replace(text, f"{text} {token}")
    move_away()
    oncebitten("import", "-", stdin=backup)
    assert files_holding(tmp_path / "new-home", token) == []


def test_export_of_one_project_leaves_out_the_others(learned, tmp_path):
    file = tmp_path / "web.jsonl"
    assert learned.json("export", "--project", "web", "--output", file)["failures"] == 1
    assert "/src/app" not in file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600


def test_folder_of_our_captures_is_imported_once(oncebitten, move_away):
    path = capture(cwd="/src/app")
    oncebitten("correct", path, "--correction", "uv sync")
    move_away()
    assert [oncebitten.json("import", path.parent)["imported"] for _ in range(2)] == [1, 0]
    assert "uv sync" in hint(cwd="/src/app")


@pytest.mark.usefixtures("database")
def test_terraphim_joins_this_project_once_and_redacted(oncebitten, tmp_path, monkeypatch, home):
    token, folder = Fakes().github_token(), tmp_path / ".terraphim" / "learnings"
    command = f"python up.py --token {token}"
    terraphim_file(
        folder, command, f"{ERROR}\0binary", chain=f"cd app && {command}", correction="use: uv run"
    )
    empty = folder / "learning-ff-1771165822000.md"
    empty.touch()
    monkeypatch.chdir(repository(tmp_path / "shop"))
    assert f"{empty}: empty" in oncebitten("import", folder).stderr
    assert oncebitten.json("import", tmp_path)["unchanged"] == 1
    (row,) = oncebitten.json("list")
    assert (row["project"], row["failed_at"], row["error"], row["exit_code"]) == (
        "shop",
        2,
        ERROR,
        127,
    )
    assert "use: uv run" in hint()
    assert files_holding(home, token) == []


def test_export_replaces_an_export_and_no_other_file(oncebitten, home):
    oncebitten("capture", "make", "--error", "error: no ledger")
    for _ in range(2):
        oncebitten("export", "--output", home / "store.jsonl")
    refused = oncebitten("export", "--output", home / ".oncebitten" / "oncebitten.db", status=2)
    assert "not an export" in refused.stderr
    assert len(oncebitten.json("list")) == 1
