"""What an agent is given, and what becomes of its task."""

import os
import sys

import pytest

from tests.support import shop
from tests.support.command import PROGRAM, finish
from tests.support.executors import GROUP, STREAM, is_alive
from tests.support.fakes import Fakes
from tests.support.ports import eventually


def test_a_task_is_run_reported_acknowledged_and_stored(fleet, database):
    fields = {"work_type": "infrastructure", "project": "shop", "source_agent": "lead"}
    fleet.add("state(cost=1.25, tokens=40, turns=3)", task_id="T-1", critical=1, **fields)
    tally = fleet.drain()
    assert (tally["done"], tally["cost"]) == (1, 1.25)
    assert tally["reports"] == [str(path) for path in fleet.outbox.iterdir()]
    [run] = fleet.runs()
    assert run["prompt"] == "run state(cost=1.25, tokens=40, turns=3)"
    names = "AGENT TASK_ID WORK_TYPE PROJECT CRITICAL SOURCE_AGENT HOOK_ORIGIN_DEPTH"
    given = [run[f"ONCEBITTEN_{name}"] for name in names.split()]
    assert given == ["builder", "T-1", "infrastructure", "shop", "1", "lead", "0"]
    assert not os.path.exists(run["ONCEBITTEN_PROMPT_FILE"])
    stored = fleet.stored("sessions", "task_id", "agent_name", "outcome", "cost", "tokens", "turns")
    assert stored == [("T-1", "builder", "success", 1.25, 40, 3)]
    assert "warning" not in fleet.said
    assert fleet.pending() == []
    # It has published nothing, and left nothing of its own behind.
    assert sorted(fleet.redis.keys()) == ["ge:hook:graph:lead", STREAM]
    assert fleet.redis.xinfo_consumers(STREAM, GROUP) == []


def test_the_outbox_is_in_the_home_folder_unless_one_is_given(fleet, oncebitten, home):
    fleet.add()
    fleet.add()
    done = oncebitten("dispatch", "--agent", "builder", "--once", "--", "true")
    assert done.stderr.endswith("1 task done.\n")
    assert len(list(home.glob(".oncebitten/agents/builder/outbox/COMP-*.md"))) == 1
    assert fleet.redis.xinfo_groups(STREAM)[0]["lag"] == 1


@pytest.mark.parametrize(
    ("task", "prompt"),
    [
        ("Say $(touch x) `touch x`; touch x {prompt}",) * 2,
        ("--help me", "Task:\n--help me"),
        ("resume", "Task:\nresume"),
        ("half\0 of it", "half\ufffd of it"),
    ],
)
def test_a_prompt_in_an_argument_is_only_text(fleet, home, task, prompt):
    fleet.add(task=task)
    fleet.drain(command=[*fleet.command, "{prompt}"])
    assert [run["prompt"] for run in fleet.runs()] == [prompt]
    assert not (home / "x").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on one argument is Linux's")
def test_a_prompt_too_long_for_an_argument_stops_only_its_own_task(fleet):
    fleet.add(task="a " * 100_000)
    fleet.add(task_id="next")
    fleet.drain(command=[*fleet.command, "{prompt}"])
    assert "too long for an argument" in fleet.dead()[0]["reason"]
    assert fleet.ran() == ["next"]


def test_a_task_id_picks_no_path(fleet, tmp_path):
    fleet.add(task_id="../../x/\n.md", project="../../y", extra="ignored")
    fleet.drain()
    [report] = tmp_path.rglob("*.md")
    assert report.parent == fleet.outbox
    assert fleet.stored("sessions", "task_id") == [("../../x/ .md",)]


def test_entries_that_cannot_be_run_become_dead_letters(fleet):
    fleet.redis.xadd(STREAM, {b"\xff": b"\xfe"})
    fleet.add(task=" ")
    fleet.add(task="x" * (2**20 + 1))
    fleet.add(hook_origin_depth="deep")
    fleet.add(task_id="x" * 201)
    fleet.add(task="x" * 2**20, task_id="x" * 200)
    assert fleet.drain()["dead_lettered"] == 5
    assert [one["reason"] for one in fleet.dead()] == [
        "the entry has no task",
        "the task is empty",
        "the task is longer than 1 MiB",
        "hook_origin_depth is not a whole number from 0 to 999999999",
        "task_id is longer than 200 characters",
    ]
    assert fleet.ran() == ["x" * 200]
    assert fleet.pending() == []


