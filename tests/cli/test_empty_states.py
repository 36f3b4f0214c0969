import shlex

import pytest

from oncebitten.cli.catalogue import COMMANDS

LEARN, ELSEWHERE = "Run `oncebitten learn`", "--project app`\nThe others are app, web"
IDS = "`oncebitten list --all` show the ids"
#: These work on a project's rows.
OF_A_PROJECT = [
    *("patterns", "list", "query yaml", "stats", "health", "review", "report", "export"),
    *("prune --older-than 1d", "synthesize", "sweep", "reindex", "redact --stored", "suggest"),
]
NEXT_STEPS = {
    **dict.fromkeys(OF_A_PROJECT, LEARN),
    **dict.fromkeys(("show 3f9a", "approve 3f9a", "invalidate 3f9a", "forget 3f9a"), IDS),
    **dict.fromkeys(("correct 3f9a --correction x", "merge 3f9a 81c0"), IDS),
    **dict.fromkeys(("learn", "replay"), "give their folder"),
    **dict.fromkeys(("enqueue x --agent a", "dispatch --agent a true"), "Set it as in redis://"),
    "brief render": LEARN,
    "share": "in a project",
    "rule list": "`oncebitten rule add",
    "join": "`oncebitten join",
    "sync": "Name a folder",
    "sync .": "AGENT/outbox/COMP-*.md",
    "import .": "`oncebitten export`",
    "trust": "pull them first",
    "install": "Name one",
    "uninstall": "`oncebitten uninstall --local`",
    "doctor": "oncebitten install",
    "serve": "oncebitten token create",
    "token list": "`oncebitten token create`",
    "fleet check": "ONCEBITTEN_REDIS_URL is not set",
}
#: They work on what they are given, and so always have something to do.
NEVER_EMPTY = {"capture", "run", "explain", "init", "completion", "hook", "mcp"}


def test_no_command_is_left_out():
    assert {line.split()[0] for line in NEXT_STEPS} | NEVER_EMPTY == set(COMMANDS)


@pytest.mark.parametrize("line", NEXT_STEPS)
def test_new_home_is_told_what_to_do_next(oncebitten, line, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert NEXT_STEPS[line] in oncebitten(*shlex.split(line), status=None).output


def test_project_with_nothing_is_told_where_else_to_look(learned):
    for line in OF_A_PROJECT:
        said = learned(*shlex.split(line), "--project", "other").output
        assert ELSEWHERE in said, line
        assert (" --all`" in said) == ("--all" in learned(line.split()[0], "--help").stdout), line


@pytest.mark.parametrize("command", ["patterns", "list"])
def test_folder_named_like_a_stored_project_is_told_to_join(learned, home, monkeypatch, command):
    (home / "app").mkdir()
    monkeypatch.chdir(home / "app")
    assert "`oncebitten join /src/app`" in learned(command).stdout
    assert "join" not in learned("query", "nowhere", "--project", "app").stdout
    learned("join", "/src/app")
    assert "yaml" in learned(command).stdout
    assert "join" not in learned("query", "nowhere").stdout
