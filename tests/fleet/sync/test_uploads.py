"""What a server makes of an upload's sessions."""

import copy
import json
import re
import sys
import time

import pytest
from sqlalchemy import event

from oncebitten.core.errors import InputError
from oncebitten.curation.cycle import run_cycle
from oncebitten.ingest.uploads import format as upload_format
from oncebitten.ingest.uploads.checks import ForbiddenError
from oncebitten.ingest.uploads.receive import receive
from oncebitten.lessons.synthesis import refresh
from oncebitten.llm.analyses import enrich
from oncebitten.staleness.sweep import sweep
from tests.support.hosts import LATELY, everything_in
from tests.support.reports import REFUSED, SOLVED, iso, report
from tests.support.stories import ERROR, FAILING, FIX

ADVICE = "Run it as `uv run python`."


def test_a_fix_arrives_and_a_second_delivery_changes_nothing(fleet, east):
    east.learn(east.fixed())
    east.report(report(REFUSED, at=LATELY, cost=6))
    upload = east.upload()
    first = fleet.take(upload, "builder")
    stored = everything_in(fleet.database)
    second = fleet.take(upload, "builder")
    assert (first.sessions, first.failures, first.uploads, second.uploads) == (2, 2, 1, 2)
    assert everything_in(fleet.database) | {"touched": []} == stored | {"touched": []}
    assert {one.solution for one in fleet.patterns()} == {ADVICE, None}
    assert fleet.findings() == [("session-cost", "T-1")]


def test_a_session_that_has_grown_replaces_itself_and_only_it_is_sent(fleet, east):
    growing = east.session("long").bash(FAILING, ERROR, 1)
    east.learn(growing, east.session("idle").bash("ls"))
    fleet.take(east)
    assert fleet.pattern().solution is None
    east.learn(growing.bash(FIX, "done"))
    assert fleet.take(east).sessions == 1
    assert (fleet.pattern().solution, fleet.pattern().occurrences) == (ADVICE, 1)
    assert east.upload()["sessions"] == []


def test_an_older_copy_of_a_transcript_winds_nothing_back(fleet, east, west):
    session = east.session("shared").bash(FAILING, ERROR, 1)
    west.learn(session)
    east.learn(session.bash(FIX, "done"))
    fleet.take(east), fleet.take(west)
    assert fleet.rows("sessions", "turns") == [2]
    assert fleet.pattern().solution == ADVICE


def test_a_call_that_a_resumed_session_repeats_on_another_host_counts_once(fleet, east, west):
    original, resumed = east.fixed(), west.session("resumed")
    for record in original.records:
        resumed._message(record["type"], record["message"])
    east.learn(original), west.learn(resumed.bash("ls"))
    fleet.take(east, "builder"), fleet.take(west, "tester")
    assert (fleet.pattern().occurrences, fleet.pattern().agents) == (1, ("builder",))


@pytest.mark.parametrize("is_capture", [False, True])
def test_a_forgotten_failure_goes_from_the_server_too(fleet, east, is_capture):
    east.hint() if is_capture else east.learn(east.fixed())
    east("correct", east.pattern(), "--correction", "Install PyYAML.", "--by-person")
    fleet.take(east, "builder")
    assert fleet.rows("verdicts", "kind", "text") == [("correction", "Install PyYAML.")]
    east("forget", east.pattern())
    fleet.take(east, "builder")
    assert fleet.patterns() == []
    assert "yaml" not in str(everything_in(fleet.database)).lower()


def test_a_cycle_takes_what_a_host_forgot_out_of_the_servers_snapshot(fleet, east):
    east.learn(*map(east.fixed, ("one", "two", "three")))
    fleet.take(east)
    refresh(fleet.database, time.time())
    east("forget", east.pattern())
    fleet.take(east)
    run_cycle(fleet.database, time.time())
    assert "yaml" not in str(everything_in(fleet.database))
    files = [one.read_bytes() for one in fleet.folder.glob("snapshot*")]
    assert files
    assert b"yaml" not in b"".join(files)


def test_what_was_forgotten_on_the_server_does_not_come_back(fleet, east, oncebitten):
    east.learn(east.fixed())
    fleet.take(upload := east.upload())
    oncebitten("forget", upload["sessions"][0]["failures"][0]["id"])
    assert (fleet.take(upload).failures, fleet.patterns()) == (0, [])


