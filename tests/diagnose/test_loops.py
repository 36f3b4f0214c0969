import pytest

from oncebitten.core.step import Step
from oncebitten.diagnose.loops import essence, is_change, is_poll


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("gh pr checks 12", "lint\tfail", True),
        ("gh pr create --fill", "error: no commits between main and fix", False),
        ("curl -f localhost:8000/", "curl: (22) 502", True),
        ("./scripts/healthcheck.sh", "down", True),
        ("sleep 5 && make test", "1 failed", True),
        ("pytest tests/test_polling.py", "1 failed", False),
        ("psql -c 'select 1'", "FATAL: the database system is starting up", True),
        ("make", "Starting the build\ncc a.c\na.c:1: error: no x\nmake: *** Error 1\n", False),
    ],
)
def test_a_poll_is_known_by_its_command_or_its_last_lines(command, output, expected):
    assert is_poll(Step(command=command), output) is expected


@pytest.mark.parametrize(
    ("command", "if_it_worked", "if_it_failed"),
    [
        ("cd src && git diff | head; ls", False, False),
        ("npm install", True, False),
        ("npm install && npm test", True, True),
        ("sed -i s/a/b/ app.py", True, True),
        ("echo x | tee .env", True, True),
        ("find . -name '*.pyc' -delete", True, True),
        ("gh pr checks --watch", True, True),
        ("export MODE=test", True, True),
    ],
)
def test_a_command_changes_something_unless_it_only_looks(command, if_it_worked, if_it_failed):
    step = Step(command=command)
    assert (is_change(step), is_change(step, has_failed=True)) == (if_it_worked, if_it_failed)


def test_times_and_addresses_are_no_change_but_a_count_is():
    report = "{} failed in {}s at {}\n<Cart at 0x7f{}>".format
    assert essence(report(2, 0.31, "10:00:01", "aa00")) == essence(report(2, 4, "10:01:07", "bb11"))
    assert essence(report(2, 1, "", "aa00")) != essence(report(1, 1, "", "aa00"))
