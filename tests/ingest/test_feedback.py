"""Lessons earn and lose trust from what later sessions do."""

import os

import pytest

from oncebitten.browse.json_shapes import iso
from oncebitten.core.pattern import DAY_S
from tests.support.stories import (
    ERROR,
    FAILING,
    FIX,
    failed,
    fixed,
    resumed,
    session,
    write_history,
)
from tests.support.transcripts import START


class Store:
    def __init__(self, oncebitten, hook, folder):
        self.run, self.hook, self.folder, self.cwd = oncebitten, hook, folder, str(hook.project)

    def at(self, day):
        return "--as-of", iso(START + day * DAY_S)

    def learn(self, day, *sessions):
        self.run("learn", write_history(self.folder, *sessions), *self.at(day))
        return self.pattern(day)

    def teach(self, count=3):
        return self.learn(1, *(fixed(number / 10, self.cwd) for number in range(count)))

    def pattern(self, day):
        found = self.run.json("patterns", "--all", *self.at(day))
        return next(pattern for pattern in found if "yaml" in pattern["symptom"])

    def hint(self, day, story=None):
        """The hook's answer to the story's latest call, which is the known failure."""
        story = story or failed(day, self.cwd)
        ids = {"session_id": story.session_id, "tool_use_id": story.call_id}
        return self.hook.hint(
            self.hook.failure(FAILING, ERROR, **ids), "claude-code", *self.at(day)
        )

    def brief(self, day, task="Render"):
        event = self.hook.prompt(task, session_id=session(day).session_id)
        return self.hook.hint(event, "claude-code", *self.at(day))

    def told(self, kind):
        told = self.run.json("stats", "--all")[kind]
        return [
            told[name] for name in ("given", "judged", "matched", "followed", "worked", "failed")
        ]


@pytest.fixture
def store(oncebitten, hook, database, tmp_path):
    return Store(oncebitten, hook, tmp_path / "history")


def test_a_lesson_that_is_used_stays_fresh_though_its_error_has_stopped(store):
    stories = [fixed(day, store.cwd) for day in (0, 1, 2)]
    pattern = store.learn(100, *stories, session(99.5, store.cwd).bash(FIX, "done"))
    assert (pattern["status"], pattern["confidence"], pattern["occurrences"]) == ("active", 0.56, 3)


def test_neither_a_copy_nor_a_mention_is_a_use(store):
    store.teach()
    talk = session(99, store.cwd).bash(f"oncebitten correct 1 --correction '{FIX}'", "ok")
    assert store.learn(100, resumed(fixed(0.1, store.cwd), 99.5), talk)["status"] == "stale"


def test_a_lesson_is_resolved_by_three_unaided_successes_and_revived_by_its_error(store):
    store.teach()
    unaided = [session(day, store.cwd).bash(f"{FAILING} 2>&1 | tail -5", "ok") for day in (2, 3, 4)]
    aided = session(2.5, store.cwd).bash(FIX, "ok").bash(FAILING, "ok")
    assert store.learn(4, *unaided[:2], aided)["status"] == "active"
    pattern = store.learn(5, unaided[2])
    assert (pattern["status"], pattern["confidence"]) == ("stale", 0.1)
    assert "resolved" in pattern["reason"]
    assert store.brief(5) is None
    assert "uv run" in store.hint(6)
    assert store.pattern(6)["status"] == "active"


@pytest.mark.parametrize(
    ("answer", "counts"),
    [
        ((FIX, "done"), [1, 1, 1, 1, 1, 0]),
        ((FIX, ERROR, 1), [1, 1, 1, 1, 0, 1]),
        (("ls", "a"), [1, 1, 1, 0, 0, 0]),
    ],
    ids=["worked", "failed", "ignored"],
)
def test_a_hint_is_judged_from_the_transcript(store, answer, counts):
    store.teach()
    story = failed(2, store.cwd)
    assert "uv run" in store.hint(2, story)
    assert store.told("hints") == [1, 0, 1, 0, 0, 0]
    store.learn(3, story.bash(*answer))
    assert store.told("hints") == counts


