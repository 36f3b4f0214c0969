import subprocess
import sys

import pytest

from oncebitten.diagnose.problems import error_line, find_problem

TRACE = 'Traceback (most recent call last):\n  File "shop/cart.py", line 4, in total\n    rate()\n'


def prints(*outputs):
    return {find_problem(output, exit_code=1).fingerprint for output in outputs}


@pytest.mark.parametrize(
    "outputs",
    [
        (
            "bash: line 1: yq: command not found",
            "zsh:1: command not found: yq",
            "/bin/sh: 1: yq: not found",
            "env: ‘yq’: No such file or directory",
            "'yq' is not recognized as an internal or external command,",
        ),
        (
            "bash: line 1: cd: web: No such file or directory",
            "(eval):cd:1: no such file or directory: web",
            "sh: 1: cd: can't cd to web",
        ),
        (
            TRACE + "ModuleNotFoundError: No module named 'lxml'",
            "/usr/bin/python3: No module named lxml",
            "___ ERROR collecting test_a.py ___\nE   ModuleNotFoundError: No module named 'lxml'",
        ),
        (TRACE + "TypeError: bad operand type", "TypeError: bad operand type"),
        (
            "___ TestCart.test_total ___\nE   assert 1 == 0",
            "FAILED tests/test_cart.py::TestCart::test_total[empty] - assert 7 == 0",
        ),
        ("a.go:1:2: undefined: rate", "b/c.go:9:3: undefined: rate (typecheck)"),
        ("Error: in prepare, no such table: a (1)", "Parse error near line 4: no such table: a"),
        (
            "pytest: error: unrecognized arguments: --cov=a",
            "__main__.py: error: unrecognized arguments: --cov=b",
        ),
        ("Would reformat: a.py", "2 files would be reformatted"),
        ("zsh:1: no matches found: a/*.ts", "zsh:1: no matches found: b/**/*.md"),
    ],
)
def test_one_error_has_one_fingerprint_however_it_is_printed(outputs):
    assert len(prints(*outputs)) == 1


@pytest.mark.parametrize(
    "outputs",
    [
        ("zsh: command not found: yq", "zsh: command not found: fd"),
        ("Error: Cannot find module '@a/core'", "Error: Cannot find module '@b/core'"),
        ("Error: request failed: status 401", "Error: request failed: status 503"),
        ("Error: exit status 1", "Error: exit status 137"),
        ("Error: unknown flag: --stat", "Error: unknown flag: --short"),
        ("cat: a.toml: No such file or directory", "cat: b.toml: No such file or directory"),
        ("--- FAIL: TestTotal (0.00s)", "--- FAIL: TestTax (0.00s)"),
        ("a.c:1:2: error: expected ';'", "a.cpp:1:2: error: expected ';'"),
        ("zsh:1: no matches found: a/*.ts", "zsh:1: no matches found: repos/a/b?page=2"),
    ],
)
def test_different_causes_have_different_fingerprints(outputs):
    assert len(prints(*outputs)) == 2


@pytest.mark.parametrize(
    ("output", "root"),
    [
        ("warning: cannot lock\nerror: the gate is shut\nError: exit status 1", "gate is shut"),
        ("TypeError: logged\n 4 pass\n 0 fail\nerror: the gate is shut", "gate is shut"),
        ("java.lang.Exception: outer\nCaused by: java.io.IOException: inner", "inner"),
        ("Error: outer\n\nCaused by:\n    0: middle\n    1: inner", "inner"),
        ("sh: 1: yq: not found\n" + TRACE + "subprocess.CalledProcessError: yq", "yq: not found"),
        ("--- FAIL: TestSave (0s)\n  a_test.go:3: dial: connection refused", "connection refused"),
        ("--- FAIL: TestSave (0s)\n  a_test.go:3: want connection refused", "TestSave"),
        ("Error: card declined\n(pass) retries\n(fail) adds tax [1ms]", "adds tax"),
        ("Error: card declined\n 2 fail", "2 fail"),
        ("Error: config is wrong:\n  rate is negative", "config is wrong: rate is negative"),
        ("read 4 files\nsrc/errors.frob\nthe seal cannot be lifted\ndone\nbye", "seal"),
    ],
)
def test_the_headline_is_the_root_error(output, root):
    assert root in find_problem(output, exit_code=1).headline


@pytest.mark.parametrize(
    ("output", "weak"),
    [
        ("", True),
        ("3 tests failed", True),
        ("Error: Build failed", True),
        ("Error: Build failed: the ledger is sealed", False),
        ("File does not exist.", True),
        ("Path does not exist: shop/cart.py", False),
        ("String to replace not found in file.\nString: Error: disk full", True),
        ("gh: Not Found (HTTP 404)", True),
        ("HTTP 401: Bad credentials", False),
        ("MemoryError", False),
    ],
)
def test_an_error_that_says_too_little_is_weak(output, weak):
    assert find_problem(output, exit_code=1).weak is weak


