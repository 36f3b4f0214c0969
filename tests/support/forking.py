"""Run commands in forks of one warmed process, and have them die, or run out of room, at work.

    python -m tests.support.forking

reads a request from each line of stdin, and answers on stdout. A *point* is the moment before
anything that changes a file or the database, or just after a file has been opened for writing.
"""

import gc
import io
import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.sharedctypes import RawValue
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
        self.process = process
        #: While this is set, no file may grow.
        self.is_limited = False

    def __call__(self, *words: object, die_at: int = 0, stdin: str = "") -> Ended:
        """With this process's environment, and in its working directory."""
        return self.together([words], die_at=die_at, stdin=stdin)[0][0]

    def together(self, *scripts, die_at: int = 0, stdin: str = "") -> list[list[Ended]]:
        """Each script is a list of commands. The scripts all run at once."""
        options = {"die_at": die_at, "stdin": stdin, "is_limited": self.is_limited}
        request = scripts, options, dict(os.environ), Path.cwd()
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        return [[Ended(*one) for one in script] for script in answer]


@contextmanager
def forker(*wrapper: object) -> Iterator[Forker]:
    command = [*wrapper, sys.executable, "-m", "tests.support.forking"]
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
        scripts, options, environment, cwd = json.loads(line)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(cwd)
        started = [_start_script(script, options) for script in scripts]
        print(json.dumps([json.loads(_wait(*one)[1]) for one in started]), flush=True)
        os.chdir(_ROOT)


def _start_script(script, options):
    return _start(lambda: print(json.dumps([_run(words, options) for words in script])))


def _run(words, options):
    points = RawValue("i")
    return *_wait(*_start(lambda: _command(words, points, **options))), points.value


def _command(words, points, die_at, stdin, is_limited):
    from sqlalchemy import Engine, event

    from oncebitten.cli.main import cli

    def point(*_):
        points.value += 1
        if points.value == die_at:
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
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    if is_limited:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    sys.addaudithook(on_audit)
    cli(list(map(str, words)), prog_name="oncebitten")


def _start(work):
    output, its_end = os.pipe()
    if child := os.fork():
        os.close(its_end)
        return child, output
    status = 0
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for stream in (1, 2):
            os.dup2(its_end, stream)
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
    with open(output) as pipe:
        said = pipe.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


if __name__ == "__main__":
    _serve()