@pytest.mark.parametrize(
    ("call", "counts"),
    [
        ((FIX, "done"), [1, 1, 1, 1, 1, 0]),
        ((FIX, ERROR, 1), [1, 1, 1, 1, 0, 1]),
        ((FAILING, ERROR, 1), [1, 1, 1, 0, 0, 0]),
        (("ls", "a"), [1, 1, 0, 0, 0, 0]),
    ],
    ids=["worked", "failed", "ignored", "beside the point"],
)
def test_a_briefing_is_judged_from_the_transcript(store, call, counts):
    store.teach()
    assert "LEARNING" in store.brief(2)
    store.learn(3, session(2, store.cwd).bash(*call))
    assert store.told("briefings") == counts


def test_a_briefing_did_not_work_if_the_error_came_before_its_fix(store):
    store.teach()
    store.brief(2)
    store.learn(3, fixed(2, store.cwd))
    assert store.told("briefings") == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ("python manage.py migrate", "active"),
        ("uv sync", "active"),
        ("pip install pyyaml", "stale"),
    ],
)
def test_only_a_step_that_is_taken_once_retires_as_resolved(store, step, status):
    mended = (
        failed(day / 10, store.cwd).bash(step, "done").bash(FAILING, "ok") for day in range(3)
    )
    pattern = store.learn(1, *mended)
    if not pattern["solution"]:
        store.run("correct", pattern["id"], "--correction", f"Run `{step}` first.", *store.at(1))
    unaided = [session(day, store.cwd).bash(FAILING, "ok") for day in (2, 3, 4)]
    pattern = store.learn(5, *unaided)
    assert (step in pattern["solution"], pattern["status"]) == (True, status)


def test_stats_counts_calls_to_recovery_with_and_without_a_hint(store):
    slow = failed(0.5, store.cwd).bash("ls", "a").bash("cat pyproject.toml", "b").bash(FIX, "done")
    store.learn(1, fixed(0, store.cwd), slow)
    story = failed(2, store.cwd)
    store.hint(2, story)
    store.learn(3, story.bash(FIX, "done"))
    stats = store.run.json("stats", "--all")
    assert (stats["repeats"], stats["repeats_answered"]) == (2, 1)
    assert stats["with_hint"] == {"repeats": 1, "calls": 1}
    assert stats["without_hint"] == {"repeats": 1, "calls": 3}
    assert "3 calls to recover from 1 repeat" in store.run("stats", "--all").stdout


def test_an_agents_claim_is_a_claim_until_it_is_seen_to_work(store):
    pattern = store.learn(1, *(failed(day / 10, store.cwd) for day in range(9)))
    claim = "Run `./warm.sh` first."
    store.run("correct", pattern["id"], "--by-agent", "--correction", claim, *store.at(1))
    assert store.pattern(1)["confidence"] >= 0.5
    assert store.brief(1) is None
    assert "nobody has checked" in store.hint(1.1)
    # Pairing makes no advice of its own from an argument with a space in it.
    story = failed(1.2, store.cwd).bash("./warm.sh 'a b'", "ok").bash(FAILING, "done")
    assert store.learn(1.3, story)["origin"] == "observed"
    assert f"left a note on this error. What worked: {claim} (Worked 1 of 1" in store.hint(1.4)
    assert "warm.sh" in store.brief(1.5)


def test_a_claim_that_is_followed_in_vain_is_dropped(store):
    pattern = store.learn(1, failed(0, store.cwd))
    store.run("correct", pattern["id"], "--by-agent", "--correction", "Run `make tidy` first.")
    store.learn(3, failed(2, store.cwd).bash("make tidy", "ok").bash(FAILING, ERROR, 1))
    assert store.hint(4) is None