def test_a_task_that_keeps_failing_is_given_up_and_every_attempt_is_paid_for(fleet):
    entry_id = fleet.add("state(cost=attempt / 4); sys.exit(7)", task_id="T-1")
    fleet.add("sys.exit(attempt < 2)", task_id="T-2")
    tally = fleet.drain()
    assert (tally["done"], tally["failed"], tally["dead_lettered"]) == (1, 4, 1)
    [letter] = fleet.dead()
    assert letter["reason"] == "it did not succeed in 3 attempts; the last ended with exit status 7"
    assert (letter["entry_id"], letter["attempts"], letter["task_id"]) == (entry_id, "3", "T-1")
    assert fleet.stored("sessions", "task_id", "outcome", "cost") == [
        ("T-1", "failure", 0.25),
        ("T-1", "failure", 0.5),
        ("T-1", "failure", 0.75),
        ("T-2", "failure", 0),
        ("T-2", "success", 0),
    ]
    assert fleet.pending() == []


def test_a_retry_waits_its_turn_while_later_tasks_run(fleet):
    fleet.add("sys.exit(1)", task_id="T-1")
    fleet.add(task_id="T-2")
    fleet.drain("--retry-after", 3600, "--max-tasks", 2)
    assert fleet.ran() == ["T-1", "T-2"]
    assert fleet.pending() == ["(retrying)"]


def test_a_crash_is_a_failure(fleet):
    fleet.add("os.kill(os.getpid(), 9)")
    fleet.drain("--max-attempts", 1)
    assert fleet.dead()[0]["reason"].endswith("exit status 137")


def test_a_run_that_takes_too_long_is_killed_though_it_ignores_sigterm(fleet):
    fleet.add()
    script = "trap '' TERM; echo $$ > pid; while :; do sleep 1; done"
    fleet.drain("--max-attempts", 1, "--timeout", 1, command=["sh", "-c", script])
    assert fleet.dead()[0]["reason"].endswith("timed out after 1 s")
    assert "timed out" in fleet.reports()[0]["errors_encountered"][0]["error"]
    with open("pid") as file:
        assert not is_alive(int(file.read()))


def test_what_an_agent_leaves_running_in_its_group_is_ended(fleet):
    fleet.add("(here / 'pid').write_text(str(subprocess.Popen(['sleep', '600']).pid))")
    assert fleet.drain()["done"] == 1
    eventually(lambda: not is_alive(int((fleet.folder / "pid").read_text())))


@pytest.mark.skipif(sys.platform != "linux", reason="descendants are found through /proc")
def test_what_a_failed_agent_detached_does_not_run_beside_the_retry(fleet):
    child = "subprocess.Popen(['sleep', '600'], start_new_session=True)"
    fleet.add(f"(here / 'pid').write_text(str({child}.pid)); sys.exit(1)")
    fleet.drain("--once")
    eventually(lambda: not is_alive(int((fleet.folder / "pid").read_text())))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["no-such-agent"], "command not found"),
        (["./broken"], "no such file or directory"),
        (["sh", "-c", "{prompt}"], "tasks would be run as commands"),
    ],
)
def test_a_command_that_cannot_be_started_leaves_the_task_queued(fleet, home, command, reason):
    (home / "broken").write_text("#!/no/such/interpreter\n")
    (home / "broken").chmod(0o755)
    fleet.add()
    fleet.drain(command=command, status=2)
    assert reason in fleet.said
    fleet.drain("--max-attempts", 1)
    assert [(one["outcome"], one["attempt"]) for one in fleet.reports()] == [("success", 1)]


def test_an_outbox_that_cannot_be_written_takes_no_task(fleet):
    fleet.outbox.parent.write_text("a file")
    fleet.drain(status=2)
    assert "--outbox" in fleet.said


