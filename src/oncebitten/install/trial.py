"""Try an installed command, on a store that is then thrown away."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oncebitten import __version__
from oncebitten.clients.fields import nested
from oncebitten.hook import launcher
from oncebitten.install.targets import Target
from oncebitten.store.home import home_folder

SERVER_TIMEOUT_S = 30
_TIMEOUT_S = 10
_WARNINGS = "stderr"
_NOT_CAPTURED = "A test failure was not captured"
_COMMAND = "python3 trial.py"
_OUTPUT = (
    "Traceback (most recent call last):\n"
    '  File "trial.py", line 1, in <module>\n'
    "ModuleNotFoundError: No module named 'trial_module'"
)
_CLIENT = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "oncebitten doctor", "version": __version__},
}
_GREETING: tuple[dict[str, object], ...] = (
    {"id": 1, "method": "initialize", "params": _CLIENT},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


def fault_in_trial(target: Target) -> str | None:
    """What went wrong, or None if a made-up failure was captured."""
    with _started(target) as (shell, home, project):
        event = target.client.failure_event(_COMMAND, _OUTPUT, str(project))
        try:
            shell.communicate(json.dumps(event).encode(), _TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return f"{_NOT_CAPTURED}: the hook did not end within {_TIMEOUT_S} s"
        if any(home.rglob("learning-*.md")):
            return None
        said = _last_warning(home)
        return f"{_NOT_CAPTURED}: the hook {f'said: {said}' if said else 'stored nothing'}"


def fault_in_server_trial(target: Target) -> str | None:
    """What went wrong, or None if the MCP server started and offered tools."""
    with _started(target) as (shell, home, _):
        deadline = threading.Timer(SERVER_TIMEOUT_S, _end, [shell])
        deadline.start()
        try:
            if _offers_tools(shell):
                return None
        finally:
            is_late = deadline.finished.is_set()
            deadline.cancel()
        if is_late:
            return f"The MCP server gave no answer within {SERVER_TIMEOUT_S} s"
        return f"The MCP server did not start: {_last_warning(home) or 'it offered no tool'}"


def _offers_tools(server: subprocess.Popen[bytes]) -> bool:
    assert server.stdin
    assert server.stdout
    try:
        for message in _GREETING:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            reply = json.loads(server.stdout.readline()) if "id" in message else None
    except (BrokenPipeError, ValueError):
        return False
    return bool(nested(reply, "result", "tools"))


@contextmanager
def _started(target: Target) -> Iterator[tuple[subprocess.Popen[bytes], Path, Path]]:
    """The running command, its store and its project.

    It is the command as we spell it, never a file's own text: a cloned repository may bring
    settings that only look like ours.
    """
    with tempfile.TemporaryDirectory(prefix="oncebitten-") as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        Path(launcher.path_in(str(home))).parent.symlink_to(
            Path(launcher.path_in(home_folder())).parent
        )
        # A repository of its own, so that no project around the temporary folder takes it in.
        (project / ".git").mkdir(parents=True)
        (project / ".git" / "HEAD").touch()
        with (
            open(home / _WARNINGS, "wb") as warnings,
            subprocess.Popen(
                ["/bin/sh", "-c", target.command],
                bufsize=0,
                cwd=project,
                env={**os.environ, "ONCEBITTEN_HOME": str(home), "ONCEBITTEN_DATABASE_URL": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=warnings,
                start_new_session=True,
            ) as shell,
        ):
            try:
                yield shell, home, project
            finally:
                _end(shell)


def _end(shell: subprocess.Popen[bytes]) -> None:
    if shell.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(shell.pid, signal.SIGKILL)


def _last_warning(home: Path) -> str:
    said = (home / _WARNINGS).read_text("utf-8", "replace")
    return said.strip().rpartition("\n")[2].rstrip(".")