def test_an_invalid_lesson_is_silent_until_that_is_undone(store):
    name = store.teach()["id"]
    marked = store.run.json("invalidate", name, "--reason", "it hides the fault", *store.at(1))
    assert (marked["status"], marked["solution"]) == ("invalid", None)
    assert store.hint(1.1) is store.brief(1.2) is None
    assert store.learn(1.4, fixed(1.3, store.cwd))["status"] == "invalid"
    assert "it hides the fault" in store.run("show", name).stdout
    store.run("invalidate", name, "--undo", "--by-agent", status=2)
    assert store.run.json("invalidate", name, "--undo", *store.at(1.5))["status"] == "active"
    assert "uv run" in store.hint(1.6)
    assert "nobody has marked" in store.run("invalidate", name, "--undo", status=2).stderr


def test_a_persons_correction_can_be_invalidated_and_can_answer_an_invalidation(store):
    name = store.teach()["id"]
    store.run("correct", name, "--correction", "Use `tox`.", *store.at(1))
    assert "a person's" in store.run("invalidate", name, "--by-agent", status=2).stderr
    store.run("invalidate", name, *store.at(1))
    assert store.hint(1.1) is None
    store.run("correct", name, "--correction", "Use `nox`.", *store.at(1))
    assert "nox" in store.hint(1.2)


def test_an_agents_objection_holds_until_the_fix_works_again(store):
    name = store.teach()["id"]
    assert store.run.json("invalidate", name, "--by-agent", *store.at(1))["status"] == "invalid"
    assert store.hint(1.1) is None
    assert store.learn(2, fixed(1.5, store.cwd))["status"] == "active"
    assert "uv run" in store.hint(2)


def test_show_gives_the_four_terms(store):
    shown = store.run("show", store.teach()["id"]).stdout
    terms = "0.4 × base 0.30 + 0.2 × recency 1.00 + 0.2 × diversity 0.20 + 0.2 × resolution 1.00"
    assert f"0.56 = {terms}" in shown


def test_brief_prints_the_briefing_or_nothing(store):
    name = store.teach()["id"]
    asked = "--project", "app", *store.at(1)
    briefing = store.run.json("brief", "render the yaml", *asked)
    assert [(one["id"], one["confidence"]) for one in briefing["lessons"]] == [(name, 0.56)]
    assert store.run("brief", "-", *asked, stdin="render").stdout == briefing["text"] + "\n"
    assert store.run("brief", "render", "--project", "app", *store.at(9)).stdout == ""
    assert store.told("briefings")[0] == 0
    store.run("brief", "render", "--session", "codex:1", *asked)
    assert store.told("briefings")[0] == 1


def test_a_global_correction_is_briefed_in_other_projects(store):
    name = store.learn(1, failed(0, "/src/elsewhere"))["id"]
    store.run("correct", name, "--correction", "Use `tox`.", *store.at(1))
    assert store.brief(1.1) is None
    store.run("correct", name, "--correction", "Use `tox`.", "--global", *store.at(1))
    assert "tox" in store.brief(1.2)


def test_no_text_of_a_prompt_is_stored(store, home):
    store.teach()
    assert store.brief(2, "Render it, the passphrase is quetzalcoatl")
    store.run("stats")
    files = [file for file in (home / ".oncebitten").rglob("*") if file.is_file()]
    assert not [file for file in files if b"quetzal" in file.read_bytes()]


def test_one_store_and_one_clock_give_one_answer_whatever_ran_last(store):
    name = store.teach()["id"]
    store.run("synthesize", *store.at(200))
    assert "LEARNING" in store.brief(0.5)
    assert store.pattern(0.5)["confidence"] == 0.56
    assert store.run.json("show", name, *store.at(10))["confidence"] == 0.46
    assert store.pattern(61)["status"] == "stale"


def test_an_idle_store_is_scored_again_when_somebody_looks(oncebitten, tmp_path, home):
    oncebitten("learn", write_history(tmp_path, fixed(0)), "--as-of", iso(START))
    assert oncebitten.json("patterns", "--all")[0]["status"] == "candidate"
    os.utime(home / ".oncebitten" / "snapshot.changes", (START, START))
    assert oncebitten.json("patterns", "--all")[0]["status"] == "stale"
