import os
import pty

import pytest

from tests.support.captures import capture, hint
from tests.support.command import finish
from tests.support.stories import PUSH, REJECTED, fixed, forced, write_history

pytestmark = pytest.mark.usefixtures("database")


def pushed(cwd="/src/app"):
    return hint(PUSH, REJECTED, cwd)


@pytest.fixture
def pattern(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, forced(0), forced(1, "/src/web")))
    return oncebitten.json("patterns", "--project", "app")[0]["id"]


def test_withheld_fix_is_flagged_and_never_offered(oncebitten, pattern):
    (failure,), (row,) = (oncebitten.json(w, "--project", "app") for w in ("list", "patterns"))
    assert (failure["correction"], row["solution"]) == (None, None)
    assert failure["withheld"] == row["withheld"] != None  # noqa: E711
    for words in (["list"], ["patterns"], ["show", pattern], ["show", failure["id"]]):
        assert "oncebitten approve" in oncebitten(*words, "--project", "app").stdout


def test_approved_fix_is_served_in_its_project_alone_until_revoked(oncebitten, pattern):
    done = oncebitten.json("approve", pattern, "--yes")
    assert (done["served"], done["advice"] in pushed()) == (True, True)
    assert oncebitten.json("show", pattern)["withheld"] is None
    assert pushed("/src/web") == pushed("/src/other") == ""
    capture(PUSH, REJECTED, cwd="/src/app")
    oncebitten("approve", pattern, "--revoke")
    assert pushed() == ""
    assert {row["correction"] for row in oncebitten.json("list", "--all")} == {None}


def test_later_command_does_not_ride_on_an_approval(oncebitten, pattern, tmp_path):
    oncebitten("approve", pattern, "--yes")
    oncebitten("learn", write_history(tmp_path, forced(2, push="git push origin release")))
    later, first = oncebitten.json("list", "--project", "app")
    assert (later["solution"], first["withheld"]) == (None, None)
    assert later["withheld"]
    assert "release" in oncebitten("approve", pattern, status=2).stderr


def test_agents_risky_note_waits_for_approval(oncebitten):
    path = capture()
    oncebitten("correct", path, "--correction", "git push --force", "--by-agent", "--global")
    assert oncebitten.json("show", path)["correction"] is None
    oncebitten("approve", path, "--yes")
    assert ("--force" in hint(), hint(cwd="/src/web")) == (True, "")


def test_agents_shell_is_refused(oncebitten, pattern, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "CLAUDECODE" in oncebitten("approve", pattern, "--yes", status=3).stderr
    assert pushed() == ""


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_person_at_a_terminal_is_shown_the_fix_and_asked(oncebitten, pattern, answer, status):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    shown = finish(oncebitten.start("approve", pattern, stdin=terminal), status)[1]
    os.close(keyboard)
    os.close(terminal)
    assert (b"--force" in shown, b"Risk" in shown, bool(pushed())) == (True, True, not status)


def test_safe_fix_is_approved_once_and_revoked_once(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, fixed()))
    safe = oncebitten.json("list", "--all")[0]["id"]
    for flag in ("--yes", "--revoke"):
        oncebitten("approve", safe, flag)
        assert "Nothing was changed" in oncebitten("approve", safe, flag, status=2).stderr


def test_approval_travels_in_an_export(oncebitten, pattern, home, monkeypatch):
    oncebitten("approve", pattern, "--yes")
    backup = oncebitten("export", "--all").stdout
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "other"))
    monkeypatch.delenv("ONCEBITTEN_DATABASE_URL", raising=False)
    oncebitten("import", "-", stdin=backup)
    assert ("--force" in pushed(), pushed("/src/web")) == (True, "")
