"""A store with some of everything in it, and all that a person can see of one."""

import json
import re
from pathlib import Path

from oncebitten.core.pattern import DAY_S
from tests.support import stories
from tests.support.captures import capture
from tests.support.command import Command
from tests.support.publishing import as_of
from tests.support.transcripts import START

TODAY = as_of(2)


def write_history(folder: Path, cwd: object = "/src/app", times: int = 3) -> Path:
    sessions = [stories.fixed(number / 20, str(cwd)) for number in range(times)]
    return stories.write_history(folder, *sessions, stories.forced(1, str(cwd)))


def write_captures(number: int, cwd: object = "") -> list[Path]:
    errors = ((f"tool{n} run", f"bash: tool{n}: command not found") for n in range(number))
    return [capture(*error, cwd=cwd, at=START + DAY_S + n) for n, error in enumerate(errors)]


def id_of(run: Command, command: str) -> str:
    return next(one["id"] for one in run.json("query", command, "--exact", "--all", *TODAY))


def have_a_say(run: Command) -> None:
    """On the history and two captures: a correction in a file, one that is not, and an approval."""
    run("correct", id_of(run, "tool0 run"), "--correction", "Install tool0.", *TODAY)
    run("correct", id_of(run, stories.FAILING), "--correction", "Use the virtualenv.", *TODAY)
    run("approve", id_of(run, stories.PUSH), "--yes", *TODAY)


def contents(run: Command) -> list[str]:
    """Its export, but for the record of cycles, of which a second run leaves one more."""
    lines = run("export", "--all", *TODAY).stdout.splitlines()
    # An id holds its project's number, and PostgreSQL does not give a number out twice.
    patterns = [one | {"id": ""} for one in run.json("patterns", "--all", *TODAY)]
    return [
        *sorted(line for line in lines if '"job_runs"' not in line),
        *sorted(map(json.dumps, patterns)),
    ]


def files_in(folder: Path, but: str = "$^") -> dict[str, bytes]:
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not re.search(but, name)}
