"""Six agents for ninety days, through the commands alone. Every figure was worked out by hand."""

import pytest

from oncebitten.browse.json_shapes import iso
from oncebitten.core.pattern import DAY_S
from tests.support.reports import SOLVED, UNSOLVED, Fleet, report
from tests.support.stories import FIX
from tests.support.transcripts import START

AGENTS = ("builder", "reviewer", "tester", "auditor", "releaser", "scribe")
MINUTE = 1 / 1440


class Calendar:
    def __init__(self, oncebitten, fleet):
        self.oncebitten, self.fleet, self.count = oncebitten, fleet, 0

    def run(self, day, *words):
        return self.oncebitten.json(*words, "--as-of", iso(START + day * DAY_S))

    def finish(self, day, agent, *errors):
        self.count += 1
        content = report(*errors, at=round(START + day * DAY_S), task_id=f"T-{self.count}")
        self.fleet.write(content, self.count, agent)

    def cycle(self, day):
        """The cron jobs of that moment, and then the pattern."""
        assert self.run(day, "sync", self.fleet.folder)["warnings"] == []
        self.news = self.run(day, "synthesize")
        (pattern,) = self.run(day, "patterns", "--project", "app")
        return pattern

    def briefed(self, day):
        asked = "render the chart", "--agent", "scribe", "--project", "app"
        return FIX in self.run(day, "brief", *asked)["text"]


def state(pattern):
    return pattern["status"], pytest.approx(pattern["confidence"]), pattern["incident"]


def test_a_pattern_lives_its_whole_life(oncebitten, database, tmp_path, home):
    days = Calendar(oncebitten, Fleet(database, tmp_path))

    days.finish(0, "builder", UNSOLVED)
    assert state(days.cycle(0)) == ("candidate", 0.1, False)
    days.finish(2, "builder", SOLVED)
    pattern = days.cycle(2)
    assert state(pattern) == ("candidate", 0.1, False)
    assert "scope:agent:builder" in pattern["tags"]
    assert not days.briefed(2)

    days.finish(5, "reviewer", SOLVED)
    pattern = days.cycle(5)
    assert state(pattern) == ("active", round(0.12 + 0.2 + 0.08 + 0.2 * 2 / 3, 4), False)
    assert (pattern["priority"], pattern["windows"]) == (9, {"hot": 1, "warm": 1, "cold": 3})
    assert days.briefed(5)
    assert not days.briefed(6)  # a day on, recency is 0.8, and 0.5333 has become 0.4933

    days.finish(10, "tester", SOLVED)
    days.finish(10 + 20 * MINUTE, "auditor", UNSOLVED)
    assert not days.cycle(10 + 21 * MINUTE)["incident"]
    days.finish(10 + 59 * MINUTE, "releaser", SOLVED)
    pattern = days.cycle(10 + 59.5 * MINUTE)
    assert state(pattern) == ("active", round(0.24 + 0.2 + 0.2 + 0.2 * 4 / 6, 4), True)
    assert pattern["windows"] == {"hot": 3, "warm": 3, "cold": 4}
    assert "scope:system" in pattern["tags"]
    assert not days.cycle(10 + 61 * MINUTE)["incident"]

    days.finish(12, "scribe", SOLVED)
    pattern = days.cycle(12)
    assert state(pattern) == ("validated", round(0.28 + 0.2 + 0.2 + 0.2 * 5 / 7, 4), False)
    assert (len(days.news["newly_validated"]), pattern["hit_count"]) == (1, 0)
    (page,) = home.rglob("wiki/docs/learnings/patterns/*.md")
    assert FIX in page.read_text()

    for agent in AGENTS[:3]:
        days.finish(12.5, agent, SOLVED)
    pattern = days.cycle(12.5)
    assert (pattern["confidence"], pattern["hit_count"]) == (0.96, 3)

    by_week = {}
    for day in range(14, 85, 7):
        for agent in AGENTS:
            days.finish(day, agent)
        days.run(day, "sweep")
        pattern = days.cycle(day)
        by_week[day] = pattern["status"], pattern["confidence"], days.briefed(day)
    assert by_week == {
        14: ("validated", 0.92, True),
        **dict.fromkeys((21, 28, 35, 42), ("validated", 0.86, True)),
        **dict.fromkeys((49, 56, 63, 70), ("validated", 0.8, True)),
        **dict.fromkeys((77, 84), ("stale", 0.1, False)),
    }
    assert "60 days" in pattern["reason"]
    assert FIX not in page.read_text()

    days.finish(90, "scribe", SOLVED)
    pattern = days.cycle(90)
    assert state(pattern) == ("validated", round(0.8 + 0.2 * 9 / 11, 4), False)
    assert (pattern["occurrences"], pattern["agents"]) == (11, sorted(AGENTS))
    assert days.briefed(90)
    assert FIX in page.read_text()
