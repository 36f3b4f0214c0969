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
    """For its owner alone. It holds these, besides locks.

    Not to be had again:
        oncebitten.db*       The database, and the files of `store.sqlite_file`
        learnings/           Captures of the projects that have no folder of their own
        config.toml, kg/     The user's settings and terms
        trust/               Where `init` ran, and the checksums of trusted files
        backups/             The clients' settings from before each `install`, secrets included
        agents/              The executor's completion reports
        host-id, fleet-host  This host's random ids, in a shared store and in a fleet

    Made again if deleted:
        bin/                 By `install`: `hook.launcher`, and the MCP server's
        snapshot*, fleet-snapshot*  All that the hook may serve: its own, and its server's
        published/           LEARNINGS.md and the wiki, for projects in which `init` has not run
        cache/, prices.json  Compiled settings; token prices

    State, with no captured command or output:
        sessions/            What each session was told. Without it, a hint may come twice
        tries/, stops/       See `hook.marks`
        bookmarks/, places/  How far a transcript was searched for a compaction; and learned from
        due/, waiting/       The learner's queue, and the quiet turns
        cycles/              Which files were published, and how the scheduled jobs went
        learner.json, fleet.json  How the last run and the last exchange went
    """
    return os.path.abspath(os.path.expanduser(os.environ.get("ONCEBITTEN_HOME") or "~/.oncebitten"))


def database_file() -> str:
    """Unless ONCEBITTEN_DATABASE_URL names another."""
    return os.path.join(home_folder(), "oncebitten.db")


def learner_report_file(home: str) -> str:
    """How the learner's last run went."""
    return os.path.join(home, "learner.json")
