"""What lists show as a fix is what agents get, and what a verdict on it reaches."""

import re
import shlex

import pytest

from tests.support import stories
from tests.support.captures import hint

APP = "--project", "app"
GLOBS = [
    ("set top (git rev-parse HEAD)", "zsh: no matches found: (git rev-parse HEAD)"),
    ("for n in a b; git tag $n; end", "zsh: parse error near `end'"),
]


def suggested(result, word):
    (line,) = (one for one in re.findall(r"`oncebitten ([^`]+)`", result.output) if word in one)
    return shlex.split(line)


def learn(oncebitten, folder, *sessions):
    oncebitten("learn", stories.write_history(folder, *sessions))
    return oncebitten.json("patterns", *APP)


@pytest.fixture
def two_fixes(oncebitten, tmp_path):
    """The id of a pattern with a fix that is told, and a risky one."""
    pulled = stories.session(0).bash(stories.PUSH, stories.REJECTED, 1)
    pulled.bash("git pull --rebase", "Successfully rebased").bash(stories.PUSH, "done")
    (pattern,) = learn(oncebitten, tmp_path, pulled, stories.forced(1))
    assert "git pull" in pattern["solution"]
    return pattern["id"]


def test_risky_line_beside_a_fix_is_about_a_different_one(oncebitten, two_fixes):
    for words in (["patterns", *APP], ["list", *APP], ["show", two_fixes]):
        shown = oncebitten(*words).stdout
        assert ("A different fix" in shown, "not told its fix" in shown) == (True, False)


def test_show_gives_the_fix_that_its_approve_command_approves(oncebitten, two_fixes):
    shown = oncebitten("show", two_fixes)
    assert oncebitten.json(*suggested(shown, "approve"), "--yes")["advice"] in shown.stdout


def test_yes_approves_no_other_fix_than_the_one_listed(oncebitten, two_fixes):
    refused = oncebitten("approve", two_fixes, "--yes", status=2)
    assert oncebitten.json("show", two_fixes)["withheld"]
    assert ("git pull" in refused.stderr, "--force" in refused.stderr) == (True, True)
    assert "--force" in oncebitten(*suggested(refused, "approve")).stdout
    assert oncebitten.json("show", two_fixes)["withheld"] is None


def test_fix_that_its_own_failure_would_not_get_is_a_fix_nowhere(oncebitten, tmp_path):
    push = "git push --force-with-lease"
    sessions = [
        stories.session(day)
        .bash(push, "! [rejected] main -> main (stale info)\nerror: failed to push some refs", 1)
        .bash("git fetch origin", "fetched")
        .bash(push, "forced update")
        for day in range(3)
    ]
    (pattern,) = learn(oncebitten, tmp_path, *sessions)
    assert "git fetch" in oncebitten.json("list", *APP)[0]["solution"]
    assert pattern["solution"] is None
    assert oncebitten.json("patterns", "--fixed", *APP) == []
    assert "git fetch" not in oncebitten("brief", push, *APP, "--as-of", "2026-03-05").stdout


def fished(day, command, error):
    return (
        stories.session(day).bash(command, error, 1).bash("git tag a && git rev-parse HEAD", "ok")
    )


def test_known_cause_is_listed_with_an_error_that_it_is_for(oncebitten, tmp_path):
    missed = (
        stories.session(day).bash("ls *.toml", "zsh: no matches found: *.toml", 1) for day in (1, 2)
    )
    learn(oncebitten, tmp_path, fished(0, *GLOBS[0]), *missed)
    shown = oncebitten("patterns", *APP).stdout
    assert ("*.toml" in shown, GLOBS[0][1] in shown) == (False, True)
    assert "1 of its latest 3 failures" in shown


@pytest.fixture
def row(oncebitten, tmp_path):
    """The ids of two patterns with one fix."""
    found = learn(oncebitten, tmp_path, *(fished(day, *one) for day, one in enumerate(GLOBS)))
    assert told("not fish") == 2
    return [one["id"][:8] for one in found]


def told(words):
    return sum(words in hint(*one, "/src/app") for one in GLOBS)


def test_invalidate_names_what_still_has_the_fix_and_how_to_withdraw_it(oncebitten, row):
    done = oncebitten("invalidate", row[0])
    assert told("not fish") == 1
    assert row[1] in done.stdout
    oncebitten(*suggested(done, "--also"))
    assert told("not fish") == 0


@pytest.mark.parametrize("is_marked", [False, True])
def test_whole_row_is_withdrawn_and_brought_back(oncebitten, row, is_marked):
    if is_marked:
        oncebitten("invalidate", row[0])
    done = oncebitten("invalidate", row[0], "--also")
    assert told("not fish") == 0
    oncebitten(*suggested(done, "--undo"))
    assert told("not fish") == 2


def test_known_cause_that_another_project_keeps_is_mentioned(oncebitten, row, tmp_path):
    web = stories.session(5, "/src/web").bash(*GLOBS[1], 1).bash("git tag a", "ok")
    learn(oncebitten, tmp_path, web)
    assert "another project" in oncebitten("invalidate", row[0], "--also").stdout
    assert "not fish" in hint(*GLOBS[1], "/src/web")


def test_correct_names_what_still_has_the_old_fix_and_how_to_correct_it(oncebitten, row):
    done = oncebitten("correct", row[0], "--correction", "It's plain zsh here.")
    assert (told("plain zsh"), told("not fish")) == (1, 1)
    oncebitten(*suggested(done, "--also"))
    assert told("It's plain zsh") == 2
    oncebitten("correct", row[0], "--correction", "", "--also")
    assert told("not fish") == 2


@pytest.mark.parametrize("words", [["invalidate"], ["correct", "--correction", "Use bash."]])
def test_an_agent_rules_on_one_error_only(oncebitten, row, words):
    oncebitten(*words, row[0], "--also", "--by-agent", status=2)
    assert told("not fish") == 2