def test_program_and_status_count_only_where_the_output_names_no_error():
    silent = {find_problem("", program=p, exit_code=c).fingerprint for p in "ab" for c in (1, 137)}
    assert len(silent) == 4
    assert (
        len(prints("error: gate is shut") | {find_problem("error: gate is shut").fingerprint}) == 1
    )


def test_one_line_that_no_process_printed_is_the_error_itself():
    assert not find_problem("ledger sealed", program="mcp__books__post").weak
    assert find_problem("ledger sealed", exit_code=1).weak


@pytest.mark.parametrize(
    ("first", "second", "subject"),
    [
        ("cat: illegal option -- A", "cat: illegal option -- T", "-A"),
        ("sh: 1: cd: can't cd to web/app", "sh: 1: cd: can't cd to api", "web/app"),
        ('Unknown JSON field: "stars"', 'Unknown JSON field: "forks"', "stars"),
        ("Error: no such table: orders", "Error: no such table: users", "orders"),
    ],
)
def test_errors_that_differ_only_in_their_subject_share_a_shape(first, second, subject):
    assert find_problem(first).subjects == (subject,)
    assert find_problem(first).shape == find_problem(second).shape


def test_files_are_the_blamed_ones_innermost_first_and_no_library():
    frames = ("main.py", "shop/cart.py", ".venv/site-packages/money.py")
    trace = "".join(f'  File "{file}", line 1, in f\n' for file in frames)
    assert find_problem(trace + "ValueError: no rate").files == ("shop/cart.py", "main.py")
    assert find_problem("a.go:1:2: undefined: x\nb.go:1:2: undefined: y").files == ("a.go", "b.go")
    assert find_problem("a.go:1:\tx := 1\nrg: b: No such file or directory").files == ()


@pytest.mark.parametrize(
    ("failed", "near_miss"),
    [
        ("FAILED tests/a.py::test_login - assert 0", "tests/a.py::test_failed_login PASSED"),
        ("1 failed, 3 passed in 0.1s", "0 failed, 3 passed in 0.1s"),
        (" 10 fail", " 0 fail"),
        ("a.c:3:1: error: expected ';'", "a.c:3:1: warning: unused variable"),
        ("a.go:3:1: undefined: rate", "a.go:3:\treturn errors.New(undefined)"),
        ("a.go:3:1: undefined: rate", "    a_test.go:3: error: logged"),
        ("error: the gate is shut", "  error: string;"),
        ("error: the gate is shut", "+error: the gate is shut"),
        ("fatal: bad object", "a.sh:4:echo 'fatal: bad object'"),
        ("ERROR: the gate is shut", "2026-03-01 10:00:00 ERROR: the gate is shut"),
        ("3 passed in 0.1s\nTypeError: no rate", "TypeError: no rate\n3 passed in 0.1s"),
        ("TypeError: no rate", "=== RUN   TestRate\nTypeError: no rate"),
        ("frob: cannot seal the ledger", "fix: cannot seal the ledger"),
        ("open a/b: operation not permitted", "warning: a/b: operation not permitted"),
        ("Failed to seal the ledger", "sealing\nFailed to seal the ledger\nsealed at last"),
        ("make: *** [Makefile:3: all] Error 2", "make: Nothing to be done for 'all'."),
        ("Exited with code 2", "Exited with code 0"),
        ("Found 2 errors.", "Found 2 errors (2 fixed, 0 remaining)."),
        ("  2:1  error  No semicolon  semi", "  2:1  warning  No semicolon  semi"),
        ("not ok 1 - adds tax", "not ok 1 - adds tax # TODO"),
        ("1 failing\n\n1) cart\n  adds tax:", "Steps:\n1) cart\n  adds tax:"),
        ("curl: (22) The requested URL returned error: 404", "HTTP/1.1 404 Not Found"),
    ],
)
def test_only_a_plain_failure_gives_an_error_line(failed, near_miss):
    assert error_line(failed)
    assert error_line(near_miss) is None


def test_an_ordinary_success_loads_no_slow_module():
    script = (
        "import sys; sys.path[:0] = sys.argv[1:]\n"
        "from oncebitten.diagnose.problems import error_line\n"
        "error_line('[test] $ go test ./...\\nok  \\tshop/errors\\t0.1s\\na.go:3:\\treturn err')\n"
        "slow = {'re', 'typing', 'enum', 'json', 'collections', 'functools', 'hashlib'}\n"
        "print(*slow & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", script, *sys.path], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""


@pytest.mark.parametrize(
    "form",
    [
        'error: cannot open "{}": 401 Unauthorized',
        "{}.cfg: line 3: Bad configuration option: colour",
        "Could not find certificate from {}.pem",
        "error: {}.js (3:8): 'b' is not exported by 'lib.js'",
        "acme:{}.ac:7: cannot open 'rates.csv': No such file or directory",
    ],
)
def test_where_an_error_was_met_is_no_part_of_its_fingerprint(form):
    first, second = (find_problem(form.format(name), exit_code=1) for name in ("cart", "ledger"))
    assert first.fingerprint == second.fingerprint
    assert not first.weak