def test_the_fleets_keys_are_kept_from_the_agent(fleet, postgresql_server, monkeypatch):
    token = Fakes().hex()
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    for name in ("ONCEBITTEN_TOKEN", "A_COPY"):
        monkeypatch.setenv(name, token)
    monkeypatch.setenv("MODEL_KEY", "its own")
    names = {"ONCEBITTEN_DATABASE_URL", "ONCEBITTEN_TOKEN", "ONCEBITTEN_REDIS_URL"}
    names |= {"A_COPY", "MODEL_KEY"}
    fleet.add()
    fleet.drain()
    fleet.add()
    fleet.drain("--pass-env", "ONCEBITTEN_TOKEN", "--withhold-env", "ONCEBITTEN_REDIS_URL")
    assert [names & set(run) for run in fleet.runs()] == [
        {"ONCEBITTEN_REDIS_URL", "MODEL_KEY"},
        {"ONCEBITTEN_TOKEN", "MODEL_KEY"},
    ]


def test_our_llm_key_is_kept_from_the_agent_and_its_clients_own_is_not(fleet, monkeypatch):
    names, key = {"ONCEBITTEN_LLM_API_KEY", "ANTHROPIC_API_KEY"}, Fakes().hex()
    for name in names:
        monkeypatch.setenv(name, key)
    fleet.add()
    fleet.drain()
    assert [names & set(run) for run in fleet.runs()] == [{"ANTHROPIC_API_KEY"}]


def test_a_chain_is_counted_without_the_agents_help(fleet):
    words = [*PROGRAM, "enqueue", "x", "--agent", "tester", "--depth", "0", "--source-agent", "me"]
    code = f"sys.exit(subprocess.call({words!r}))"
    fleet.add(code)
    fleet.add(code, hook_origin_depth=1)
    fleet.drain("--max-attempts", 1)
    [(_, fields)] = fleet.redis.xrange("triggers.tester")
    assert (fields["source_agent"], fields["hook_origin_depth"]) == ("builder", "1")
    assert [one["exit_status"] for one in fleet.reports()] == [0, 3]


def test_the_briefing_comes_before_the_task_and_is_recorded(
    fleet, database, oncebitten, tmp_path, monkeypatch
):
    project = shop.make(tmp_path / "shop")
    shop.teach(oncebitten, project)
    if database.is_shared:  # another host, which has no snapshot yet
        monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "other"))
    fleet.add(task=shop.TASK, project="shop")
    fleet.drain()
    briefing, task = fleet.runs()[0]["prompt"].split("\n\nTask:\n")
    assert shop.FIX in briefing
    assert task == shop.TASK
    [(session_id,)] = fleet.stored("reports", "session_id")
    assert fleet.stored("injections", "session_id", "kind") == [(session_id, "briefing")]
    health = oncebitten.json("health", "--project", "shop")
    assert health["metrics"]["reporting_rate"]["value"] == 1


def test_output_is_passed_on_and_never_held_whole(fleet, oncebitten):
    megabytes = 300
    status = "Path(f'/proc/{Path(f\"/proc/{os.getppid()}/stat\").read_text().split()[3]}/status')"
    flood = f"[os.write(2, bytes(2**20)) for _ in range({megabytes})]"
    fleet.add(f"print('out'); {flood}; (here / 'status').write_text({status}.read_text())")
    words = "dispatch", "--agent", "builder", "--once", "--", *fleet.command
    with open(os.devnull, "wb") as nowhere:
        assert finish(oncebitten.start(*words, stderr=nowhere))[0] == b"out\n"
    peak_kb = int((fleet.folder / "status").read_text().split("VmHWM:")[1].split()[0])
    assert peak_kb < megabytes * 1024 / 2


def test_a_new_group_beside_another_is_warned_of(fleet):
    fleet.add()
    fleet.redis.xgroup_create(STREAM, "theirs", "$")
    fleet.drain()
    assert "fleet.group" in fleet.said


def test_an_unknown_option_of_the_redis_url_is_bad_input(oncebitten, redis_server, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_REDIS_URL", f"{redis_server.url}?foo=1")
    said = oncebitten("enqueue", "x", "--agent", "builder", status=2).stderr
    assert "ONCEBITTEN_REDIS_URL" in said
    assert redis_server.password not in said
