"""What is known beside the failures goes where they go."""

import json

import pytest

from oncebitten.diagnose import fingerprint
from oncebitten.store import schema
from oncebitten.store.database import Database
from oncebitten.store.ledgers import LEDGERS
from tests.support.reports import SOLVED, Fleet, report
from tests.support.stories import ERROR, FAILING, FIX, fixed, session


@pytest.fixture
def pattern(oncebitten, database, hook, tmp_path):
    """One that was reported, hinted, followed and then marked wrong."""
    fleet, cwd = Fleet(database, tmp_path), str(hook.project)
    fleet.learn(fixed(0, cwd), session(1, cwd).bash(FIX, "done"))
    fleet.sync(report(SOLVED, cost=12, task_id="ACME-12345678", files_modified=["ACME-12345678"]))
    hook(hook.prompt("Render"))
    assert hook.hint(hook.failure(FAILING, ERROR))
    oncebitten("synthesize")
    found = next(one for one in oncebitten.json("patterns", "--all") if one["solution"])
    return oncebitten.json("invalidate", found["id"], "--reason", "see ACME-12345678")


def rows_of(database):
    with database.read() as connection:
        return {
            name: sorted(map(str, connection.execute(schema.metadata.tables[name].select())))
            for name in (*LEDGERS, "verdicts", "sessions", "session_learnings")
        }


def test_export_and_import_carry_every_ledger(pattern, oncebitten, database, tmp_path, monkeypatch):
    before, exported = rows_of(database), oncebitten("export", "--all").stdout
    assert all(before[name] for name in ("verdicts", "injections", "uses", "spending"))
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "other"))
    monkeypatch.delenv("ONCEBITTEN_DATABASE_URL", raising=False)
    for _ in range(2):
        oncebitten("import", "-", stdin=exported)
    other = Database()
    assert rows_of(other) == before
    other.close()
    assert oncebitten.json("show", pattern["id"])["status"] == "invalid"


def test_a_bad_row_stops_the_import_with_its_line(pattern, oncebitten):
    lines = oncebitten("export", "--all").stdout.splitlines()
    number = next(n for n, line in enumerate(lines) if json.loads(line).get("table") == "uses")
    lines[number] = lines[number].replace("followed", "whatever")
    said = oncebitten("import", "-", stdin="\n".join(lines), status=2).stderr
    assert f"line {number + 1}" in said
    assert "kind" in said


def test_a_new_redaction_pattern_reaches_them(pattern, oncebitten, database, hook):
    assert "ACME-1234" in str(rows_of(database))
    hook.configure("[learnings.redaction]\ncustom_patterns = ['ACME-\\d{8}']")
    oncebitten("redact", "--stored")
    assert "ACME-1234" not in str(rows_of(database)) + oncebitten("show", pattern["id"]).stdout


def test_forgetting_a_pattern_leaves_nothing_of_it(pattern, oncebitten, database):
    oncebitten("forget", pattern["id"])
    assert pattern["fingerprint"] not in str(rows_of(database))


def test_a_mark_follows_its_failures_to_a_new_fingerprint(
    pattern, oncebitten, database, monkeypatch
):
    digest = fingerprint.digest
    monkeypatch.setattr(fingerprint, "digest", lambda text: digest(text + "new rules"))
    monkeypatch.setattr(fingerprint, "VERSION", fingerprint.VERSION + 1)
    (moved,) = (one for one in oncebitten.json("patterns", "--all") if "yaml" in one["symptom"])
    assert (moved["status"], moved["occurrences"]) == ("invalid", pattern["occurrences"])
    assert pattern["fingerprint"] not in str(rows_of(database))


def test_a_failure_of_an_invalid_pattern_offers_no_advice(pattern, oncebitten):
    found = oncebitten.json("query", "yaml", "--all")
    assert {(one["correction"], one["withheld"]) for one in found} == {
        (None, "its lesson was marked wrong")
    }
