import os
import shlex
import subprocess

import pytest
from click.shell_completion import ShellComplete

from oncebitten.cli.main import cli
from tests.support.command import PROGRAM
from tests.support.stories import fixed, write_history


def offered(line):
    *words, begun = line.split(" ")
    return [
        one.value for one in ShellComplete(cli, {}, "oncebitten", "").get_completions(words, begun)
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("re", ["review", "report", "replay", "reindex", "redact"]),
        ("token r", ["revoke"]),
        ("review --w", ["--withheld"]),
        ("install c", ["claude-code", "codex", "copilot-cli", "cursor"]),
        ("--v", ["--version"]),
    ],
)
def test_commands_options_and_clients_are_offered(line, expected):
    assert offered(line) == expected


def test_ids_and_projects_come_from_the_store(learned):
    pattern, failure = (learned.json(w, "--project", "web")[0]["id"] for w in ("patterns", "list"))
    assert offered("list --project ") == ["app", "web"]
    assert offered("show --project web ") == [pattern[:8]]
    assert offered(f"merge {pattern} {failure[:5]}") == [failure[:8]]
    assert offered(f"forget {pattern[:9]}") == [pattern]


def test_name_that_a_shell_would_act_on_is_not_offered(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, fixed(0, "/src/a$(date)"), fixed(1)))
    assert offered("list --project a") == ["app"]


def test_no_store_is_created_and_a_damaged_one_offers_nothing(oncebitten, home):
    assert offered("show ") == offered("list --project ") == list(home.iterdir()) == []
    (home / ".oncebitten").mkdir()
    (home / ".oncebitten" / "oncebitten.db").write_text("no database " * 100)
    assert offered("show ") == offered("list --project ") == []


def test_bash_completes_once_it_is_set_up_as_told(oncebitten, tmp_path):
    program = tmp_path / "oncebitten"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"\n')
    program.chmod(0o755)
    set_up = oncebitten.on_terminal("completion", "bash").splitlines()[-1]
    function = "$(complete -p oncebitten | cut -d' ' -f5)"
    tab = f"COMP_WORDS=(oncebitten patt) COMP_CWORD=1; {function} oncebitten"
    script = f'{set_up}; . ~/.bashrc; {tab}; echo "${{COMPREPLY[@]}}"'
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=os.environ | path) == b"patterns\n"
