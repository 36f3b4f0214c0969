import re
import shlex
import subprocess
import sys

import click
import pytest

from docs.generate.commands import walk
from oncebitten import __version__
from oncebitten.cli.catalogue import COMMANDS
from tests.support.command import parsed

#: From the program's name to where the shell would end its arguments.
CALL = re.compile(r"""\boncebitten ((?:"[^"]*"|[^"|&<>#)])*)""")
WITH_IMPORTS = """
import atexit, sys
from oncebitten.__main__ import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def test_every_command_has_an_example_of_itself_and_each_example_parses():
    for context in list(walk())[1:]:
        examples = re.split(r"\n  Examples?:\n", context.get_help())[1:]
        lines = "".join(examples).partition("\n\n")[0].splitlines()
        paths = [parsed(shlex.split(call)) for line in lines for call in CALL.findall(line)]
        assert any(one.startswith(context.command_path) for one in paths), context.command_path


def test_every_option_is_explained():
    options = (one for context in walk() for one in context.command.params)
    assert [one.opts for one in options if isinstance(one, click.Option) and not one.help] == []


def test_help_begins_with_daily_use_and_names_every_command_on_one_screen(oncebitten):
    shown = oncebitten("--help").stdout
    assert shown.split("\n\n")[2].startswith("Daily use:\n  patterns ")
    assert set(COMMANDS) <= set(re.findall(r"\w+", shown))
    assert len(shown.splitlines()) <= 40
    assert "`oncebitten learn`" in shown.splitlines()[-1]


@pytest.mark.parametrize(
    ("words", "variables"),
    [
        (["--help"], {}),
        (["--version"], {}),
        (["completion", "bash"], {}),
        ([], {"_ONCEBITTEN_COMPLETE": "bash_complete", "COMP_WORDS": "x ", "COMP_CWORD": "1"}),
    ],
)
def test_what_needs_no_store_imports_nothing_heavy(words, variables):
    command = [sys.executable, "-c", WITH_IMPORTS, *words]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert done.stdout
    assert not {"rich", "sqlalchemy", "oncebitten.lessons"} & set(done.stderr.split())


def test_version(oncebitten):
    assert oncebitten("--version").stdout == f"oncebitten {__version__}\n"


@pytest.mark.parametrize(
    ("given", "meant"),
    [("paterns", "patterns"), ("synth", "synthesize"), ("search", "query"), ("LIST", "list")],
)
def test_mistyped_command_gets_a_suggestion(oncebitten, given, meant):
    assert f"Did you mean `oncebitten {meant}`" in oncebitten(given, status=2).stderr


def test_command_like_no_other_gets_none(oncebitten):
    assert "Did you mean" not in oncebitten("xyzzy", status=2).stderr


def test_group_without_a_subcommand_shows_its_help(oncebitten):
    assert oncebitten("token", status=2).stderr.startswith("Usage: oncebitten token")
