"""What the report says, on both databases."""

import shlex

import pytest

from examples.report import live_through
from oncebitten.browse.json_shapes import iso
from oncebitten.core.pattern import DAY_S, Mark
from oncebitten.core.project import Project
from oncebitten.core.text import clean
from oncebitten.report import survey
from oncebitten.report.commands import command, scope_of
from oncebitten.store import projects, verdicts
from tests.support import stories
from tests.support.git import repository
from tests.support.projects import Checkout
from tests.support.transcripts import START


def at(day):
    return "--as-of", iso(START + day * DAY_S)


def learn(oncebitten, home, *sessions):
    oncebitten("learn", stories.write_history(home / "history", *sessions), *at(5))


def report(oncebitten, home, *words):
    found = oncebitten.json("report", *words)
    return found, (home / "oncebitten-report.html").read_text()


def test_it_agrees_with_the_other_commands_on_the_example(oncebitten, database, home):
    live_through(home / "history", START)
    scope = "--all", *at(0)
    found, page = report(oncebitten, home, *scope)
    stats = oncebitten.json("stats", *scope)
    assert found["effects"].items() <= stats.items()
    assert found["effects"]["hints"]["worked"] > 0
    assert found["health"] == oncebitten.json("health", *scope)
    assert sum(map(sum, found["timeline"]["failures"].values())) == stats["failures"]
    for pattern in oncebitten.json("patterns", *scope):
        assert pattern.items() <= found["patterns"][pattern["id"]].items()
        assert sum(found["sessions_by_agent"][pattern["id"]].values()) == pattern["occurrences"]
    assert (found["failures"], found["sessions"]) == (stats["failures"], stats["sessions"])
    assert sum(found[n]["total"] for n in ("fixed", "unfixed", "withheld")) == stats["patterns"]
    lessons = {one["id"]: one for one in found["lessons"]["costliest"]}
    cures = oncebitten.json("suggest", *scope)
    assert cures
    for cure in cures:
        for name in ("patterns", "sessions", "wasted_calls", "last_seen"):
            assert lessons[cure["id"]][name] == cure[name]
        assert lessons[cure["id"]]["cure"] == cure["changes"]
    errors, times, calls = found["repeats"].values()
    said = oncebitten("learn", home / "history", *at(0)).stdout
    assert f"{errors} errors came back in a later session, {times} times in all" in said
    assert f"wasting {calls} calls" in said
    places = [said.index(one[:8]) for one in found["fixed"]["ids"]]
    assert places == sorted(places)
    assert "1 incident in the last hour" in page


def test_the_clock_sets_scores_incidents_and_the_chart(oncebitten, database, home):
    half_hourly = [stories.failed(3 + n / 48, "/src/web") for n in range(3)]
    learn(oncebitten, home, *(stories.fixed(n / 100) for n in range(3)), *half_hourly)
    found, page = report(oncebitten, home, *at(1))
    assert found["timeline"]["starts"][-1] == "2026-03-01T00:00:00Z"
    assert found["timeline"]["failures"] == {"runtime:import": [0] * 6 + [3]}
    assert "Not drawn: 3 failures" in page
    found, page = report(oncebitten, home, *at(4))
    (incident,) = found["incidents"]["latest"]
    assert (found["patterns"][incident["id"]]["project"], incident["sessions"]) == ("app", 3)
    assert "Up to 3 sessions in an hour" in page
    found, _ = report(oncebitten, home, *at(100))
    assert found["incidents"]["total"] == 0
    assert {one["status"] for one in found["patterns"].values()} == {"stale"}


def test_a_project_shows_only_its_own(oncebitten, home):
    learn(oncebitten, home, stories.fixed(0), stories.fixed(1), stories.forced(2, "/src/web"))
    found, page = report(oncebitten, home, "--project", "app")
    assert (found["failures"], found["withheld"]["total"]) == (2, 0)
    assert "git push" not in page
    assert "No failures in the project" in report(oncebitten, home, "--project", "none")[1]


def test_a_list_that_is_cut_short_says_so_and_totals_stay_whole(oncebitten, home, monkeypatch):
    monkeypatch.setitem(survey._MAX_ROWS, "fixed", 2)
    monkeypatch.setattr(survey, "_MAX_LESSONS", 2)
    learn(oncebitten, home, *(stories.fixed(n / 2, f"/src/app{n % 3}") for n in range(7)))
    found, page = report(oncebitten, home)
    assert (found["fixed"]["total"], len(found["fixed"]["ids"])) == (3, 2)
    assert found["fixed"]["wasted_calls"] == found["repeats"]["wasted_calls"] == 4
    assert found["patterns"][found["fixed"]["ids"][0]]["project"] == "app0"
    assert (found["lessons"]["total"], len(found["lessons"]["costliest"])) == (3, 2)
    assert "the first 2 of 3" in page


