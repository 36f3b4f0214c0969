"""From reports, through the store and the snapshot, to the hint."""

import pytest

from oncebitten.browse import subjects
from oncebitten.core.step import Step
from oncebitten.diagnose.steps import diagnose
from oncebitten.fixes.gist import gist_of
from oncebitten.lessons.entries import entries_of, items_of
from oncebitten.lessons.evidence import SimilarFixes
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lookup import Source
from oncebitten.lessons.synthesis import memory_of
from oncebitten.store.touched import Scope
from tests.support.reports import REFUSED, Fleet, report
from tests.support.stories import NOW
from tests.support.transcripts import START

UP = "docker compose up -d redis"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"


class ToldFleet(Fleet):
    count = 0

    def tell(self, error, command, *solutions):
        for solution in solutions:
            self.count += 1
            entry = {"error": error, "command": command, "solution": solution}
            self.write(report(entry, at=START + self.count, task_id=self.count), str(self.count))
        self.sync()

    def memory(self):
        scope = Scope(frozenset(self.rows("failures", "fingerprint")))
        with self.database.read() as connection:
            return memory_of(connection, scope), self.rows("projects", "id")[0]

    def hint(self, command, output):
        found = diagnose(Step(command=command, output=output, status="error", exit_code=1))
        memory, project = self.memory()
        source = Source(entries_of(items_of(memory)).get, project)
        hint = hint_from(source, None, (), FailedCall.diagnosed(found, "/"), NOW)
        return hint and hint.text.partition("this error: ")[2].partition(", last ")[0]

    def pattern(self):
        (pattern,) = subjects.list_patterns(self.database, None, NOW)
        return pattern


def groups(*texts):
    wordings = SimilarFixes()
    return [wordings.group_of(gist_of(text).key) for text in texts]


@pytest.fixture
def told(database, tmp_path, oncebitten):
    return ToldFleet(database, tmp_path)


def test_one_fix_in_many_words_adds_up_and_the_clearest_is_served(told):
    clearest = f"Run `{UP}` before the tests"
    told.tell(REFUSED, "npm test", f"Started redis with {UP}", clearest, UP, f"Ran {UP} first")
    told.tell(REFUSED, "pytest", f"Brought redis up ({UP})")
    assert told.hint("npm test", REFUSED) == f"{clearest} (Reported to work 5 of 5 times"
    assert told.pattern().solution == clearest


def test_one_change_to_many_commands_adds_up(told):
    for script in ("deploy/render.py", "deploy/check.py", "a.py"):
        told.tell(NO_YAML, f"python {script}", f"uv run python {script}")
    assert told.hint("python b.py", NO_YAML) == "uv run python a.py (Reported to work 3 of 3 times"
    assert told.hint("uv run python b.py", NO_YAML) is None


def test_of_different_fixes_the_commonest_is_served_and_then_the_latest(told):
    told.tell(NO_YAML, "python a.py", "Installed pyyaml", "uv sync", "Activated the venv")
    assert told.hint("python a.py", NO_YAML) == "Activated the venv (Reported to work 1 of 1 time"
    told.tell(NO_YAML, "python a.py", "Install the pyyaml package", "poetry install", "Retried")
    assert told.hint("python a.py", NO_YAML).startswith(
        "Install the pyyaml package (Reported to work 2 of 2"
    )


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ("Pin the requests package to 2.28", True),
        ("Pinned requests to 2.31", False),
        ("Do not pin requests to 2.28", False),
        ("Pinned requests to 2.28 and upgraded", False),
        ("Pinned it", False),
    ],
)
def test_prose_is_grouped_only_by_added_detail(other, is_same):
    assert len(set(groups("Pinned requests to 2.28", other))) == 2 - is_same


def test_a_vague_wording_does_not_join_two_fixes():
    vague, old, new = groups("Pinned requests", "Pinned requests to 2.28", "Pin requests to 2.31")
    assert vague == old != new


def test_a_risky_wording_is_held_and_takes_nothing_from_a_harmless_one(told):
    told.tell(REFUSED, "npm test", f"Ran `{UP}` as root")
    assert told.hint("npm test", REFUSED) is None
    assert (told.pattern().solution, told.pattern().withheld) == (None, "it runs as the superuser")
    told.tell(REFUSED, "npm test", UP, f"Ran `{UP}` as root")
    assert told.hint("npm test", REFUSED) == f"{UP} (Reported to work 1 of 1 time"


def test_a_retry_is_resolved_and_flaky_but_no_advice(told):
    told.tell(REFUSED, "npm test", "Retried", "Still failing after retry")
    assert (told.pattern().solution, told.pattern().resolution_rate) == (None, 0.5)
    assert sorted("flaky" in tags for tags in told.rows("session_learnings", "tags")) == [0, 1]


def test_a_general_errors_fix_is_for_the_same_program(told):
    refused = "Connection refused"
    told.tell(refused, "psql", "brew services start postgresql")
    told.tell(refused, "", "Started the proxy")
    told.tell(refused, "curl localhost", "", "")
    assert told.hint("psql -l", refused).startswith("brew services start postgresql")
    assert told.hint("redis-cli ping", refused) is None
    told.tell(refused, "psql", "brew services start postgresql")
    told.tell(refused, "curl localhost", "")
    memory, project = told.memory()
    assert memory.program_of(project, told.pattern().fingerprint) == "psql"


def test_an_error_that_names_its_cause_is_answered_for_any_program(told):
    told.tell(NO_YAML, "python a.py", "uv sync")
    told.tell(REFUSED, "npm test", UP)
    assert told.hint("pytest", NO_YAML).startswith("uv sync")
    assert told.hint("node seed.js", REFUSED).startswith(UP)
    assert told.hint("npm test", REFUSED.replace("6379", "6381")).startswith(UP)
    assert told.hint("node seed.js", REFUSED.replace("6379", "6381")) is None
    assert told.hint("npm test", REFUSED.replace("6379", "5432")) is None


@pytest.mark.parametrize(
    ("error", "command", "fix", "other"),
    [
        ("Permission denied", "./deploy.sh", "chmod +x deploy.sh", "./build.sh"),
        (
            "error: failed to push some refs to 'origin'",
            "git push",
            "git pull --rebase",
            "git push x",
        ),
    ],
)
def test_a_weak_errors_fix_is_for_the_same_command(told, error, command, fix, other):
    told.tell(error, command, fix, fix)
    assert told.hint(command, error) == f"{fix} (Reported to work 2 of 2 times"
    assert told.hint(other, error) is None
    assert (told.pattern().weak, told.pattern().solution) == (True, fix)
    told.tell(error, other, "Changed the owner")
    assert told.hint(command, error).startswith(fix)
    assert told.hint(other, error).startswith("Changed the owner")
    assert told.pattern().solution is None
