"""Whatever is done, in whatever order, refreshing what was touched equals redoing everything."""

import os
import random
from contextlib import contextmanager, suppress

import msgspec
import pytest
from sqlalchemy import Engine, event, select

from oncebitten.browse import subjects
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S, HOUR_S, Use
from oncebitten.core.project import Project
from oncebitten.curation import approve, correct, invalidate, merge
from oncebitten.curation.reindex import reindex
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.ingest.transcripts.reader import find_files
from oncebitten.lessons import entries, injections, running_sums, synthesis
from oncebitten.store import ledgers, projects, schema, sessions, snapshot_rows, touched
from oncebitten.store.schema import knowledge_patterns
from oncebitten.store.snapshot_writer import held_version
from tests.support.learning_store import LearningStore
from tests.support.snapshots import held_entries
from tests.support.stories import ERROR, FAILING, FIX, NOW, failed, fixed, forced, session
from tests.support.transcripts import START, ClaudeCode

NO_TIMEOUT = "bash: line 1: timeout: command not found"
STORIES = (
    fixed,
    failed,
    forced,
    lambda *when: session(*when).bash(FIX, "done"),
    lambda *when: session(*when).bash(FAILING, "done"),
    lambda *when: failed(*when).bash(FIX, ERROR, 1),
    lambda *when: session(*when).bash(FAILING, ERROR.replace("yaml", "rich"), 1).bash(FIX, "done"),
    lambda *when: session(*when).bash(FAILING, ERROR.replace("yaml", "attr"), 1).bash(FIX, "done"),
    lambda *when: session(*when).bash("timeout 9 make", NO_TIMEOUT, 127).bash("make", "done"),
)
VERDICTS = (
    lambda database, one, _, now: correct.correct(database, one, "Ask for `make setup`", now),
    lambda database, one, _, now: correct.correct(database, one, "Use `a`", now, is_global=True),
    lambda database, one, _, now: correct.correct(database, one, "", now),
    lambda database, one, _, now: invalidate.invalidate(database, one, now),
    lambda database, one, _, now: invalidate.invalidate(database, one, now, by_agent=True),
    lambda database, one, _, now: invalidate.restore(database, one, now),
    lambda database, one, _, now: approve.approve(
        database, approve.request_for(database, one), now
    ),
    lambda database, one, other, now: merge.merge(database, one, other, now),
    lambda database, one, _, now: merge.unmerge(database, one, now),
)


class Killed(BaseException):
    pass


@contextmanager
def killed_after(steps):
    """Stop all work at so many statements and replacements of a file, as a kill would."""

    def step(*_):
        nonlocal steps
        if (steps := steps - 1) < 0:
            raise Killed

    replace = os.replace
    event.listen(Engine, "before_execute", step)
    try:
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            patch.setattr(os, "replace", lambda *paths: step() or replace(*paths))
            yield
    finally:
        event.remove(Engine, "before_execute", step)


def derived(connection):
    rows = connection.execute(select(knowledge_patterns).order_by("id")).all()
    return rows, {key: msgspec.json.decode(v) for key, v in snapshot_rows.all_entries(connection)}


def rebuilt(database, now):
    """In a transaction that is rolled back, so that a refresh goes on from its own earlier work."""
    with suppress(Killed), database.derive() as connection:
        synthesis.redo_all(connection, now)
        found = derived(connection)
        raise Killed
    return found


def refreshed(database):
    with database.read() as connection:
        return derived(connection)[0], held_entries()


@pytest.fixture
def small_bounds(monkeypatch):
    """So that a few sessions reach each bound."""
    monkeypatch.setattr(synthesis, "_AT_ONCE", 2)
    monkeypatch.setattr(running_sums, "_WORTH_KEEPING", 1)
    for kind, one in entries._SUMS.items():
        monkeypatch.setitem(entries._SUMS, kind, one._replace(most=min(one.most, 2)))


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_ingests_verdicts_kills_and_clock_steps(database, tmp_path, request, seed):
    if seed % 2:
        request.getfixturevalue("small_bounds")
    draw, now = random.Random(seed), NOW

    def ingest(number):
        story = fixed if number == 0 else draw.choice(STORIES)
        told = story(draw.randrange(80) / 4, draw.choice(("/src/app", "/src/web")))
        told.write(tmp_path / f"{told.session_id}.jsonl")
        learn(database, find_files([tmp_path]), now)

    def rule(_):
        known = subjects.list_patterns(database, None, now)
        pair = [subjects.find(database, draw.choice(known).id, now) for _ in "ab"]
        with suppress(InputError):
            draw.choice(VERDICTS)(database, *pair, now)

    for number in range(30):
        act = ingest if number < 6 else draw.choice((ingest, ingest, rule, rule, None))
        if act is None:
            now = max(NOW, now + draw.choice((0.5, 1, 7, 25, 70, -3, -40)) * DAY_S)
        else:
            with killed_after(draw.randrange(90) if number and draw.random() < 0.3 else 10**9):
                act(number)
        while synthesis.refresh(database, now, by_the_clock=True, most=draw.choice((1, None))):
            pass
        assert refreshed(database) == rebuilt(database, now), number
    before = refreshed(database)
    reindex(database, None, now)
    assert refreshed(database) == before


