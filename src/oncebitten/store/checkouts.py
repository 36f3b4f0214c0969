"""Which project a folder belongs to. Reads git's files, and never runs git."""

from __future__ import annotations

import os

from oncebitten.model.project import Project
from oncebitten.text.clean import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

#: Folders inside a repository in which tools keep its worktrees.
_WORKTREE_HOMES = ("/.claude/worktrees/", "/.worktrees/")
_MAX_GIT_FILE_CHARS = 1 << 20
#: PostgreSQL indexes no value of more than about 2,700 bytes.
_MAX_KEY_CHARS = 600


def identify(folder: str, remote: str = "", redact: Callable[[str], str] = str) -> Project:
    """The project of a folder, which may be gone, or on another machine.

    `redact` is for the remote's path, in which some hosts take a token.
    """
    folder = clean(folder)[:_MAX_KEY_CHARS]
    root, git_folder = _enclosing_repository(folder)
    if git_folder:
        remote = remote or _remote_of(git_folder)
        if os.path.basename(git_folder) == ".git":
            root = os.path.dirname(git_folder)
    else:
        root = os.path.realpath(folder) if os.path.isdir(folder) else folder.replace("\\", "/")
        for worktrees in _WORKTREE_HOMES:
            root = root.partition(worktrees)[0]
        root = root.rstrip("/") or root
    root = clean(root)
    if address := redact(address_of(remote)).lower()[:_MAX_KEY_CHARS]:
        return Project(f"remote:{address}", address.rpartition("/")[2], root)
    name = root.rpartition("/")[2] or "unknown"
    return Project(f"git:{clean(git_folder)}" if git_folder else f"folder:{root}", name, root)


def address_of(remote: str) -> str:
    """Host and path alone, so that HTTPS and SSH clones agree and no credential is kept."""
    remote = clean(remote).strip().strip('"')
    scheme, has_scheme, address = remote.partition("://")
    if not has_scheme:
        address = remote
    if scheme == "file" or address[:1] in ("/", ".", "~") or address[1:3] in (":\\", ":/"):
        return ""
    address = address.partition("?")[0].rpartition("@")[2].partition("#")[0]
    host, _, path = address.partition("/" if has_scheme else ":")
    path = path.strip("/").removesuffix(".git")
    host, _, port = host.partition(":")
    # What stands in a port's place may be the start of a password that has a "/" in it.
    return f"{host}/{path}" if host and path and (not port or port.isdigit()) else ""


def _enclosing_repository(folder: str) -> tuple[str, str]:
    """The top of the checkout, and the git directory that its worktrees share."""
    if not os.path.isabs(folder):
        return "", ""
    here = os.path.realpath(folder)
    while True:
        marker = os.path.join(here, ".git")
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return here, marker
        pointer = _read(marker)
        if pointer.startswith("gitdir:"):
            own = os.path.join(here, pointer.removeprefix("gitdir:").strip())
            common = _read(os.path.join(own, "commondir")).strip()
            return here, os.path.realpath(os.path.join(own, common))
        if os.path.dirname(here) == here:
            return "", ""
        here = os.path.dirname(here)


def _remote_of(git_folder: str) -> str:
    remotes: dict[str, str] = {}
    section = ""
    for line in _read(os.path.join(git_folder, "config")).split("\n"):
        name, _, value = line.strip().partition("=")
        if name.startswith("["):
            section = name
        elif section.startswith('[remote "') and name.strip().lower() == "url":
            remotes.setdefault(section.split('"')[1], value.strip())
    return remotes.get("origin") or next(iter(remotes.values()), "")


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return clean(file.read(_MAX_GIT_FILE_CHARS))
    except OSError:
        return ""