def test_a_changed_report_replaces_its_errors_and_its_cost(fleet, east):
    east.report(report(REFUSED, at=LATELY, cost=6))
    fleet.take(east)
    east.report(report(SOLVED, at=LATELY, cost=2))
    fleet.take(east)
    assert fleet.rows("spending", "cost") == [2]
    assert fleet.pattern().symptom == ERROR


def test_an_agents_hour_is_judged_over_all_hosts_whose_reports_share_a_name(fleet, new_host):
    for number, cost in enumerate([5, 5, 0.01]):
        assert fleet.findings() == []  # $10.00 is not over the limit
        host = new_host(f"host{number}")
        host.report(report(REFUSED, at=LATELY + number, cost=cost, task_id=f"T-{number}"))
        fleet.take(host, "builder")
    assert fleet.findings() == [("hourly-cost", "T-2")]
    assert sorted(one.occurrences for one in fleet.patterns()) == [1, 3]


@pytest.mark.parametrize("is_posted_first", [False, True])
@pytest.mark.parametrize("form", ["alone", "renamed", "transcript", "session_id"])
def test_a_report_that_is_both_synced_and_posted_counts_once(fleet, east, form, is_posted_first):
    session = east.fixed()
    links = {"transcript": str(east.write(session)), "session_id": session.session_id}
    content = report(SOLVED, at=LATELY, cost=3, **{form: links[form]} if form in links else {})
    if form == "session_id":
        east.learn(session)
    east.report(content)
    steps = [lambda: fleet.take(east, "builder"), lambda: fleet.post(content, name)]
    name = "other" if form == "renamed" else "1"
    for step in reversed(steps) if is_posted_first else steps:
        step()
    assert fleet.rows("sessions", "cost") == [3]
    assert sum(fleet.rows("spending", "cost")) == pytest.approx(3)
    assert len(fleet.rows("failures", "id")) == fleet.pattern().occurrences == 1
    assert fleet.post(content, name).unchanged == 1


def test_a_posted_report_keeps_its_say_when_its_session_is_uploaded(fleet, east):
    session = east.fixed()
    fleet.post(report(REFUSED, at=LATELY, cost=3, session_id=session.session_id))
    for _ in range(2):
        east.learn(session.bash("ls"))
        fleet.take(east, "builder")
        assert fleet.rows("sessions", "cost", "task_id") == [(3, "T-1")]
        assert {one.symptom for one in fleet.patterns()} == {ERROR, REFUSED}


def test_a_report_that_finds_its_transcript_later_stays_one_session(fleet, east):
    session = east.fixed()
    content = report(SOLVED, at=LATELY, cost=3, transcript=str(east.folder / "later.jsonl"))
    east.report(content)
    fleet.take(east, "builder")
    session.write(east.folder / "later.jsonl")
    east("sync", east.folder / "agents")
    fleet.take(east, "builder")
    assert fleet.rows("sessions", "cost", "is_report_only") == [(3, False)]
    assert (fleet.pattern().solution, fleet.pattern().occurrences) == (ADVICE, 1)


def test_clones_are_one_project_and_unrelated_folders_at_one_path_are_two(fleet, new_host):
    for name, remote in [("a", None), ("b", None), ("c", ""), ("d", "")]:
        host = new_host(name, **{} if remote is None else {"remote": remote})
        host.learn(host.fixed())
        fleet.take(json.loads(json.dumps(host.upload()).replace(str(host.project), "/src/app")))
    assert sorted(one.occurrences for one in fleet.patterns()) == [1, 1, 2]
    assert fleet.rows("projects", "name", "root") == [("app", "")] * 3
    assert "/src" not in str(fleet.rows("projects", "key"))


def test_a_project_that_reports_name_is_shared_without_a_remote(fleet, new_host):
    one, other = new_host("a", remote=""), new_host("b", remote="")
    one.report(report(SOLVED, at=LATELY))
    fleet.take(one)
    fleet.publish(other)
    assert FIX in other.hint()


