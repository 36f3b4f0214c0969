import pytest

from tests.support.sessions import (
    ROOT,
    History,
    advice_of,
    edit,
    failures_of,
    fix_of,
    read,
    sh,
    tool,
)

NO_YAML = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'\n"
TEST_FAILS = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed in 0.2s\n"
TYPE_ERROR = "src/cart.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.\n"
REFUSED = "curl: (7) Failed to connect to localhost port 8080: Connection refused"


def test_a_set_up_step_is_the_fix_and_the_rerun_shows_it():
    fix = fix_of(
        sh("python app.py", NO_YAML, 1),
        sh("ls"),
        sh("git add -A"),
        sh("pip install pyyaml"),
        sh("python app.py", "ok"),
    )
    assert (fix.kind, fix.call_ids, fix.verify_call_id) == ("setup", ("4",), "5")


def test_an_edit_fixes_code_and_is_no_advice():
    fix = fix_of(
        sh("tsc", TYPE_ERROR, 2),
        read("src/cart.ts"),
        edit("README.md"),
        edit("src/cart.ts"),
        sh("tsc"),
    )
    assert (fix.kind, fix.call_ids, fix.remedy) == ("edit", ("4",), None)
    assert fix.summary == "Edited src/cart.ts"


def test_what_did_not_clear_it_is_noted_as_tried():
    first, second = failures_of(
        sh("python app.py", NO_YAML, 1),
        sh("pip install yaml-tools"),
        sh("python app.py", NO_YAML, 1),
        sh("pip install pyyaml"),
        sh("python app.py", "ok"),
    )
    assert first.tried == ("Ran `pip install yaml-tools`",)
    assert first.fix.call_ids == second.fix.call_ids == ("4",)
    assert first.wasted_calls + second.wasted_calls == 4


def test_the_error_behind_a_pipe_is_a_second_failure_and_no_fix():
    found = failures_of(sh("pytest", NO_YAML, 1), sh("pytest 2>&1 | tail", NO_YAML))
    assert [failure.fix for failure in found] == [None, None]
    assert found[0].problem.fingerprint == found[1].problem.fingerprint


@pytest.mark.parametrize(
    "later",
    [
        [sh("git status", "clean"), sh("ls", "a")],
        [sh("python app.py >/dev/null 2>&1 || true")],
        [sh("python app.py 2>/dev/null | head -1", "starting")],
        [sh("python app.py | head -1", "starting")],
        [sh("pip install pyyaml")],
        [sh("pip install pyyaml"), sh("python app.py", status="cancelled")],
        [sh("pip install pyyaml"), sh("python app.py", status="unknown")],
        [sh("python other.py", "ok")],
        [sh("python app.py --help", "usage: app")],
        [sh("python app.py", "ok", prompt=2)],
        [tool("Task", "other", {"prompt": "mend it"}), sh("python app.py", "ok")],
    ],
)
def test_coming_next_is_no_evidence(later):
    assert fix_of(sh("python app.py", NO_YAML, 1), *later) is None


def test_a_call_made_before_the_error_was_seen_is_no_fix():
    assert not fix_of(sh("python app.py", NO_YAML, 1, turn=1), sh("uv run python app.py", turn=1))


def test_running_other_tests_is_no_fix():
    failed = sh("pytest tests/test_cart.py", TEST_FAILS, 1)
    assert fix_of(failed, edit("cart.py"), sh("pytest tests/test_user.py", "2 passed")) is None
    assert fix_of(failed, edit("cart.py"), sh("pytest", "9 passed")).kind == "edit"


def test_passing_tests_say_nothing_of_a_lint_finding():
    finding = "src/a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error."
    assert fix_of(sh("make lint", finding, 2), edit("src/a.py"), sh("make test", "ok")) is None


def test_passing_with_the_changes_stashed_is_no_fix():
    assert fix_of(sh("pytest", TEST_FAILS, 1), sh("git stash"), sh("pytest", "9 passed")) is None