def test_a_changed_setting_reaches_patterns_that_nothing_touched(database, tmp_path, home):
    LearningStore(database, tmp_path).learn(fixed(0), fixed(1), fixed(2))
    (home / ".oncebitten").mkdir(exist_ok=True)
    (home / ".oncebitten" / "config.toml").write_text("[thresholds]\nunmatched_days = 3\n")
    synthesis.refresh(database, NOW + 2 * HOUR_S, by_the_clock=True)
    assert [one.status for one in subjects.list_patterns(database, None, NOW)] == ["stale"]
    assert refreshed(database) == rebuilt(database, NOW + 2 * HOUR_S)


def test_the_clock_alone_never_changes_the_snapshot(database, tmp_path):
    store = LearningStore(database, tmp_path)
    store.learn(fixed(7), fixed(8), fixed(9))
    before = held_version(home_folder(), "snapshot"), store.patterns()[0].confidence
    synthesis.refresh(database, NOW + 20 * DAY_S, by_the_clock=True)
    assert held_version(home_folder(), "snapshot") == before[0]
    assert store.patterns()[0].confidence < before[1]


def test_a_new_error_is_scored_ahead_of_another_repeat_of_a_settled_one(database, tmp_path):
    store = LearningStore(database, tmp_path)
    store.learn(*map(fixed, range(10)))
    settled = store.patterns()[0].fingerprint
    with database.write() as connection:
        touched.touch_learnings(connection, [(settled, NOW)])
        touched.touch(connection, ["sha256:new"])
    with database.derive() as connection:
        assert [list(touched.take(connection, 1)) for _ in "ab"] == [["sha256:new"], [settled]]


def test_imported_feedback_reaches_a_pattern_whose_error_is_not_imported(database, tmp_path):
    store = LearningStore(database, tmp_path)
    store.learn(*map(fixed, range(3)))
    use = {"project": "app", "fingerprint": store.patterns()[0].fingerprint, "advice_id": ""}
    rows = [use | {"session_id": name, "kind": "unaided", "created_at": NOW} for name in "abc"]
    with database.write() as connection:
        ledgers.add(connection, "uses", rows, {"app": 1})
    synthesis.refresh(database, NOW)
    assert store.patterns()[0].status == "stale"


def test_a_session_that_is_folded_into_another_counts_once_in_feedback(database, tmp_path):
    store = LearningStore(database, tmp_path)
    store.learn(*map(fixed, range(3)))
    use = Use(store.patterns()[0].fingerprint, "unaided", "", NOW)
    with database.write() as connection:
        for name in "abc":
            injections.save_uses(connection, name, 1, [use])
    synthesis.refresh(database, NOW)
    assert store.patterns()[0].status == "stale"
    with database.write() as connection:
        sessions.fold(connection, {"a": "b"})
    synthesis.refresh(database, NOW)
    assert store.patterns()[0].status == "active"


def test_a_task_that_comes_after_the_failure_reaches_its_lesson(database, tmp_path):
    store = LearningStore(database, tmp_path)
    runs = [ClaudeCode(f"session-with-no-task-{n}", cwd="/src/app", at=START + n) for n in range(3)]
    store.learn(*(run.bash(FAILING, ERROR, 1).bash(FIX, "done") for run in runs))
    store.learn(*(run.prompt(f"Paint zebra {n}").bash("ls", "a") for n, run in enumerate(runs)))
    assert "zebra" in str(held_entries())
    assert refreshed(database) == rebuilt(database, NOW)


def test_a_project_that_gets_a_checkout_has_its_patterns_scored_again(database, tmp_path):
    store = LearningStore(database, tmp_path)
    store.learn(fixed())
    with database.write() as connection:
        (known,) = projects.every_project(connection).values()
        assert projects.ensure(connection, Project("remote:host/app", known.name, known.root)) == 1
        assert touched.has(connection, store.patterns()[0].fingerprint)


def test_the_first_session_after_an_upgrade_gives_feedback(database, tmp_path):
    store = LearningStore(database, tmp_path)
    store.learn(fixed(0))
    with database.write() as connection:  # as the migrations leave them
        connection.execute(schema.snapshot_versions.delete())
        connection.execute(schema.watched.delete())
    store.learn(session(3).bash(FIX, "done"))
    (pattern,) = store.patterns()
    assert pattern.last_matched > pattern.last_seen + 2 * DAY_S
