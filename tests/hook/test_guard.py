"""From transcripts, through `learn`, to what the real hook stops and briefs."""

import json
import time

import pytest

from oncebitten.core.pattern import DAY_S
from oncebitten.install.targets import CLIENTS
from tests.support.stories import ERROR, FAILING, FIX, write_history
from tests.support.transcripts import ClaudeCode

NO_GLOB = "zsh:1: no matches found: --include=*.{}"


class Machine:
    def __init__(self, oncebitten, hook, folder):
        self.run, self.hook, self.folder, self.count = oncebitten, hook, folder, 0
        self.start = time.time() - DAY_S

    def session(self, *calls, cwd=None, task="Carry on"):
        self.count += 1
        name, at = f"session-of-number-{self.count:04}", self.start + 600 * self.count
        story = ClaudeCode(name, cwd=str(cwd or self.hook.project), at=at).prompt(task)
        for call in calls:
            story.bash(*call)
        return story

    def learn(self, *sessions):
        self.run("learn", write_history(self.folder, *sessions))

    def teach(self, times=2, calls=((FAILING, ERROR, 1), (FIX, "done")), **more):
        self.learn(*(self.session(*calls, **more) for _ in range(times)))

    def stop(self, command, session=None):
        self.count += 1
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        event = self.hook.event("PreToolUse", **call, session_id=session or f"new-{self.count}")
        stdout, stderr = self.hook(event)
        assert not stderr
        return stdout and json.loads(stdout)["hookSpecificOutput"]["permissionDecisionReason"]

    def briefing(self, task="Draw a logo"):
        self.count += 1
        return self.hook.hint(self.hook.prompt(task, session_id=f"new-{self.count}")) or ""


@pytest.fixture
def machine(oncebitten, hook, tmp_path, monkeypatch):
    monkeypatch.chdir(hook.project)
    return Machine(oncebitten, hook, tmp_path / "history")


def quoted(extension):
    grep = "grep -rn total src --include={}"
    failing = grep.format(f"*.{extension}"), NO_GLOB.format(extension), 1
    return failing, (grep.format(f"'*.{extension}'"), "src/cart: total")


def test_a_proven_command_is_stopped_once_and_its_near_misses_never(machine, database):
    machine.teach(1)
    assert not machine.stop(FAILING)
    machine.teach(1)
    reason = machine.stop(f"{FAILING} 2>&1 | tail -5", "one")
    assert "`uv run python`" in reason
    assert "same command again runs it" in reason
    assert not machine.stop(FAILING, "one")
    for command in (FIX, "python other.py", f"uv sync && {FAILING}", f"echo '{FAILING}'"):
        assert not machine.stop(command)
    assert not machine.stop(f"cd docs && {FAILING}")
    assert machine.stop(FAILING)


def test_it_backs_off_once_the_second_try_has_worked(machine):
    machine.teach()
    assert machine.stop(FAILING, "one")
    machine.hook(machine.hook.success("ls", "a", session_id="one"))
    assert machine.stop(FAILING, "two")
    machine.hook(machine.hook.success(FAILING, "done", session_id="one"))
    assert not machine.stop(FAILING)


def test_it_backs_off_when_a_transcript_shows_the_command_working_until_it_fails_again(machine):
    machine.teach()
    machine.learn(machine.session((FAILING, "done")))
    assert not machine.stop(FAILING)
    machine.teach(1)
    assert not machine.stop(FAILING)
    machine.teach(1)
    assert machine.stop(FAILING)


def test_a_step_that_mends_a_state_stops_nothing_and_is_briefed(machine):
    diff = "Checking formatting...\n[warn] a.js\n[warn] Code style issues found in the above file."
    check = "npm run check"
    machine.teach(3, ((check, diff, 1), ("npm run format", "a.js"), (check, "ok")))
    assert not machine.stop(check)
    assert "Run `npm run format` first" in machine.briefing()


def test_a_refused_flag_is_stopped_whatever_else_the_command_has(machine):
    refused = "Error: unknown flag: --limit"
    machine.teach(2, (("ledger list --limit 5", refused, 1), ("ledger list", "3 rows")))
    assert "without `--limit`" in machine.stop("ledger list --all --limit=20")
    assert not machine.stop("ledger list --all")
    assert not machine.stop("ledger show --limit 5")


