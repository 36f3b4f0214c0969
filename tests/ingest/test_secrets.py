import pytest
from sqlalchemy import select

from oncebitten.store.schema import metadata
from tests.support.fakes import Fakes, leaks
from tests.support.git import repository
from tests.support.reports import Fleet, report
from tests.support.stories import ERROR, FAILING, FIX, fixed
from tests.support.transcripts import Codex

TOKEN = Fakes("stored").github_token()
REMOTES = [
    f"https://bot:{TOKEN}@example.com/team/shop.git",
    f"https://example.com/team/shop.git?access={TOKEN}",
    f"https://example.com/{TOKEN}/shop.git",
]


def everything_in(store, home):
    with store.database.read() as connection:
        rows = [connection.execute(select(table)).all() for table in metadata.sorted_tables]
    # The database is still open, so SQLite's journal is among the files.
    paths = (path for path in home.glob(".oncebitten/**/*") if path.is_file())
    files = [path.read_bytes().decode("latin-1") for path in paths]
    return "\n".join([*files, *(str(cell) for table in rows for row in table for cell in row)])


def test_token_in_a_task_command_output_or_fix_is_stored_nowhere(store, home):
    session = Codex().header().prompt(f"Publish with {TOKEN}")
    session.exec_command(f"{FAILING} {TOKEN}", f"signed in as {TOKEN}\n{ERROR}", 1)
    session.exec_command(f"{FAILING} {TOKEN} --retry", ERROR, 1)
    session.exec_command(f"GH_TOKEN={TOKEN} {FIX} {TOKEN}", "done")
    assert store.learn(session)[-1] > 0
    stored = everything_in(store, home)
    assert all(kept in stored for kept in ("Publish with", "signed in as", "uv run"))
    assert not leaks(TOKEN, stored)


@pytest.mark.parametrize("remote", REMOTES, ids=["password", "query", "path"])
def test_token_in_a_remote_is_stored_nowhere(store, home, remote):
    recorded = Codex().header(git={"repository_url": remote}).exec_command(FAILING, ERROR, 1)
    store.learn(recorded, fixed(1, str(repository(home / "checkout", remote))))
    assert [(p.project, p.occurrences) for p in store.patterns()] == [("shop", 2)]
    assert not leaks(TOKEN.lower(), everything_in(store, home).lower())


def test_token_in_any_field_of_a_report_is_stored_nowhere(store, home):
    names = ("task_id", "agent", "project", "work_type", "task", "session_id", "client", "model")
    lists = ("tools_used", "files_modified", "transcript", "cost", "outcome")
    error = {"error": f"{TOKEN} is refused", "command": f"gh {TOKEN}", "solution": f"gh {TOKEN} -v"}
    done = Fleet(store.database, store.folder).sync(
        report(error, **dict.fromkeys((*names, *lists), TOKEN))
    )
    stored = everything_in(store, home) + str(done.warnings)
    assert "is refused" in stored
    assert not leaks(TOKEN.lower(), stored.lower())


def test_token_in_the_name_of_a_transcript_or_a_report_is_stored_nowhere(store, home, oncebitten):
    transcript = fixed().write(home / "history" / f"run-{TOKEN}.jsonl")
    (home / f"COMP-{TOKEN}.md").write_text(report({"error": "it is refused"}))
    (home / "COMP-2.md").write_text(report(transcript=str(transcript)))
    for _ in range(2):
        learned, synced = oncebitten.json("learn", transcript), oncebitten.json("sync", home)
    assert (learned["sessions"], synced["ingested"]) == (0, 0)
    stored = everything_in(store, home)
    assert all(kept in stored for kept in ("history/run-[REDACTED", "COMP-[REDACTED"))
    assert not leaks(TOKEN.lower(), stored.lower())


@pytest.mark.parametrize("telling", ["error", "command", "solution"])
def test_secret_that_shows_in_one_part_of_a_reported_error_goes_from_all(store, home, telling):
    secret = Fakes("reported").password()
    error = dict.fromkeys(("error", "command", "solution"), f"login {secret} failed")
    error[telling] = f"psql postgres://app:{secret}@db/app"
    Fleet(store.database, store.folder).sync(report(error))
    assert len(store.failures()) == 1
    assert not leaks(secret, everything_in(store, home))