def test_no_path_that_an_upload_names_is_ever_touched(fleet, east, home):
    east.learn(east.fixed())
    east.hint()
    east.report(report(REFUSED, at=LATELY))
    upload, touched, is_listening = east.upload(), [], [True]
    upload["projects"][0]["root"] = named = str(east.project)
    for part in upload["sessions"]:
        part["session"].update(cwd=named, transcript=f"{named}/t.jsonl")
        for failure in part["failures"]:
            failure["folder"] = "project"
        for row in (row for one in part["rows"] for row in one["rows"] if "path" in row):
            row.update(path=f"{named}/r.md", transcript=f"{named}/t.jsonl")

    def note(name, arguments):
        if is_listening and name.startswith(("open", "os.", "subprocess", "glob", "pathlib")):
            touched.extend([name] * (named in repr(arguments)))

    sys.addaudithook(note)
    try:
        fleet.take(upload, is_admin=True)
        enrich(fleet.database, fleet.rows("sessions", "id"), time.time())
        sweep(fleet.database, time.time()), run_cycle(fleet.database, time.time())
    finally:
        is_listening.clear()
    assert touched == []
    stored = everything_in(fleet.database)
    assert named not in str([stored[name] for name in ("projects", "sessions", "reports")])
    assert list(home.rglob("learning-*")) == []


def test_the_server_redacts_and_diagnoses_again(fleet, east):
    east.learn(east.fixed())
    east("correct", east.pattern(), "--correction", "Install it.", "--by-person")
    east("invalidate", east.pattern())
    upload, secret = east.upload(), "ghp_" + "aB3dE5gH7" * 4
    part, pattern = upload["sessions"][0], upload["patterns"][0]
    failure = part["failures"][0]
    for record, names in [
        (upload["projects"][0], ["name"]),
        (part["session"], ["task", "model", "agent", "client", "task_id"]),
        (failure, ["command", "full_chain", "working_dir"]),
        (failure["fix"], ["summary"]),
        (failure["fix"]["remedy"], ["advice", "key"]),
        (pattern["corrections"][0], ["text", "command"]),
        (pattern["marks"][0], ["reason", "advice"]),
    ]:
        record.update({name: f"{record[name]} {secret}\ud83c\0" for name in names})
    failure["error"] += f"\n{secret}"
    true, failure["fingerprint"] = failure["fingerprint"], "sha256:" + "0" * 64
    failure["fingerprint_version"] += 1
    assert fleet.take(upload, is_admin=True).verdicts == 2
    assert fleet.pattern().fingerprint == true
    assert secret not in str(everything_in(fleet.database))


@pytest.mark.parametrize("commands", [[], ["make"]])
@pytest.mark.parametrize(
    ("advice", "is_served"),
    [
        ("Run `git push --force` first.", False),
        ("Add `-f`.", False),
        ("It helps to rm -rf ~/data.", False),
        ("Add `-v`.", True),
    ],
)
def test_advice_is_vetted_whatever_its_commands_say(fleet, east, advice, is_served, commands):
    east.learn(east.fixed())
    upload = east.upload()
    failure = upload["sessions"][0]["failures"][0]
    failure.update(command="git push origin main", full_chain="git push origin main")
    failure["fix"]["remedy"].update(advice=advice, commands=commands)
    fleet.take(upload)
    assert fleet.pattern().solution == (advice if is_served else None)
    assert bool(fleet.pattern().withheld) != is_served


def test_a_time_in_the_future_does_not_keep_a_lesson_fresh(fleet, east):
    east.learn(east.fixed())
    upload = east.upload()
    upload["sessions"][0]["failures"][0]["captured_at"] = iso(LATELY + 10**8)
    fleet.take(upload)
    assert fleet.pattern().last_matched <= time.time()


def _as_tester(upload):
    return json.loads(json.dumps(upload).replace('"builder"', '"tester"'))


@pytest.mark.parametrize("trick", ["name", "session", "removal", "report", "start"])
def test_an_agent_cannot_touch_anothers_session(fleet, east, trick):
    if trick == "report":
        east.report(report(REFUSED, at=LATELY))
    elif trick == "start":
        east.hook(east.hook.prompt("Go."))
        east("stats")  # `list` does not take in the records of sessions
    else:
        east.hint(), east("list")
    fleet.take(upload := east.upload(), "builder")
    before, forged = everything_in(fleet.database), _as_tester(upload)
    if trick == "removal":
        forged["sessions"] = [{"id": upload["sessions"][0]["id"]}]
    elif trick == "report":
        forged["sessions"][0]["id"] = "0" * 16
    with pytest.raises(ForbiddenError, match=r"\$\.sessions\[0\].* is another agent's"):
        fleet.take(upload if trick == "name" else forged, "tester")
    assert everything_in(fleet.database) == before


def test_an_agent_cannot_take_anothers_failure_by_its_id(fleet, east):
    east.learn(east.fixed())
    fleet.take(upload := east.upload(), "builder")
    before, forged = everything_in(fleet.database)["failures"], _as_tester(upload)
    forged["sessions"][0]["id"] = "0" * 16
    forged["sessions"][0]["failures"][0].update(fix=None, call_key=None)
    assert fleet.take(forged, "tester").failures == 0
    assert everything_in(fleet.database)["failures"] == before


