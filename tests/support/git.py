"""Real git repositories."""

import shutil
import subprocess
from pathlib import Path

from tests.support.needs import lacking


def git(folder: Path, *words: object) -> None:
    if not shutil.which("git"):
        lacking("git")
    author = ("-c", "user.name=tests", "-c", "user.email=tests@example.invalid")
    subprocess.run(["git", *author, *map(str, words)], cwd=folder, check=True, capture_output=True)


def repository(folder: Path, remote: str = "") -> Path:
    """Make the folder a repository, with one commit of whatever is in it."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "--message=Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder
