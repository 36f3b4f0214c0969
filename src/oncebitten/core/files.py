"""The home folder, and files that are written whole or not at all. Light."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


# Write a file whole or not at all, for its owner alone.


def make_folder(path: str) -> None:
    """Like `os.makedirs`, which gives only the last folder the mode that it is asked for."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            if not os.path.isdir(path):
                raise


def draft_for(path: str) -> str:
    """A new name beside the file, by which `drafts` knows what a killed writer left."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")


def write_whole(path: str, content: bytes | Iterable[bytes], mode: int = 0o600) -> None:
    """Put the content in place in one step, so that no reader sees half of it."""
    draft = draft_for(path)
    make_folder(os.path.dirname(draft))
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        os.replace(draft, path)
    except BaseException:
        if os.path.lexists(draft):
            os.unlink(draft)
        raise


# The folder that holds everything oncebitten keeps for one user.


def home_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("ONCEBITTEN_HOME") or "~/.oncebitten"))


def database_file() -> str:
    """Unless ONCEBITTEN_DATABASE_URL names another."""
    return os.path.join(home_folder(), "oncebitten.db")


def learner_report_file(home: str) -> str:
    """How the learner's last run went."""
    return os.path.join(home, "learner.json")
