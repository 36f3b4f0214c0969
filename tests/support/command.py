"""Run `oncebitten`: in this process where that will do, else in its own, or on a terminal."""

import json
import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import suppress
from typing import Any

import click
from click.testing import CliRunner, Result

from oncebitten.cli.main import cli

PROGRAM = (sys.executable, "-m", "oncebitten")
#: Put before a command. Root reads and writes any file, until it gives up the capabilities to.
AS_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
TIMEOUT_S = 120
_STYLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Command:
    def __call__(self, *words: object, stdin: str | bytes = "", status: int | None = 0) -> Result:
        """Run it in this process, and require the exit status unless that is None."""
        result = CliRunner().invoke(cli, list(map(str, words)), stdin, catch_exceptions=False)
        assert status in (result.exit_code, None), result.output
        return result

    def json(self, *words: object) -> Any:
        return json.loads(self(*words, "--json").stdout)

    def jsonl(self, *words: object, stdin: str | bytes = "") -> list[Any]:
        return list(map(json.loads, self(*words, "--jsonl", stdin=stdin).stdout.splitlines()))

    def start(self, *words: object, **options: Any) -> subprocess.Popen[bytes]:
        """A process of its own, whose output is piped unless the options say otherwise."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen([*PROGRAM, *map(str, words)], **streams | options)

    def on_terminal(self, *words: object, columns: int = 80) -> str:
        """All that it sends to a terminal, escapes included."""
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
        sent = b""
        with self.start(*words, stdout=terminal, stderr=terminal, env=environment):
            os.close(terminal)
            with suppress(OSError):  # Linux reports the end of a terminal as an error
                while chunk := os.read(screen, 65536):
                    sent += chunk
        os.close(screen)
        return sent.decode()


def finish(process: subprocess.Popen[bytes], status: int = 0) -> tuple[bytes, bytes]:
    """Wait for a process, require the exit status, and give its stdout and stderr."""
    stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == status, stderr
    return stdout, stderr


def without_styles(sent: str) -> str:
    return _STYLE.sub("", sent)


def parsed(words):
    """The path of the command that these words would run. Raises if they would be refused."""
    command, context = cli, click.Context(cli, info_name="oncebitten")
    while isinstance(command, click.Group):
        name, command, words = command.resolve_command(context, words)
        is_group = isinstance(command, click.Group)
        context = (
            click.Context(command, context, name)
            if is_group
            else command.make_context(name, words, context)
        )
    return context.command_path
