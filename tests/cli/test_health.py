import json

from tests.support import stories
from tests.support.captures import capture


def test_no_data_reads_as_no_data_and_creates_no_store(oncebitten, home):
    health = oncebitten.json("health")
    assert [(m["value"], m["ok"]) for m in health["metrics"].values()] == [(None, None)] * 7
    assert health["alerts"] == []
    assert oncebitten("health").stdout.count("no data") == 7
    assert list(home.iterdir()) == []


def test_outside_any_known_project_it_covers_all(learned):
    health = learned.json("health")
    assert health["project"] is None
    assert health["metrics"]["reporting_rate"] == {
        "value": 1.0,
        "target": 0.95,
        "ok": True,
        "direction": "above",
        "unit": "ratio",
        "numerator": 4,
        "denominator": 4,
    }


def test_in_a_known_project_it_covers_that_one(learned, tmp_path, monkeypatch):
    def sessions(*words):
        return learned.json("health", *words)["metrics"]["reporting_rate"]["denominator"]

    (tmp_path / "shop").mkdir()
    learned("learn", stories.write_history(tmp_path / "h", stories.fixed(9, f"{tmp_path}/shop")))
    monkeypatch.chdir(tmp_path / "shop")
    assert [sessions(), sessions("--all"), sessions("--project", "app")] == [1, 5, 3]
    assert sessions("--project", "ap") == 0
    assert "app, shop, web" in learned("health", "--project", "ap").stdout


def test_session_that_never_reported_is_a_breach(learned):
    capture(client="codex", session_id="crashed", cwd="/src/app")
    (alert,) = json.loads(learned("health", "--json", status=3).stdout)["alerts"]
    assert "4 of 5 sessions" in alert
    said = learned("health", status=3).stdout
    assert "80.0%  > 95%    missed  4 of 5 sessions" in said
    assert alert in said


def test_missed_target_alone_is_no_breach(oncebitten, history):
    late = "--as-of", "2027-01-01T00:00:00Z"
    oncebitten("learn", history, *late)
    assert oncebitten.json("health", *late)["metrics"]["staleness_ratio"]["ok"] is False


def test_patterns_are_stale_by_the_clock_that_is_set(oncebitten, history):
    def staleness(day):
        return oncebitten.json("health", "--as-of", day)["metrics"]["staleness_ratio"]["value"]

    oncebitten("learn", history, "--as-of", "2026-03-05")
    assert (staleness("2026-03-05"), staleness("2026-12-01")) == (0, 1)
