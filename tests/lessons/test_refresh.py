"""Whatever is done, in whatever order, refreshing what was touched equals redoing everything."""

import random
from contextlib import suppress
from pathlib import Path

import pytest
from sqlalchemy import select

from oncebitten.browse import subjects
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder
from oncebitten.curation import approve, correct, invalidate, merge
from oncebitten.lessons import synthesis
from oncebitten.store import snapshot
from oncebitten.store.schema import knowledge_patterns
from tests.support.learning_store import LearningStore
from tests.support.stories import ERROR, FAILING, FIX, NOW, failed, fixed, forced, session

NO_TIMEOUT = "bash: line 1: timeout: command not found"
STORIES = (
    fixed,
    failed,
    forced,
    lambda *when: session(*when).bash(FIX, "done"),
    lambda *when: session(*when).bash(FAILING, "done"),
    lambda *when: failed(*when).bash(FIX, ERROR, 1),
    lambda *when: session(*when).bash(FAILING, ERROR.replace("yaml", "rich"), 1).bash(FIX, "done"),
    lambda *when: session(*when).bash("timeout 9 make", NO_TIMEOUT, 127).bash("make", "done"),
)
VERDICTS = (
    lambda database, one, _: correct.correct(database, one, "Ask for `make setup`", NOW),
    lambda database, one, _: correct.correct(database, one, "Use `a`", NOW, is_global=True),
    lambda database, one, _: correct.correct(database, one, "", NOW),
    lambda database, one, _: invalidate.invalidate(database, one, NOW),
    lambda database, one, _: invalidate.invalidate(database, one, NOW, by_agent=True),
    lambda database, one, _: invalidate.restore(database, one, NOW),
    lambda database, one, _: approve.approve(database, approve.request_for(database, one), NOW),
    lambda database, one, other: merge.merge(database, one, other, NOW),
    lambda database, one, _: merge.unmerge(database, one, NOW),
)


def derived(database):
    with database.read() as connection:
        rows = connection.execute(select(knowledge_patterns).order_by("id")).all()
    return rows, Path(snapshot.path_in(home_folder())).read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_refresh_gives_what_a_full_synthesis_does(database, tmp_path, monkeypatch, seed):
    store, draw, scopes = LearningStore(database, tmp_path), random.Random(seed), []
    rescore = synthesis.rescore
    monkeypatch.setattr(
        synthesis, "rescore", lambda *given: scopes.append(given[1]) or rescore(*given)
    )
    for step in range(24):
        if step < 6 or draw.random() < 0.5:
            story = fixed if step == 0 else draw.choice(STORIES)
            store.learn(story(step / 4, draw.choice(("/src/app", "/src/web"))))
        else:
            pair = [subjects.find(database, draw.choice(store.patterns()).id, NOW) for _ in "ab"]
            with suppress(InputError):
                draw.choice(VERDICTS)(database, *pair)
        refreshed = derived(database)
        synthesis.synthesize(database, NOW)
        assert derived(database) == refreshed
    assert sum(scope.fingerprints is not None for scope in scopes) >= 12
