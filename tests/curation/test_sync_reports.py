import os
import shutil

import pytest
from sqlalchemy import event

from oncebitten.core.identity import report_session_id
from oncebitten.core.session import Report
from oncebitten.ingest.reports import fields
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.store.schema import knowledge_patterns
from tests.support import stories
from tests.support.reports import REFUSED, SOLVED, UNSOLVED, Fleet, report
from tests.support.stories import ERROR, FIX, NOW
from tests.support.transcripts import START


@pytest.fixture
def fleet(database, tmp_path, oncebitten):
    return Fleet(database, tmp_path)


def counts(done):
    return done.ingested, done.unchanged


def test_report_is_a_session_with_one_learning_for_each_distinct_error(fleet):
    again = REFUSED.replace("6379", "6381")
    done = fleet.sync(report(REFUSED, again, UNSOLVED, SOLVED, work_type="infrastructure"))
    assert (counts(done), done.warnings) == ((1, 0), [])
    names = "id agent_name task_id work_type outcome cost tokens turns tools_used ended_at"
    assert fleet.rows("sessions", *names.split()) == [
        (
            *(report_session_id("builder", "COMP-1.md"), "builder", "T-1", "infrastructure"),
            *("partial", 1.0, 1000, 5, ["Bash"], START),
        )
    ]
    assert fleet.rows("session_learnings", "symptom", "solution", "confidence") == [
        (ERROR, FIX, 0.5),
        (REFUSED, None, 0.1),
    ]


def test_session_without_errors_has_no_learning_but_counts_as_reported(fleet):
    path = fleet.write(report(outcome="success"))
    fleet.sync()
    assert fleet.rows("sessions", "path") == [str(path)]
    assert fleet.rows("session_learnings", "symptom") == []


def test_missing_fields_warn_and_the_rest_is_ingested(fleet):
    path = fleet.write(report(REFUSED, at=None, cost=None, turns=None))
    os.utime(path, (START + 7, START + 7))
    assert fleet.sync().warnings == [(str(path), "it gives no cost, turns; the rest was ingested")]
    assert fleet.rows("session_learnings", "agent_name", "created_at") == [("builder", START + 7)]


def test_unchanged_report_is_not_parsed_again_even_when_touched(fleet, monkeypatch):
    path = fleet.write(report(REFUSED))
    fleet.sync()
    monkeypatch.delattr(fields, "parse")
    assert counts(fleet.sync()) == (0, 1)
    os.utime(path, (1, 1))
    assert counts(fleet.sync()) == (0, 1)


def test_copied_moved_and_deleted_reports_count_once(fleet):
    path = fleet.write(report(REFUSED))
    shutil.copy(path, path.with_name("COMP-1 copy.md"))
    assert counts(fleet.sync()) == (1, 1)
    path.rename(fleet.folder / path.name)
    assert counts(fleet.sync()) == (0, 2)
    assert counts(fleet.sync()) == (0, 2)
    shutil.rmtree(fleet.folder / "builder")
    (fleet.folder / path.name).write_text(report(REFUSED, turns=9))
    assert counts(fleet.sync()) == (1, 0)
    assert fleet.rows("sessions", "turns") == [9]
    assert fleet.rows("session_learnings", "symptom") == [REFUSED]


def test_old_copy_does_not_wind_a_session_back_but_an_edit_may(fleet):
    fleet.sync(report(turns=1))
    fleet.sync(report(turns=2))
    assert counts(fleet.sync(report(turns=1), name="backup")) == (0, 2)
    assert fleet.rows("sessions", "turns") == [2]
    fleet.sync(report(turns=1))
    assert fleet.rows("sessions", "turns") == [1]


def test_same_name_or_task_does_not_make_the_same_session(fleet):
    fleet.write(report(REFUSED))
    fleet.write(report(REFUSED), agent="tester")
    fleet.write(report(REFUSED, project="web"), agent="web/builder")
    fleet.write(report(REFUSED, at=START + 60), name="retry")
    fleet.write(report(REFUSED, at=START + 120), agent="next-run/builder")
    assert counts(fleet.sync()) == (5, 0)
    assert len(fleet.rows("session_learnings", "session_id")) == 5


def test_another_run_that_writes_over_a_report_is_another_session(fleet):
    fleet.sync(report(REFUSED))
    fleet.sync(report(REFUSED, task_id="T-2", at=START + 60))
    assert fleet.rows("sessions", "task_id") == ["T-1", "T-2"]


def test_changed_report_adds_solves_and_removes_errors(fleet):
    for errors, expected in (
        ([UNSOLVED], [(ERROR, None)]),
        ([SOLVED, REFUSED], [(ERROR, FIX), (REFUSED, None)]),
        ([UNSOLVED], [(ERROR, None)]),
        ([], []),
    ):
        assert counts(fleet.sync(report(*errors))) == (1, 0)
        assert fleet.rows("session_learnings", "symptom", "solution") == expected
    assert len(fleet.rows("sessions", "id")) == 1


