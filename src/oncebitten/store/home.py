"""The folder that holds everything oncebitten keeps for one user."""

from __future__ import annotations

import os


def home_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("ONCEBITTEN_HOME") or "~/.oncebitten"))
