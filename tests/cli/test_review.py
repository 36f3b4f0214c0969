import os
import pty
import select
import subprocess
import termios
import time
from contextlib import closing

import pytest

from oncebitten.store.database import Database
from tests.support.captures import capture, hint
from tests.support.command import PROGRAM, TIMEOUT_S, without_styles
from tests.support.stories import PUSH, REJECTED, fixed, forced, write_history

PROMPT, LAST, SURE = "q quit  > ", "any other key ends. ", "[y/N] "
#: With the terminal as its own, so that Ctrl-C is a signal.
IN_CONTROL = (
    "import fcntl, os, signal, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0);"
    "signal.signal(signal.SIGINT, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self):
        self.screen, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (40, 110))
        self.process = subprocess.Popen(
            [PROGRAM[0], "-c", IN_CONTROL, *PROGRAM, "review", "--all"],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
            env=os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,
        )
        self.sent = b""

    def press(self, keys, until=PROMPT):
        """What it shows in answer."""
        os.write(self.screen, keys.encode())
        start, deadline = len(self.sent), time.monotonic() + TIMEOUT_S
        while until not in (shown := without_styles(self.sent[start:].decode(errors="ignore"))):
            is_running = self.process.poll() is None and time.monotonic() < deadline
            if select.select([self.screen], [], [], 0.2)[0]:
                self.sent += os.read(self.screen, 65536)
            else:
                assert is_running, shown
        return shown

    def end(self, key="q", status=0):
        os.write(self.screen, key.encode())
        assert self.process.wait(TIMEOUT_S) == status
        assert termios.tcgetattr(self.device)[3] & termios.ECHO


@pytest.fixture
def review(oncebitten):
    opened = []

    def start():
        opened.append(Terminal())
        return opened[-1]

    yield start
    for one in opened:
        one.process.kill()
        one.process.wait()
        os.close(one.screen)
        os.close(one.device)


@pytest.fixture
def two(oncebitten, tmp_path):
    """A fix that is served, and a less valuable one that is withheld."""
    oncebitten("learn", write_history(tmp_path, fixed(0), fixed(1), forced(2)))
    return lambda: [row["advice"] for row in oncebitten.json("review", "--all")]


def told():
    return hint(cwd="/src/app")


def pushed():
    return hint(PUSH, REJECTED, "/src/app")


def test_each_key_is_stored_at_once_and_can_be_undone(two, review):
    before, terminal = two(), review()
    card = terminal.press("")
    assert all(
        one in card for one in ("1 of 2", "'yaml'", "2 of 2 sessions", "this fix", before[0])
    )
    assert "in use, not yet reviewed" in card
    assert "Fixed by" in terminal.press("d")
    assert "never advised for this error" in terminal.press("?")
    assert "Not told     because it " in terminal.press("r")
    assert (told(), two()) == ("", before[1:])
    assert "1 of 2" in terminal.press("u")
    assert (before[0] in told(), two()) == (True, before)
    terminal.press("a")
    terminal.press("\x1b[C", LAST)
    terminal.end()
    assert (before[0] in told(), two()) == (True, before[1:])


def test_risky_fix_needs_a_yes_that_is_typed_after_the_question(two, review):
    terminal = review()
    terminal.press("")
    terminal.press("s")
    terminal.press("a", SURE)
    assert "Nothing was changed" in terminal.press("a")
    assert pushed() == ""
    terminal.press("a", SURE)
    terminal.press("y", LAST)
    terminal.end()
    assert "--force" in pushed()


def test_key_that_is_pressed_before_a_card_is_shown_is_dropped(two, review):
    terminal = review()
    terminal.press("")
    with closing(Database()) as database, database.write():  # which holds up the first ruling
        terminal.press("a", "\n")
        terminal.press("r", "")
        assert select.select([terminal.device], [], [], TIMEOUT_S)[0]
    assert "2 of 2" in terminal.press("")
    terminal.press("q", "1 approved, 1 left.")
    terminal.end("")


@pytest.mark.parametrize(("key", "status"), [("\x03", 130), ("\x04", 0)])
def test_ctrl_c_and_ctrl_d_keep_what_was_decided(two, review, key, status):
    terminal = review()
    terminal.press("")
    terminal.press("a")
    terminal.press(key, "1 approved, 1 left.")
    terminal.end("", status)
    assert len(two()) == 1


def test_edit_starts_from_the_fix_and_a_risky_one_is_questioned(two, review):
    advice, terminal = two()[0], review()
    terminal.press("")
    terminal.press("e", advice)
    terminal.press(" Then `git reset --hard`.\r", SURE)
    terminal.press("n")
    terminal.press("e", advice)
    terminal.press(" And again." * 50 + "\r", "drops it. ")
    terminal.press("n")
    assert "correction" not in told()
    terminal.press("e", advice)
    terminal.press(" Always.\r")
    terminal.end()
    assert told().endswith(f"recorded a correction for this error: {advice} Always.")


def test_editor_takes_several_lines(two, review, monkeypatch, tmp_path):
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\necho "See the README." >> "$1"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    advice, terminal = two()[0], review()
    terminal.press("")
    terminal.press("E")
    terminal.end()
    assert told().endswith(f"{advice} See the README.")


def test_markup_and_escapes_stay_text(oncebitten, review):
    path = capture("make [blink]all", "error: [red]no[/nothing] \x1b]0;title\x07rule")
    oncebitten("correct", path, "--by-agent", "--correction", "Use [link=x]this[/] \x1b[2Jone")
    terminal = review()
    shown = terminal.press("") + terminal.press("d")
    terminal.end()
    assert all(one in shown for one in ("[blink]all", "[red]no[/nothing]", "[link=x]this[/]"))
    assert not any(one in terminal.sent for one in (b"\x1b]", b"\x1b[2J"))


def test_agents_shell_may_list_and_not_rule(two, review, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    terminal = review()
    terminal.press("", "only a person")
    terminal.end("", status=3)
    assert len(two()) == 2


def test_piped_keys_are_not_read(oncebitten, two):
    before = two()
    shown = oncebitten("review", "--all", stdin="aayrr").stdout
    assert all(one in shown for one in (*before, "Nothing was changed"))
    assert two() == before
    assert [row["advice"] for row in oncebitten.json("review", "--all", "--withheld")] == before[1:]
