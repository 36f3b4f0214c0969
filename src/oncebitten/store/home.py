"""The folder that holds everything oncebitten keeps for one user."""

from __future__ import annotations

import os


def home_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("ONCEBITTEN_HOME") or "~/.oncebitten"))


def database_file() -> str:
    """Unless ONCEBITTEN_DATABASE_URL names another."""
    return os.path.join(home_folder(), "oncebitten.db")


def learner_report_file(home: str) -> str:
    """How the learner's last run went."""
    return os.path.join(home, "learner.json")