def holds(found):
    assert found["fixed"]["total"] == found["unfixed"]["total"] == found["lessons"]["total"] == 0
    return [found["patterns"][one]["hold"] for one in found["withheld"]["ids"]]


def test_a_risky_fix_is_shown_only_between_approval_and_invalidation(oncebitten, database, home):
    learn(oncebitten, home, stories.forced(0), stories.forced(1))
    found, page = report(oncebitten, home, *at(5))
    assert (holds(found), found["awaiting_approval"]) == (["risky"], 1)
    assert "--force" not in page
    (pattern,) = found["patterns"]
    oncebitten("approve", pattern, "--yes", *at(5))
    assert "--force" in report(oncebitten, home, *at(5))[1]
    oncebitten("invalidate", pattern, *at(6))
    found, page = report(oncebitten, home, *at(6))
    assert holds(found) == ["invalid"]
    assert "--force" not in page


def test_a_fix_that_names_a_file_that_is_gone_is_withheld(oncebitten, database, home):
    learn(oncebitten, home, stories.fixed(0), stories.fixed(1))
    (pattern,) = oncebitten.json("patterns", "--all", *at(5))
    with database.write() as connection:
        (project_id,) = projects.all_projects(connection)
        mark = Mark("gone", START, "a file is gone", pattern["solution"])
        verdicts.save_mark(connection, project_id, pattern["fingerprint"], mark)
    found, page = report(oncebitten, home, *at(5))
    assert holds(found) == ["gone"]
    assert "uv run" not in page


def test_a_correction_that_came_with_a_repository_waits_for_trust(oncebitten, home, monkeypatch):
    front = "command: python app.py\nexit_code: 1\ncorrection: Ask mallory"
    text = f"---\n{front}\n---\n\n## Error Output\n\n```\n{stories.ERROR}\n```\n"
    (home / "app").mkdir()
    Checkout(home / "app", home).write(".oncebitten/learnings/learning-a.md", text)
    monkeypatch.chdir(repository(home / "app"))
    found, page = report(oncebitten, home / "app")
    assert holds(found) == ["untrusted"]
    assert "mallory" not in page
    oncebitten("trust")
    found = oncebitten.json("report")
    assert (found["withheld"]["total"], found["lessons"]["total"]) == (0, 1)


def test_a_fleets_other_agents_share_one_column(oncebitten, home, monkeypatch):
    for number in range(10):
        monkeypatch.setenv("ONCEBITTEN_AGENT", f"agent-{number}")
        learn(oncebitten, home, stories.failed(number / 2))
    matrix = report(oncebitten, home)[1].partition('class="matrix')[2].partition("</table>")[0]
    assert matrix.count('<td class="heat-4">1</td>') == 8
    assert "2 more" in matrix
    assert "<td>2</td>" in matrix


def test_the_category_other_is_split_by_tag_and_stays_whole_in_json(oncebitten, database, home):
    session = stories.session().bash("pytest", "FAILED tests/test_a.py::test_b - assert 1 == 2", 1)
    learn(oncebitten, home, session.bash("gh pr list --mine", "unknown flag: --mine", 1))
    timeline = report(oncebitten, home, *at(5))[0]["timeline"]
    assert {name: sum(bars) for name, bars in timeline["failures"].items()} == {"other": 2}
    assert timeline["kinds"].keys() == {"other:test", "other:usage"}


def test_a_fix_that_only_the_snapshots_silence_is_withheld(oncebitten, database, home, monkeypatch):
    """As when the fleet has ruled it out."""
    learn(oncebitten, home, stories.fixed(0), stories.fixed(1))
    monkeypatch.setattr("oncebitten.lessons.served.is_silenced", lambda *_: True)
    found, page = report(oncebitten, home, *at(5))
    assert holds(found) == ["invalid"]
    assert "uv run" not in page


def test_a_lesson_that_agents_are_not_told_without_approval_says_so(oncebitten, home):
    learn(oncebitten, home, stories.fixed(0), stories.fixed(1))
    (home / ".oncebitten/config.toml").write_text("[sharing]\napproved_only = true\n")
    found, page = report(oncebitten, home, *at(5))
    assert "Not told until approved" in page
    oncebitten("approve", found["lessons"]["costliest"][0]["id"], "--yes", *at(5))
    assert "Not told until approved" not in report(oncebitten, home, *at(5))[1]


@pytest.mark.parametrize("name", ["a\x1b';echo b;#", "a\\';echo b;#", "-a  $b"])
def test_projects_name_is_one_word_of_a_command_to_copy(name):
    text = command("review", *scope_of(1, {1: Project.named(clean(name))}, {})).text
    assert shlex.split(text)[2:] == ["--project", clean(name)]
    assert "\\'" not in text.replace("\\\\", "")
