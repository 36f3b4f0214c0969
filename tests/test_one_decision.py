"""Every way of getting advice makes the decision that the hook makes."""

import json
import os

import pytest

from oncebitten import Oncebitten
from oncebitten.browse.json_shapes import iso
from oncebitten.core.pattern import DAY_S
from tests.support import stories
from tests.support.captures import capture, edit, hint
from tests.support.git import git
from tests.support.publishing import Site, as_of
from tests.support.transcripts import START

COMMAND, ERROR = "node app.js", "Error: connect ECONNREFUSED 127.0.0.1:6379"
SCRIPT = "deploy/start-redis.sh"
TODAY = as_of(1)


def story(day, cwd):
    session = stories.session(day, cwd).bash(COMMAND, ERROR, 1)
    return session.bash(f"./{SCRIPT}", "up").bash(COMMAND, "done")


@pytest.fixture
def site(oncebitten, database, tmp_path, home, monkeypatch):
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, iso(START - DAY_S))
    (tmp_path / "shop/deploy").mkdir(parents=True)
    for name in (SCRIPT, "app.js"):
        (tmp_path / "shop" / name).write_text("\n")
    site = Site(tmp_path / "shop", home).learn(10, story)
    monkeypatch.chdir(site.root)
    site.init()
    capture(COMMAND, ERROR, at=START + 0.9 * DAY_S)
    return site


def ways_that_advise(site):
    run = site.run
    pattern, failure = site.pattern()["id"], run.json("list", *TODAY)[-1]["id"]
    site.cycle()
    lesson = Oncebitten(clock=lambda: START + DAY_S).hint(COMMAND, output=ERROR, exit_code=1)
    shown = run.json("show", pattern, *TODAY)
    report = run.json("report", "--output", site.root.parent / "report.html", *TODAY)
    given = {
        "hook": hint(COMMAND, ERROR),
        "python": lesson and lesson.text,
        "brief": run.json("brief", "run node app.js", *TODAY)["text"],
        "list": run("list", *TODAY).stdout,
        "list --json": [(one["correction"], one["solution"]) for one in run.json("list", *TODAY)],
        "query": [one["correction"] for one in run.json("query", "ECONNREFUSED", *TODAY)],
        "show": run.json("show", failure, *TODAY)["correction"],
        "show pattern": [shown["solution"], *(one["solution"] for one in shown["learnings"])],
        "patterns": site.pattern()["solution"],
        "report": [one["solution"] for one in report["patterns"].values()],
        "published": [text.decode() for name, text in site.files().items() if "LEARN" in name],
    }
    return {way for way, said in given.items() if "start-redis" in json.dumps(said)}, set(given)


@pytest.mark.parametrize("how", ["gone", "invalid", "disputed", "replaced"])
def test_silenced_advice_is_given_in_no_way(site, how, monkeypatch):
    advising, every_way = ways_that_advise(site)
    assert advising == every_way
    pattern = site.pattern()["id"]
    if how == "gone":
        monkeypatch.setenv("GIT_COMMITTER_DATE", iso(START + 0.99 * DAY_S))
        git(site.root, "rm", SCRIPT)
        git(site.root, "commit", "--message=Drop it")
        site.run("sweep", *TODAY)
    else:
        with monkeypatch.context() as shell:
            if how == "disputed":
                shell.setenv("CLAUDECODE", "1")
            site.run("invalidate", pattern, "--reason", "It is wrong", *as_of(0.95))
    if how == "replaced":
        site.run("correct", pattern, "--correction", "Start the database", *TODAY)
    assert ways_that_advise(site)[0] == set()


def test_a_fix_that_the_hook_doubts_is_no_correction(oncebitten, tmp_path):
    sessions = [
        stories.failed(day).bash(f"{runner} run {stories.FAILING}", "done")
        for day, runner in enumerate(("uv", "poetry", "pdm"))
    ]
    oncebitten("learn", stories.write_history(tmp_path, *sessions), *as_of(3))
    assert not hint(cwd="/src/app")
    assert [row["correction"] for row in oncebitten.json("list", "--all")] == [None] * 3


def test_each_failure_shows_its_own_correction_or_else_the_hooks(oncebitten):
    paths = [capture(at=START + number) for number in range(3)]
    for path, text in zip(paths, ("Use uv", "Use poetry"), strict=False):
        oncebitten("correct", path, "--correction", text)
    given = [(row["correction"], row["corrected_by"]) for row in oncebitten.json("list")]
    assert given == [(text, "person") for text in ("Use poetry", "Use poetry", "Use uv")]
    (pattern,) = oncebitten.json("patterns")
    oncebitten("correct", pattern["id"], "--correction", "API_KEY=" + "x7" * 9 + " pdm run")
    given = [row["correction"] for row in oncebitten.json("list")]
    assert given == [oncebitten.json("patterns")[0]["solution"]] * 3
    assert given[0] in hint()


def test_a_deleted_snapshot_is_made_again_and_a_damaged_one_is_named(oncebitten, home):
    oncebitten("correct", capture(), "--correction", "Use uv")
    (snapshot := home / ".oncebitten/snapshot").unlink()
    assert oncebitten.json("list")[0]["correction"] == "Use uv"
    snapshot.write_text("overwritten")
    assert oncebitten.json("list")[0]["correction"] == "Use uv"
    # As a bad disk leaves it, with its size and time unchanged.
    status = snapshot.stat()
    snapshot.write_bytes(snapshot.read_bytes().replace(b"Use uv", b"Use vv"))
    os.utime(snapshot, ns=(status.st_atime_ns, status.st_mtime_ns))
    listed = oncebitten("list", "--json")
    assert json.loads(listed.stdout)[0]["correction"] is None
    assert "oncebitten doctor" in listed.stderr


@pytest.mark.parametrize("text", ["THE FIX", "TEXT", "<your fix here>", "..."])
def test_a_placeholder_is_neither_taken_nor_served(oncebitten, text):
    path = capture()
    oncebitten("correct", path, "--correction", "Use uv")
    assert (
        "Nothing was changed" in oncebitten("correct", path, "--correction", text, status=2).stderr
    )
    assert "Use uv" in hint()
    edit(path, "Use uv", text)
    assert "names no fix" in oncebitten("stats").stderr
    assert not hint()


@pytest.mark.parametrize(
    "words", ["list", "query yaml", "patterns", "stats", "health", "export", "brief render"]
)
def test_a_view_of_the_past_says_that_it_holds_later_failures(oncebitten, words):
    capture(at=START + 2 * DAY_S)
    assert "failures from after" in oncebitten(*words.split(), *TODAY, status=None).stderr
    assert "failures from after" not in oncebitten(*words.split(), *as_of(3), status=None).stderr
