"""What is removed is in no file under home afterwards, wherever it had been copied."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from oncebitten.core.durable_files import locked
from oncebitten.core.pattern import DAY_S
from oncebitten.ingest.captures.index import fill_search_index
from oncebitten.store.database import Database
from oncebitten.store.fast import search_index
from oncebitten.store.snapshot_copies import drop_snapshot_drafts
from tests.support.captures import capture, files_holding
from tests.support.git import repository
from tests.support.publishing import as_of
from tests.support.stories import NOW

#: Each of its trigrams holds the mark, and so the search index does.
WORD, MARK = "ѯѱѯѱѯѱ", "ѯѱ"
TODAY = as_of(10)


@pytest.fixture
def ours(oncebitten, home, tmp_path, monkeypatch):
    """With the word in a command, an error, a correction and the name of a file that was swept."""
    root = repository(tmp_path / "app")
    monkeypatch.chdir(root)
    monkeypatch.setattr(search_index, "MAY_WAIT", 0)
    (root / f"{WORD}.py").touch()
    error = f'Traceback (most recent call last):\n  File "{WORD}.py", line 1\nKeyError: {WORD}'
    path = capture(f"python {WORD}.py", error, at=NOW - 3 * DAY_S)
    capture("make", "error: stays")
    oncebitten("correct", path, "--correction", f"Mend {WORD}.py first.", "--by-person", *TODAY)
    oncebitten("synthesize", *TODAY)
    oncebitten("sweep", *TODAY)
    with closing(Database()) as database:
        fill_search_index(database)
    holders = {path.name, "snapshot", "oncebitten.db", "LEARNINGS.md"}
    assert holders <= set(files_holding(home / ".oncebitten", MARK))
    return home / ".oncebitten"


def test_after_forget(oncebitten, ours):
    oncebitten("forget", oncebitten.json("list")[1]["id"], *TODAY)
    assert not files_holding(ours, MARK)
    assert len(oncebitten.json("query", "stays")) == 1


def test_after_prune(oncebitten, ours):
    oncebitten("prune", "--older-than", "2d", "--include-corrected", "--yes", *TODAY)
    assert not files_holding(ours, MARK)
    assert len(oncebitten.json("query", "stays")) == 1


def test_after_redact(oncebitten, ours):
    (ours / "config.toml").write_text("[learnings.redaction]\ncustom_patterns = ['(?:[ѯ]ѱ)+']\n")
    oncebitten("redact", "--stored", *TODAY)
    assert not files_holding(ours, MARK)
    assert len(oncebitten.json("query", "stays")) == 1


def test_a_draft_of_the_snapshot_is_left_while_its_writer_lives(home):
    draft = home / ".oncebitten" / f".snapshot.{'0' * 8}.tmp"
    lock = locked(str(draft.with_name("snapshot.lock")))
    with ThreadPoolExecutor() as pool:
        with lock:
            draft.touch()
            dropping = pool.submit(drop_snapshot_drafts)
            wait([dropping], timeout=0.3)
            assert draft.exists()
        dropping.result()
    assert not draft.exists()
