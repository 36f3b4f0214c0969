import pytest

from tests.support.git import repository
from tests.support.stories import ERROR, FAILING, failed, fixed, write_history

EXPLAIN = ("explain", FAILING, "--error", ERROR)
PER_PROJECT = [("patterns",), ("list",), ("query", "yaml")]


@pytest.mark.parametrize(
    "moment", ["2026-03-05T09:30:00Z", "2026-03-05T11:30+02:00", "2026-03-05 09:30"]
)
def test_as_of_dates_the_hint(learned, moment):
    hint = learned.json(*EXPLAIN, "--project", "app", "--as-of", moment)["hint"]
    assert "last 3 days ago" in hint


def test_as_of_ages_the_patterns_that_learn_synthesizes(learned, history):
    learned("learn", history, "--as-of", "2026-06-01")
    assert [p["status"] for p in learned.json("patterns", "--project", "web")] == ["stale"]


def test_three_sessions_within_the_hour_are_an_incident(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, *map(failed, (0, 0.01, 0.02))))
    for hour, is_incident in (("09", True), ("10", False)):
        (pattern,) = oncebitten.json("patterns", "--all", "--as-of", f"2026-03-01T{hour}:45Z")
        assert pattern["incident"] is is_incident


@pytest.mark.parametrize("words", PER_PROJECT)
def test_project_is_that_of_the_working_directory(oncebitten, tmp_path, monkeypatch, words):
    shop = repository(tmp_path / "shop")
    (shop / "web").mkdir()
    oncebitten("learn", write_history(tmp_path / "history", fixed(0, str(shop)), fixed(1)))
    assert oncebitten.json(*words) == []
    assert "app, shop" in oncebitten(*words).stdout
    monkeypatch.chdir(shop / "web")
    assert [row["project"] for row in oncebitten.json(*words)] == ["shop"]
    assert [row["project"] for row in oncebitten.json(*words, "--project", "app")] == ["app"]
    assert len(oncebitten.json(*words, "--all")) == 2


def test_learn_puts_every_session_in_the_named_project(oncebitten, history):
    oncebitten("learn", history, "--project", "shop")
    assert [row["project"] for row in oncebitten.json("list", "--all")] == ["shop"] * 4


@pytest.mark.parametrize("words", [*PER_PROJECT, EXPLAIN])
def test_ambiguous_project_is_refused_with_names_that_work(oncebitten, tmp_path, words):
    oncebitten("learn", write_history(tmp_path, fixed(0, "/a/api"), fixed(1, "/b/api")))
    refusal = oncebitten(*words, "--project", "api", status=2).stderr
    assert refusal.split()[-2:] == ["/a/api", "/b/api"]
    assert "uv run" in oncebitten(*words, "--project", "/b/api").stdout


def test_project_picks_one_of_the_patterns_that_share_a_fingerprint(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, fixed(0, "/src/app"), fixed(1, "/src/web")))
    fingerprint = oncebitten.json(*EXPLAIN)["fingerprint"]
    assert "--project" in oncebitten("show", fingerprint, status=2).stderr
    assert oncebitten.json("show", fingerprint, "--project", "web")["project"] == "web"


def test_recent_keeps_the_latest(learned):
    days = [row["captured_at"][:10] for row in learned.json("list", "--all", "--recent", 2)]
    assert days == ["2026-03-04", "2026-03-03"]


def test_fixed_leaves_out_patterns_with_no_advice(learned):
    assert [row["project"] for row in learned.json("patterns", "--all")] == ["app", "web"]
    assert [row["project"] for row in learned.json("patterns", "--all", "--fixed")] == ["app"]


def test_query_takes_a_flag_as_text(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, failed().bash("ls --colour", "ls: bad option", 2)))
    assert [row["command"] for row in oncebitten.json("query", "--colour", "--all")] == [
        "ls --colour"
    ]


def test_debug_goes_to_stderr_alone(learned):
    result = learned("list", "--all", "--debug")
    assert "oncebitten.db" in result.stderr
    assert result.stdout == learned("list", "--all").stdout