def test_a_step_put_in_front_of_the_next_try_is_advice():
    missing = sh("acme build", "bash: acme: command not found", 127)
    assert (
        advice_of(missing, sh("source ~/.acme/env && acme build"))
        == "Run `source ~/.acme/env` first."
    )


def test_a_step_that_the_error_proposes_is_advice_only_if_the_agent_took_it():
    locked = sh("acme run", "Error: the ledger is sealed. Run `acme unseal` to open it.", 1)
    assert advice_of(locked, sh("acme unseal"), sh("acme run")) == "Run `acme unseal` first."
    assert advice_of(locked, sh("acme run")) is None


@pytest.mark.parametrize("step", ["./prepare.sh", "make deps", "python3 scripts/fetch.py"])
def test_the_only_step_between_a_set_up_error_and_its_end_is_advice(step):
    steps = sh("python3 app.py", NO_YAML, 1), sh("ls"), sh(step), sh("python3 app.py")
    assert History().session(*steps).hint(steps[0]).count(f"`{step}`") == 1


def test_an_unchanged_retry_is_flaky_and_no_advice():
    fix = fix_of(sh("curl -f localhost:8080", REFUSED, 7), sh("curl -f localhost:8080", "ok"))
    assert (fix.kind, fix.call_ids, fix.remedy) == ("retry", (), None)


def test_a_wrong_call_is_fixed_though_the_tests_then_fail():
    fix = fix_of(
        sh("pytest --fast tests", "pytest: error: unrecognized arguments: --fast", 4),
        sh("pytest tests", TEST_FAILS, 1),
    )
    assert fix.call_ids == ("2",)


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        (
            [sh("npm test", "sh: 1: jest: not found", 127), sh("npm ci"), sh("npm test")],
            "Run `npm ci` first.",
        ),
        (
            [sh("pytest", NO_YAML, 2), sh("source .venv/bin/activate && pytest", "1 passed")],
            "Run `source .venv/bin/activate` first.",
        ),
        (
            [
                sh("curl localhost:8080/ping", REFUSED, 7),
                sh("docker compose up -d api"),
                sh("curl localhost:8080/ping", "pong"),
            ],
            "Run `docker compose up -d api` first.",
        ),
        (
            [
                sh("./run.sh", "bash: ./run.sh: Permission denied", 126),
                sh("chmod +x run.sh && ./run.sh"),
            ],
            "Run `chmod +x run.sh` first.",
        ),
        (
            [
                sh("ruff format --check", "Would reformat: a.py\n1 file would be reformatted", 1),
                sh("ruff format src/a.py src/b.py"),
                sh("ruff format --check"),
            ],
            "Run `ruff format FILES` first.",
        ),
        (
            [
                sh(
                    "git push", " ! [rejected] main -> main (fetch first)\nerror: failed to push", 1
                ),
                sh("git status"),
                sh("git pull --rebase"),
                sh("git push"),
            ],
            "Run `git pull --rebase` first.",
        ),
        (
            [
                sh(
                    "python manage.py test", "django.db.utils.OperationalError: no such table: a", 1
                ),
                sh("python manage.py migrate"),
                sh("python manage.py test", "OK"),
            ],
            "Run `python manage.py migrate` first.",
        ),
        (
            [
                sh("npm run lint", 'npm error Missing script: "lint"', 1),
                sh("cd web && npm run lint"),
            ],
            "Run it from `web`.",
        ),
        (
            [
                sh("cd web && npm test", "bash: cd: web: No such file", 1, cwd=f"{ROOT}/web"),
                sh("npm test", cwd=f"{ROOT}/web"),
            ],
            "The shell is already in that folder: drop the `cd`.",
        ),
    ],
)
def test_advises_the_step_that_had_to_come_first(steps, advice):
    assert advice_of(*steps) == advice
