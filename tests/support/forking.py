"""Run commands in forks of one warmed process, and have them die, or run out of room, at work.

    python -m tests.support.forking

reads a request from each line of stdin, and answers on stdout. A *point* is the moment before
anything that changes a file or the database, or just after a file has been opened for writing.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink", "os.chmod", "os.link"}


@dataclass
class Ended:
    status: int
    output: str
    points: int

    @property
    def was_killed(self) -> bool:
        return self.status == -signal.SIGKILL


class Forker:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def __call__(self, *words: object, die_at: int = 0) -> Ended:
        """With this process's environment and working directory."""
        return self.together([words], die_at=die_at)[0][0]

    def together(self, *scripts, die_at: int = 0) -> list[list[Ended]]:
        """Each script is a list of commands. The scripts all run at once."""
        request = {"scripts": scripts, "die_at": die_at, "env": dict(os.environ), "cwd": Path.cwd()}
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        return [[Ended(*one) for one in script] for script in answer]


@contextmanager
def forker() -> Iterator[Forker]:
    command = [sys.executable, "-m", "tests.support.forking"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=_ROOT, text=True, **pipes) as process:
        yield Forker(process)


def _serve() -> None:
    import alembic.command  # noqa: F401
    import psycopg  # noqa: F401
    import sqlalchemy.dialects.postgresql.psycopg  # noqa: F401

    from oncebitten.cli.main import cli

    for name in ("learn", "synthesize", "prune", "import", "install", "doctor", "correct", "list"):
        cli.get_command(None, name)
    sys.dont_write_bytecode = True
    gc.freeze()
    for line in sys.stdin:
        request = json.loads(line)
        os.environ.clear()
        os.environ.update(request["env"])
        os.chdir(request["cwd"])
        started = [_start_script(script, request["die_at"]) for script in request["scripts"]]
        print(json.dumps([json.loads(_wait(*one)[1]) for one in started]), flush=True)
        os.chdir(_ROOT)


def _start_script(script, die_at):
    return _start(lambda: print(json.dumps([_run(words, die_at) for words in script])))


def _run(words, die_at):
    with tempfile.TemporaryFile(buffering=0) as tally:
        status, output = _wait(*_start(lambda: _command(words, die_at, tally)))
        return status, output, tally.tell()


def _command(words, die_at, tally):
    from sqlalchemy import Engine, event

    from oncebitten.cli.main import cli

    def point(*_):
        tally.write(b".")
        if tally.tell() == die_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_audit(name, arguments):
        # Files are written by `open(os.open(...))`, so one point falls between the two.
        if name in _CHANGES or (name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            point()

    def on_statement(_connection, _cursor, statement, *_):
        if not statement.lstrip().startswith(("SELECT", "PRAGMA", "WITH", "BEGIN", "SET")):
            point()

    event.listen(Engine, "before_cursor_execute", on_statement)
    event.listen(Engine, "commit", point)
    sys.addaudithook(on_audit)
    cli(list(map(str, words)), prog_name="oncebitten")


def _start(work):
    output = tempfile.TemporaryFile()  # noqa: SIM115
    if child := os.fork():
        return child, output
    status = 0
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
        work()
    except SystemExit as stop:
        status = stop.code
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 70
    finally:
        sys.stdout.flush()
        os._exit(status)


def _wait(child, output):
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with output:
        output.seek(0)
        return status, output.read().decode()


if __name__ == "__main__":
    _serve()
