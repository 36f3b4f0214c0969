import os

import pytest
from sqlalchemy import select

from oncebitten.curation import cycle
from oncebitten.lessons import llm_texts
from oncebitten.store import jobs
from oncebitten.store.schema import job_runs
from tests.support import stories
from tests.support.captures import capture
from tests.support.publishing import AGENTS, WIKI, Site, as_of


@pytest.fixture
def site(database, oncebitten, tmp_path, home):
    return Site(tmp_path / "shop", home)


def test_validated_pattern_gets_a_page_and_a_line_for_the_project_and_the_agent(site):
    site.validate().init()
    report = site.cycle()
    statuses = {"candidate": 0, "active": 0, "validated": 1, "stale": 0, "invalid": 0}
    assert (report["patterns"], report["warnings"]) == (statuses, [])
    names = ["LEARNINGS.md", f"{AGENTS}/builder/LEARNINGS.md", f"{WIKI}/{site.page().name}"]
    assert report["files"] == [{"path": str(site.root / n), "change": "created"} for n in names]
    assert sorted(site.files()) == names
    for text in map(bytes.decode, site.files().values()):
        assert f"`{stories.ERROR}`" in text
        assert "`uv run" in text


def test_active_pattern_is_advised_from_half_and_gets_no_page(site):
    site.learn(2).init()
    assert site.cycle()["files"] == []
    assert sorted(os.listdir(site.root)) == [".git", ".oncebitten"]
    site.learn(1)
    site.cycle(day=8)  # 0.12 + 0.1 + 0.04 + 0.2 = 0.46
    assert site.files() == {}
    site.cycle(day=2)  # 0.12 + 0.16 + 0.04 + 0.2 = 0.52
    assert sorted(site.files()) == ["LEARNINGS.md", f"{AGENTS}/builder/LEARNINGS.md"]


def test_news_is_told_once_though_learn_synthesized_first(site):
    def news(day):
        report = site.cycle(day=day)
        return len(report["newly_validated"]), len(report["newly_stale"])

    site.validate()
    assert [news(day) for day in (1, 1.1, 62, 63)] == [(1, 0), (0, 0), (0, 1), (0, 0)]
    site.learn(1, day=64)
    assert news(65) == (1, 0)


def test_three_in_the_hour_are_an_incident(site):
    site.learn(2, apart=0.01)
    assert site.cycle(day=0.03)["incidents"] == []
    site.learn(1, apart=0.01)
    assert [one["symptom"] for one in site.cycle(day=0.03)["incidents"]] == [stories.ERROR]
    assert "Incidents" in site.run("synthesize", *as_of(0.03)).stdout


def test_captures_are_indexed_first(site):
    capture(cwd=site.root)
    assert sum(site.cycle()["patterns"].values()) == 1


def test_project_narrows_the_cycle_and_does_not_put_off_the_next(site, database, tmp_path, home):
    other = Site(tmp_path / "web", home, "https://example.com/team/web.git")
    site.validate().init()
    other.learn(10, day=0.001).init()
    assert site.cycle("--project", "shop")["patterns"]["validated"] == 1
    assert other.files() == {}
    with database.read() as connection:
        assert jobs.last_run(connection, "synthesize", stories.NOW) is None
    assert [one["project"] for one in site.cycle()["newly_validated"]] == ["web"]
    assert "others are shop, web." in site.run("synthesize", "--project", "shoe").stdout


def test_summary_of_this_run_is_on_the_page_until_the_advice_changes(site, database, monkeypatch):
    def model(database, run_id, now):
        with database.write() as connection:
            assert connection.scalar(select(job_runs.c.job).filter_by(id=run_id)) == "synthesize"
            (subject,) = llm_texts.lacking_summaries(connection, [1])
            llm_texts.save_summary(connection, subject, "The script needs its environment.")
        return ["the budget is spent"]

    site.validate().init()
    monkeypatch.setattr(cycle, "summarise", model)
    assert site.cycle()["warnings"] == ["the budget is spent"]
    assert "written by a model:** The script needs" in site.page().read_text()
    monkeypatch.setattr(cycle, "summarise", lambda *_: [])
    site.run("correct", site.pattern()["id"], "--correction", "Install PyYAML.", *as_of(1))
    site.cycle()
    assert "A person's correction:** Install PyYAML." in site.page().read_text()
    assert "model" not in site.page().read_text()


def test_output_says_where_the_files_went(site):
    said = site.validate().run("synthesize", *as_of(1)).stdout
    assert "1 pattern in all projects: 1 validated" in said
    assert f"`oncebitten init` there to move them in\n  shop: {site.home}/published/shop\n" in said
    assert "3 files already up to date" in site.run("synthesize", *as_of(1)).stdout


def test_with_nothing_learned_nothing_is_created(oncebitten, home):
    assert "Run `oncebitten learn`" in oncebitten("synthesize").stdout
    assert oncebitten.json("synthesize")["files"] == []
    assert list(home.iterdir()) == []
