"""The hook as `install` wrote it, run as a client would."""

import json
import subprocess
import venv
from pathlib import Path

from oncebitten.clients.claude_code.settings import failure_event
from oncebitten.hook import launcher
from tests.support.shared import REPOSITORY


def command_in(settings: Path) -> str:
    return json.loads(settings.read_text())["hooks"]["SessionEnd"][-1]["hooks"][0]["command"]


def send_failure(command: str, cwd: Path) -> subprocess.CompletedProcess[str]:
    event = failure_event("python3 a.py", "ModuleNotFoundError: No module named 'b'", str(cwd))
    return send(command, json.dumps(event))


def send(command: str, stdin: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, shell=True, input=stdin, capture_output=True, text=True)


def move_to_bare_environment(bin_folder: Path, environment: Path) -> None:
    """Leave the launcher as it is once its environment has been made again, and is empty."""
    venv.create(environment, symlinks=True)
    for file in bin_folder.glob("hook*"):
        text = file.read_text().replace(launcher.interpreter(), str(environment / "bin/python"))
        file.write_text(text.replace(ascii(str(REPOSITORY / "src")), "'/gone'"))
    for bundle in bin_folder.glob("bundle-*"):
        bundle.unlink()


def files_in(folder: Path) -> dict[Path, bytes | None]:
    """Everything under a folder but our own store."""
    found = (path for path in folder.rglob("*") if ".oncebitten" not in path.parts)
    return {path: path.read_bytes() if path.is_file() else None for path in found}