def test_a_malformed_upload_is_refused_by_its_field_and_stores_nothing(fleet, east):
    east.learn(east.fixed())
    east.report(report(REFUSED, at=LATELY))
    whole = east.upload()
    whole["sessions"].sort(key=lambda part: bool(part["rows"]))
    for path, value, field in [
        (["version"], 2, "$.version"),
        (["host"], "../x", "$.host"),
        (["projects", 0, "key"], "app", "$.projects[0].key"),
        (["sessions", 0, "session", "project"], "name:x", "$.sessions[0].session.project"),
        (["sessions", 0, "session", "cost_usd"], float("nan"), "$.sessions[0].session.cost_usd"),
        (["sessions", 0, "session", "cost_usd"], -1, "$.sessions[0].session.cost_usd"),
        (["sessions", 0, "session", "reported"], ["x"], "$.sessions[0].session.reported"),
        (["sessions", 0, "session", "ended_at"], "soon", "$.sessions[0].session.ended_at"),
        (["sessions", 0, "session"], None, "$.sessions[0].failures"),
        (["sessions", 0, "failures", 0, "fix", "kind"], "hunter2", "failures[0].fix.kind"),
        (["sessions", 1, "rows", 1, "rows", 0, "cost"], "x", "$.sessions[1].rows[1].rows[0].cost"),
        (["sessions"], [{"id": "0" * 16}] * (upload_format.MAX_PARTS + 1), "$.sessions"),
    ]:
        place = upload = copy.deepcopy(whole)
        for key in path[:-1]:
            place = place[key]
        place[path[-1]] = value
        with pytest.raises(InputError, match=re.escape(field)) as raised:
            fleet.take(upload)
        assert "hunter2" not in str(raised.value)
    for body in (b"", b"\xff", b"[]", b"[" * 100_000, b" " * (upload_format.MAX_BYTES + 1)):
        with pytest.raises(InputError):
            receive(fleet.database, body, 0, agent=None, is_admin=True)
    assert fleet.rows("projects", "id") == []


def test_thirty_sessions_take_as_many_queries_as_three(fleet, new_host):
    queries, counts = [], []
    event.listen(fleet.database._engine, "before_cursor_execute", lambda *_: queries.append(1))
    for size in (1, 3, 30):
        host = new_host(f"host{size}", agent=f"agent{size}")
        host.learn(*(host.fixed(str(number)) for number in range(size)))
        for number in range(size):
            content = report(SOLVED, at=LATELY + number, cost=0.1, task_id=f"T-{size}-{number}")
            host.write_report(content, str(number))
        host("sync", host.folder / "agents")
        upload = host.upload()
        queries.clear()
        assert fleet.take(upload, host.agent).sessions == 2 * size
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_a_finding_of_a_check_on_a_host_reaches_the_fleet(fleet, east, redis_server):
    redis_server.client.xadd("triggers.tester", {"task": "x", "hook_origin_depth": 2})
    east("fleet", "check", status=3)
    fleet.take(east)
    assert [one.category for one in fleet.patterns()] == ["loop:hook"]


def test_reports_of_two_tasks_under_one_name_are_two_sessions(fleet):
    for task in ("S1", "S2", "S2"):
        fleet.post(report(at=None, task_id=task), "latest")
    assert fleet.rows("sessions", "task_id") == ["S1", "S2"]


def test_a_name_that_only_hosts_own_projects_have_does_not_turn_a_report_away(fleet, new_host):
    for host in (new_host("a", remote=""), new_host("b", remote="")):
        host.learn(host.fixed())
        fleet.take(host)
    assert fleet.post(report(SOLVED, at=LATELY)).ingested == 1
    assert "name:app" in fleet.rows("projects", "key")


def test_a_project_that_was_imported_is_joined_by_its_name(fleet, oncebitten, new_host):
    fleet.post(report(SOLVED, at=LATELY))
    person = new_host("person", remote="")
    person.learn(person.fixed())
    oncebitten("import", "-", stdin=person("export", "--all").stdout)
    reporter = new_host("reporter", remote="")
    reporter.report(report(SOLVED, at=LATELY, task_id="T-2"), "2")
    fleet.take(reporter)
    assert fleet.pattern().occurrences == 3