def test_report_that_is_still_being_written_ends_as_a_whole_one(fleet):
    whole = report(SOLVED, session_id="a-session")
    for end in (4, 20, 30, 70, whole.index("named"), whole.index("a-session") + 3, len(whole)):
        fleet.sync(whole[:end])
    assert fleet.rows("sessions", "task_id", "client_session_id") == [("T-1", "a-session")]
    assert fleet.rows("knowledge_patterns", "symptom", "occurrences") == [(ERROR, 1)]


@pytest.mark.parametrize("listing", ["list", "patterns"])
def test_correction_outlives_any_change(fleet, oncebitten, listing):
    fleet.sync(report(REFUSED))
    (shown,) = oncebitten.json(listing, "--all")
    oncebitten("correct", shown["id"], "--correction", "Start Redis first")
    for changed in (report(REFUSED, project="web", agent="tester"), report(project="web")):
        fleet.sync(changed)
        (pattern,) = oncebitten.json("patterns", "--all")
        assert (pattern["project"], pattern["solution"]) == ("web", "Start Redis first")


def test_forgotten_error_stays_forgotten(fleet, oncebitten):
    fleet.sync(report(REFUSED))
    oncebitten("forget", oncebitten.json("list", "--all")[0]["id"])
    fleet.sync(report(REFUSED.replace("6379", "6380"), SOLVED))
    assert fleet.rows("failures", "headline") == [ERROR]


def test_bad_reports_do_not_stop_the_rest(fleet):
    for cwd in ("/a/twin", "/b/twin"):
        fleet.learn(stories.session(len(cwd) + ord(cwd[1]), cwd).bash("ls"))
    fleet.write("", name="empty")
    fleet.write("x" * (2**20 + 1), name="huge")
    fleet.write(report(project="twin"), name="twin")
    fleet.write("", name="binary").write_bytes(b"\0\xff\xfe")
    os.mkfifo(fleet.folder / "COMP-pipe.md")
    (fleet.folder / "COMP-link.md").symlink_to("nowhere")
    (fleet.folder / "circle").symlink_to(".")
    done = fleet.sync(report(REFUSED))
    assert counts(done) == (1, 0)
    assert [message.partition(":")[0] for _, message in done.warnings] == ["not ingested"] * 6


def test_same_error_from_a_report_and_a_transcript_is_one_pattern(fleet):
    fleet.learn(stories.failed())
    fleet.sync(report(ERROR))
    assert fleet.rows("knowledge_patterns", "occurrences", "agents") == [
        (2, ["builder", "claude-code"])
    ]


def sent(number, *errors, **fields):
    content = report(*errors, task_id=f"T-{number}", at=START + 7200 * number, **fields)
    return Report(f"COMP-{number}.md", "builder", content)


def test_sent_report_is_updated_and_opens_no_path(fleet):
    transcript = stories.failed().write(fleet.folder / "run.jsonl")
    first = sent(1, transcript=str(transcript))
    done = ingest_reports(fleet.database, [first, first, Report("COMP-2.md", "builder", "")], NOW)
    assert counts(done) == (1, 1)
    assert [path for path, _ in done.warnings] == ["COMP-2.md", "COMP-1.md"]
    assert counts(ingest_reports(fleet.database, [first], NOW)) == (0, 1)
    assert fleet.rows("failures", "id") == []
    assert counts(
        ingest_reports(fleet.database, [sent(1, REFUSED), sent(1, project="web")], NOW)
    ) == (2, 0)
    assert fleet.rows("sessions", "path") == ["builder/COMP-1.md"] * 2


def test_batch_takes_as_many_queries_whatever_its_size(fleet):
    ingest_reports(fleet.database, [sent(0)], NOW)
    asked = []
    event.listen(fleet.database._engine, "before_execute", lambda *_: asked.append(1))
    totals = []
    for numbers in (range(1, 3), range(3, 53)):
        for errors in ([UNSOLVED, REFUSED], [SOLVED]):
            asked.clear()
            batch = [sent(n, *errors, cost=11, session_id=f"s{n}") for n in numbers]
            assert ingest_reports(fleet.database, batch, NOW).ingested == len(numbers)
            totals.append(len(asked))
    assert totals[:2] == totals[2:]


@pytest.mark.parametrize(
    ("confidence", "solution", "hits"), [(0.8, FIX, 1), (0.79, FIX, 0), (0.9, None, 0)]
)
def test_learning_of_a_trusted_and_solved_pattern_is_a_hit(fleet, confidence, solution, hits):
    fleet.sync(report(SOLVED))
    with fleet.database.write() as connection:
        connection.execute(
            knowledge_patterns.update().values(confidence=confidence, solution=solution)
        )
    for version in (
        sent(2, UNSOLVED),
        sent(2, SOLVED),
        Report("COMP-1.md", "builder", report(SOLVED, turns=6)),
    ):
        ingest_reports(fleet.database, [version], NOW)
        assert (
            fleet.rows("hits", "session_id") == [report_session_id("builder", "COMP-2.md")] * hits
        )
    assert fleet.rows("session_learnings", "solution") == [FIX, FIX]
    ingest_reports(fleet.database, [sent(2)], NOW)
    assert fleet.rows("hits", "session_id") == []
