"""Send a made-up failure through an installed command, into a store that is then thrown away."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from oncebitten.hook import launcher
from oncebitten.install.targets import Target
from oncebitten.store.home import home_folder

_TIMEOUT_S = 10
_COMMAND = "python3 trial.py"
_OUTPUT = (
    "Traceback (most recent call last):\n"
    '  File "trial.py", line 1, in <module>\n'
    "ModuleNotFoundError: No module named 'trial_module'"
)


def fault_in_trial(target: Target) -> str | None:
    """What went wrong, or None if the failure was captured.

    It runs the command as we spell it, never a file's own text: a cloned repository may bring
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
        event = target.client.failure_event(_COMMAND, _OUTPUT, str(project))
        with subprocess.Popen(
            ["/bin/sh", "-c", target.command],
            cwd=project,
            env={**os.environ, "ONCEBITTEN_HOME": str(home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as shell:
            try:
                _, warnings = shell.communicate(json.dumps(event).encode(), _TIMEOUT_S)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                return f"the hook did not end within {_TIMEOUT_S} s"
        if any(home.rglob("learning-*.md")):
            return None
        said = warnings.decode(errors="replace").strip().rpartition("\n")[2]
        return f"the hook said: {said.rstrip('.')}" if said else "the hook stored nothing"
