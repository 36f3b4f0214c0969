import pytest

from oncebitten.diagnose.verdict import judge
from tests.support.sessions import edit, sh

IMPORT = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'\n"


@pytest.mark.parametrize(
    "step",
    [
        sh("pytest 2>&1 | tail", IMPORT),
        sh("pytest || true", IMPORT),
        sh("python app.py; echo done", IMPORT + "done"),
        sh("cat -A f | head", "cat: illegal option -- A"),
        sh("git show nope | head", "fatal: bad object nope"),
        sh("gh api a?b=1 | jq .", "zsh:1: no matches found: a?b=1"),
    ],
)
def test_a_failure_behind_a_success_is_masked(step):
    verdict = judge(step())
    assert verdict.failed
    assert verdict.masked


@pytest.mark.parametrize(
    "step",
    [
        sh("pytest", IMPORT, 1),
        sh("make && grep ok log", "make: *** No rule to make target 'all'.  Stop.", 2),
        sh("grep -P x f", "grep: invalid option -- P", 2),
        sh('rg "`tick`" src', "zsh:1: command not found: tick", 1),
        sh("cat gone.txt", "cat: gone.txt: No such file or directory", 1),
        sh("./check.sh", "", 1),
        sh("pytest", IMPORT, status="unknown"),
        edit("a.py", error="String to replace not found in file."),
    ],
)
def test_a_reported_failure_is_real(step):
    verdict = judge(step())
    assert verdict.failed
    assert not verdict.masked


@pytest.mark.parametrize(
    "step",
    [
        sh("grep needle src", "", 1),
        sh("make 2>&1 | grep warning", "", 1),
        sh("cd web && rg -n todo", "", 1),
        sh("diff a b", "1c1\n< a\n---\n> b", 1),
        sh("git diff --exit-code", "+error: boom", 1),
        sh("which yarn", "", 1),
        sh("test -f .env && echo yes", "", 1),
        sh("ls dist 2>/dev/null", "", 2),
        sh("rg x src old", "src/a.py:x\nrg: old: No such file or directory (os error 2)", 2),
        sh("cat error.log", IMPORT),
        sh("tail -50 error.log | head", IMPORT),
        sh("docker logs api 2>&1 | tail", IMPORT),
        sh("pytest -v | tail", "test_failed_login PASSED\n1 passed in 0.1s"),
        sh("python demo.py", IMPORT),
        sh("npm run dev", "^C", 130),
        sh("make", IMPORT, status="cancelled"),
        sh("make", "", status="unknown"),
        sh("oncebitten list | head", IMPORT),
        sh("uv run oncebitten show zz", "oncebitten: No failure has that id.", 2),
    ],
)
def test_answers_shown_text_and_stopped_calls_are_no_failures(step):
    assert not judge(step()).failed
