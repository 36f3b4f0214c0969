"""A copy of the repository as a user gets it, without what lies about in this checkout."""

import shutil
from pathlib import Path

from tests.support.shared import REPOSITORY

_PARTS = (
    *("src", "skills", "pyproject.toml", "README.md", "LICENSE", ".gitignore"),
    *(".claude-plugin", "plugins", "gemini-extension.json", "hooks"),
)


def copy_source(folder: Path) -> Path:
    folder.mkdir(parents=True)
    for name in _PARTS:
        if (REPOSITORY / name).is_dir():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(REPOSITORY / name, folder / name, symlinks=True, ignore=ignore)
        else:
            shutil.copy(REPOSITORY / name, folder)
    return folder