def test_a_wrap_is_widened_to_its_tool_only_by_unlike_commands(machine):
    def calls(file):
        return (f"pytest {file}", ERROR, 2), (f"uv run pytest {file}", "1 passed")

    machine.teach(2, calls("a.py"))
    assert (bool(machine.stop("pytest a.py")), machine.stop("pytest c.py")) == (True, "")
    machine.teach(1, calls("b.py"))
    assert "uv run pytest" in machine.stop("pytest c.py")


def test_a_machines_cause_is_one_lesson_in_all_its_wordings_and_projects(machine, tmp_path):
    for number, extension in enumerate(("py", "go", "rs")):
        assert not machine.briefing()
        machine.teach(1, quoted(extension), cwd=tmp_path / f"project{number}")
        assert "Quote" in machine.stop("rg -l x; grep -r tax . --include=*.ts")
    assert "Met in 3 sessions" in machine.briefing()
    assert not machine.stop("grep -r tax . --include='*.ts'")


def test_one_session_with_three_wordings_is_one_witness(machine):
    machine.teach(1, [call for extension in ("py", "go", "rs") for call in quoted(extension)])
    assert not machine.briefing()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_store_that_hosts_share_enforces_no_machines_lesson(machine, database):
    machine.teach(3, quoted("py"))
    assert not machine.stop(quoted("py")[0][0])
    assert not machine.briefing()


def test_a_lesson_that_is_marked_wrong_is_neither_enforced_nor_briefed(machine):
    machine.learn(*(machine.session(*quoted(one)) for one in ("py", "go", "rs", "ts")))
    name = machine.stop(quoted("py")[0][0]).partition("(lesson ")[2][:8]
    machine.run("invalidate", name)
    assert (machine.stop(quoted("py")[0][0]), machine.briefing()) == ("", "")
    machine.run("invalidate", name, "--undo")
    assert machine.stop(quoted("py")[0][0])


def test_a_command_that_breaks_two_things_is_stopped_once_for_both(machine):
    machine.teach()
    machine.run("rule", "add", "npm install*", "--say", "This project uses pnpm")
    reason = machine.stop(both := f"{FAILING}; npm install", "one")
    assert reason.index("uses pnpm.") < reason.index("uv run")
    assert not machine.stop(both, "one")
    machine.hook(machine.hook.success(both, "done", session_id="one"))
    assert "uses pnpm" in machine.stop("npm install")  # a rule never backs off


def test_approved_only_leaves_rules_and_corrections(machine):
    machine.teach(3)
    machine.run("rule", "add", "npm install*", "--say", "This project uses pnpm")
    machine.hook.configure("[sharing]\napproved_only = true\n")
    assert not machine.stop(FAILING)
    assert machine.stop("npm install")
    assert ("pnpm" in machine.briefing(), "uv run" in machine.briefing("python")) == (True, False)
    (pattern,) = machine.run.json("patterns")
    machine.run("correct", pattern["id"], "--correction", "Use `hatch run python`.")
    assert "hatch" in machine.stop(FAILING)
    assert "hatch" in machine.briefing()


def test_standing_lessons_come_costliest_first_after_those_of_the_task(machine):
    def calls(target, looks):
        missing = f"make: *** No rule to make target '{target}'.  Stop."
        looked = [("ls", "a")] * looks
        return (f"make {target}", missing, 2), *looked, (f"make -C app {target}", "ok")

    for target, looks in (("lint", 0), ("test", 2), ("types", 1)):
        machine.teach(3, calls(target, looks))
        pattern = next(p for p in machine.run.json("patterns") if target in p["symptom"])
        machine.run("correct", pattern["id"], "--correction", f"Use `just {target}`.")
    for task, wanted in (("Draw", ["test", "types", "lint"]), ("lint", ["lint", "test", "types"])):
        lines = machine.briefing(task).split("`just ")[1:]
        assert [line.partition("`")[0] for line in lines] == wanted


def test_a_lesson_of_one_kind_of_work_is_briefed_once_unrelated_tasks_have_met_it(machine):
    calls = ("ledger list --limit 5", "Error: unknown flag: --limit", 1), ("ledger list", "3 rows")
    machine.teach(3, calls, task="Reconcile the ledger")
    assert (machine.briefing(), "--limit" in machine.briefing("Fix the ledger")) == ("", True)
    tasks = "Add a cart", "Sort the tags", "Speed up search"
    machine.learn(*(machine.session(*calls, task=task) for task in tasks))
    assert "--limit" in machine.briefing()


def test_replay_shows_each_stop_from_earlier_sessions_and_each_briefing(machine):
    fixing = (FAILING, ERROR, 1), (FIX, "done")
    sessions = [machine.session(*fixing) for _ in range(4)]
    sessions += [machine.session((FAILING, "done"), (FAILING, "done")), machine.session(*fixing)]
    folder = write_history(machine.folder, *sessions)
    stops = machine.run.json("replay", folder, "--stops")
    assert [(one["session_id"][-1], one["failed"]) for one in stops] == [
        ("3", True),
        ("4", True),
        ("5", False),
        ("5", False),
    ]
    assert "4 calls, of which 2 did fail" in machine.run("replay", folder, "--stops").stdout
    briefings = [one["briefing"] for one in machine.run.json("replay", folder)]
    assert briefings[:3] == [None] * 3
    assert "Run it as `uv run python`" in briefings[3]


def test_a_command_is_stopped_only_in_the_folder_where_it_failed(machine):
    top = machine.hook.project
    (top / ".git").mkdir()
    (top / ".git/HEAD").touch()
    machine.teach(2, ((f"cd {top}/web && {FAILING}", ERROR, 1), (f"cd {top}/web && {FIX}", "ok")))
    for stopped in ("cd web", f"cd {top}/web/", "cd api/../web"):
        assert machine.stop(f"{stopped} && {FAILING}")
    for passed in ("true", f"cd {top}/api", "cd /tmp/web", "cd $APP/web", "cd web && cd -"):
        assert not machine.stop(f"{passed} && {FAILING}")


def test_a_shells_cause_is_enforced_only_for_the_client_that_met_it(machine):
    machine.teach(1, quoted("py"))
    event = CLIENTS["gemini-cli"].before_event(quoted("py")[0][0], str(machine.hook.project))
    assert machine.hook(event, "gemini-cli") == ("", "")
    assert machine.stop(quoted("py")[0][0])


def test_another_machines_error_is_no_fact_about_this_one(machine):
    missing = "bash: line 1: python: command not found"
    machine.teach(3, (("ssh db 'python x.py'", missing, 127), ("ssh db 'python3 x.py'", "ok")))
    assert "There is no" not in machine.briefing()


@pytest.mark.parametrize(
    ("error", "correction", "is_stopped"),
    [
        ("bash: pytest: command not found", "Use `make test`.", True),
        (ERROR, "bin/migrate && pytest", False),
        ("E   assert 1 == 2\nFAILED a.py::test_a - assert 1 == 2", "Use `pytest -p fresh`.", False),
    ],
    ids=["another command", "a step", "a bug"],
)
def test_a_correction_stops_only_a_command_that_it_replaces(machine, error, correction, is_stopped):
    machine.teach(2, (("pytest", error, 1),))
    machine.run("correct", machine.run.json("patterns")[0]["id"], "--correction", correction)
    assert (correction in machine.stop("pytest")) == is_stopped


def test_a_correction_of_a_known_cause_is_what_its_stop_then_says(machine):
    machine.teach(3, quoted("py"))
    machine.run("correct", machine.run.json("patterns")[0]["id"], "--correction", "Use `rg -g`.")
    assert machine.stop(quoted("py")[0][0]).count("Use `rg -g`. None") == 1
    assert ("rg -g" in machine.briefing(), "Quote" in machine.briefing()) == (True, False)


def test_it_backs_off_when_a_missing_program_gets_as_far_as_a_bug(machine):
    machine.teach(2, (("pytest", "bash: pytest: command not found", 127), ("uv run pytest", "ok")))
    assert machine.stop("pytest -q")
    machine.teach(1, (("pytest", "E   assert 1 == 2\nFAILED a.py::test_a - assert 1 == 2", 1),))
    assert not machine.stop("pytest -q")


@pytest.mark.parametrize(
    "stop", ['runs = "npm ci"', 'words = ["npm ci"]', 'program = "npm"\nhas = ["ci"]']
)
def test_a_stop_that_a_person_wrote_means_what_it_says(machine, stop):
    file = machine.hook.project / ".oncebitten/lessons/pnpm.toml"
    file.parent.mkdir(parents=True)
    file.write_text(f'fix = "Use pnpm."\n[stop]\n{stop}\n')
    machine.run("trust")
    assert "pnpm.toml says that it fails" in machine.stop("npm ci")
    assert not machine.stop("npm test; echo ci")
