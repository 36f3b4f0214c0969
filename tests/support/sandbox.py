"""Run a command to which the home folder is really read-only, as in an agent's sandbox."""

import subprocess
from pathlib import Path

from tests.support.command import AS_USER, PROGRAM, TIMEOUT_S


def sandboxed(home: Path, *words: object, status=0, program=PROGRAM):
    """It must leave the folder as it was."""
    paths = [path for path in (home, *home.rglob("*")) if not path.is_symlink()]
    modes = {path: path.stat().st_mode for path in paths}
    times = {path: path.stat().st_mtime_ns for path in paths}
    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        command = [*AS_USER, *program, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
    assert done.returncode == status, done.stderr
    assert times == {path: path.stat().st_mtime_ns for path in paths}
    return done
