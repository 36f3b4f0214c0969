"""What a report says of a run."""

import pytest

from oncebitten.fleet.executor.report import text_of
from oncebitten.ingest.reports import fields as report_fields
from tests.support import shop
from tests.support.executors import claude_call, claude_result, printing
from tests.support.fakes import Fakes, leaks
from tests.support.stories import ERROR, FAILING, FIX

USAGE = f"usage: render.py [-h] --theme THEME\nrender.py: error: {shop.ERROR}"
FAILED = claude_call(1, shop.FAILING, f"Exit code 2\n{USAGE}", True)
FIXED = claude_call(2, f"{shop.FAILING} {shop.FIX}", "rendered in dark", False)


def test_a_clients_stream_gives_cost_errors_and_fixes(fleet, database, oncebitten):
    fleet.add(printing(*FAILED, *FIXED, claude_result(0.42)), project="shop")
    fleet.drain()
    [report] = fleet.reports()
    told = [report[name] for name in ("client", "session_id", "cost", "tokens", "turns")]
    assert told == ["claude-code", "s-1", 0.42, 900, 2]
    [error] = report["errors_encountered"]
    assert (error["error"], error["command"]) == (USAGE, shop.FAILING)
    assert shop.FIX in error["solution"]
    assert fleet.stored("sessions", "cost") == [(0.42,)]
    [failure] = oncebitten.json("list", "--project", "shop")
    assert failure["fix_kind"] == "command"
    assert "warning" not in fleet.said


def test_a_briefing_is_judged_by_what_the_stream_shows(fleet, oncebitten, tmp_path):
    shop.teach(oncebitten, shop.make(tmp_path / "shop"))
    fleet.add(f"'{shop.TASK}'; {printing(*FIXED, claude_result(0.1))}", project="shop")
    fleet.drain()
    assert fleet.stored("injections", "matched") == [(True,)]


def test_runs_in_one_resumed_session_are_each_paid_for(fleet):
    fleet.add(printing(claude_result(1)))
    fleet.add(printing(claude_result(2)))
    fleet.drain()
    assert fleet.stored("sessions", "cost") == [(1,), (2,)]


def test_a_client_that_gives_up_says_why(fleet):
    ending = claude_result(0, is_error=True, result="API Error: 429 rate limit exceeded")
    fleet.add(f"{printing(ending)}; sys.exit(1)")
    fleet.drain("--max-attempts", 1)
    assert fleet.stored("knowledge_patterns", "category") == [("api:ratelimit",)]


def test_any_other_command_fails_with_the_end_of_its_output(fleet, oncebitten):
    fleet.add("print('working\\n' * 100_000, flush=True); import yaml")
    fleet.add(f"print({ERROR!r})")
    fleet.drain("--max-attempts", 1)
    [pattern] = oncebitten.json("patterns")
    assert (pattern["symptom"], pattern["occurrences"]) == (ERROR, 1)


def test_an_echoed_briefing_is_no_error(fleet, oncebitten, tmp_path):
    shop.teach(oncebitten, shop.make(tmp_path / "shop"))
    fleet.add(task=shop.TASK, project="shop")
    fleet.drain("--max-attempts", 1, command=["sh", "-c", "cat; exit 1"])
    assert shop.ERROR not in str(fleet.reports())


def test_a_home_made_agent_states_its_errors_but_not_who_it_is(fleet, oncebitten):
    errors = [{"error": ERROR, "command": FAILING, "solution": FIX}]
    own = f"outcome='partial', cost='a lot', errors_encountered={errors!r}"
    fleet.add(f"state({own}, agent='other', task_id='T-9', transcript='x')", task_id="T-1")
    assert fleet.drain()["done"] == 1
    [report] = fleet.reports()
    assert report["errors_encountered"] == errors
    assert (report["agent"], report["task_id"], report["outcome"]) == ("builder", "T-1", "partial")
    assert "transcript" not in report
    assert "the agent's report file: cost is not" in fleet.said
    assert oncebitten.json("patterns")[0]["resolution_rate"] == 1


def test_no_secret_reaches_a_file_or_the_log(fleet, home):
    secret = Fakes().github_token()
    call = claude_call(1, f"gh api -H 'Authorization: {secret}'", f"Error: {secret} is bad", True)
    stated = f"state(files_modified=['{secret}'], errors_encountered=['Error: {secret} expired'])"
    fleet.add(f"{printing(*call)}; {stated}", task_id=secret, project=secret, work_type=secret)
    fleet.add(f"sys.exit('fatal: no access with {secret}')")
    fleet.drain("--max-attempts", 1)
    assert [len(one["errors_encountered"]) for one in fleet.reports()] == [2, 1]
    files = [path for path in (*home.rglob("*"), *fleet.outbox.iterdir()) if path.is_file()]
    for text in (fleet.said, *(f"{path} {path.read_text('latin-1')}" for path in files)):
        assert not leaks(secret, text)


def test_with_capture_off_a_report_holds_no_text(fleet):
    fleet.configure("[learnings]\nenabled = false\n")
    fleet.add("import yaml")
    fleet.drain("--max-attempts", 1)
    assert "yaml" not in str(fleet.reports())
    assert fleet.reports()[0]["outcome"] == "failure"


@pytest.mark.parametrize(
    "text", ["a\n---\nb: c", "x: 'y' \"z\" \\ # no", "😀 \u2028 \ufffe é", "```\n## Errors\n```"]
)
def test_any_text_is_read_back_as_it_was_written(text):
    fields = {"task_id": text, "cost": 1e-06, "errors_encountered": [{"error": text}]}
    said = report_fields.parse(text_of(fields))
    assert said.values == {"task_id": text, "cost": 1e-06}
    assert [one.error for one in said.errors] == [text]
