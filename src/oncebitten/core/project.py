"""A project, and which one a folder belongs to. It reads git's files and never runs git. Light."""

from __future__ import annotations

import os

from oncebitten.core import bounded
from oncebitten.core.decoding import decoded
from oncebitten.core.digest import digest
from oncebitten.core.files import home_folder
from oncebitten.core.text import clean, composed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

#: What `init` makes in a project.
PROJECT_FOLDER = ".oncebitten"
#: Folders inside a repository in which tools keep its worktrees.
_WORKTREE_HOMES = ("/.claude/worktrees/", "/.worktrees/")
#: Folders in which tools keep the worktrees of many repositories, as REPOSITORY/WORKTREE.
_WORKTREE_SHELVES = ("/conductor/workspaces/", "/.cursor/worktrees/")
_WSL_DRIVES = "/mnt"
_MAX_GIT_FILE_BYTES = 1 << 20
#: PostgreSQL indexes no value of more than about 2,700 bytes.
_MAX_KEY_CHARS = 600


# The body of code that a lesson belongs to.


class Project:
    def __init__(self, key: str, name: str, root: str = "") -> None:
        #: "remote:host/owner/name", else "git:" and git's common directory, else "folder:" and a
        #: path. A project known only by a name that a person gave is "name:" and that name.
        self.key = key
        #: An alias, which two projects may share.
        self.name = name
        #: A checkout of it, if one is known.
        self.root = root

    @staticmethod
    def named(name: str) -> Project:
        return Project(f"name:{name}", name)

    def __repr__(self) -> str:
        return f"Project({self.key!r}, {self.name!r})"


# Which project a folder belongs to. Reads git's files, and never runs git.


def identify(folder: str, remote: str = "", redact: Callable[[str], str] = str) -> Project:
    """The project of a folder, which may be gone, or on another machine.

    `redact` is for the remote's path, in which some hosts take a token.
    """
    folder = _respelled(clean(folder)[:_MAX_KEY_CHARS])
    root, git_folder = _enclosing_repository(folder)
    if not git_folder:
        root, git_folder = _enclosing_repository(_sibling_worktree(folder))
    if git_folder:
        if common := _read(os.path.join(git_folder, "commondir")).strip():
            git_folder = os.path.realpath(os.path.join(git_folder, common))
        remote = remote or _remote_of(git_folder)
        if os.path.basename(git_folder) == ".git":
            root = os.path.dirname(git_folder)
    else:
        root = os.path.realpath(folder) if os.path.isdir(folder) else folder.replace("\\", "/")
        for worktrees in _WORKTREE_HOMES:
            root = root.partition(worktrees)[0]
        root = _enclosing_project(root) or root.rstrip("/") or root
    root = clean(root)
    if address := redact(address_of(remote)).lower()[:_MAX_KEY_CHARS]:
        return Project(f"remote:{address}", address.rpartition("/")[2], root)
    # Windows ignores letter case, and the clients there do not agree on it.
    place = f"folder:{root.lower() if root[1:2] == ':' else root}"
    key = f"git:{clean(git_folder)}" if git_folder else place
    return Project(composed(key), composed(root.rpartition("/")[2]) or "unknown", root)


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
    has_name = bool(path.rpartition("/")[2].strip("."))
    return f"{host}/{path}" if host and has_name and (not port or port.isdigit()) else ""


def git_folder_of(folder: str) -> str:
    """The git directory of the checkout that holds the folder; empty if there is none."""
    return _enclosing_repository(folder)[1]


def record_path(root: str, home: str) -> str:
    """The file that says that `init` or `trust` ran in a project. `root` is a real path."""
    return os.path.join(records_folder(home), f"{digest(ascii(root))[:32]}.json")


def records_folder(home: str) -> str:
    return os.path.join(home, "trust")


def _respelled(folder: str) -> str:
    """A folder of Windows in one spelling, or as WSL reaches it. Any other stays as it is."""
    path = folder.replace("\\", "/").removeprefix("//?/")
    # Later letters are more often a folder of a container, such as /w, than a drive.
    is_git_bash = path[:3] in ("/c/", "/d/", "/e/", "/f/") and not os.path.exists(path[:2])
    drive = path[1] if is_git_bash else path[0] if path[1:3] == ":/" else ""
    if not drive.isalpha():
        return folder
    mounted = f"{_WSL_DRIVES}/{drive.lower()}{path[2:]}"
    return mounted if os.path.isdir(mounted) else f"{drive.upper()}:{path[2:]}"


def _enclosing_repository(folder: str) -> tuple[str, str]:
    """The top of the checkout, and its own git directory."""
    if not os.path.isabs(folder):
        return "", ""
    for here in _upwards(os.path.realpath(folder)):
        marker = os.path.join(here, ".git")
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return here, marker
        pointer = _read(marker)
        if pointer.startswith("gitdir:"):
            own = os.path.join(here, pointer.removeprefix("gitdir:").strip())
            return here, os.path.realpath(own)
    return "", ""


def _sibling_worktree(folder: str) -> str:
    """One that is left on the same shelf as a deleted one, and so is of the same repository."""
    for shelves in _WORKTREE_SHELVES:
        above, is_shelved, rest = folder.partition(shelves)
        shelf = above + shelves + rest.partition("/")[0]
        if is_shelved and "/" in rest and os.access(shelf, os.R_OK) and os.path.isdir(shelf):
            siblings = (os.path.join(shelf, name) for name in sorted(os.listdir(shelf)))
            return next((one for one in siblings if os.path.isfile(f"{one}/.git")), "")
    return ""


def _enclosing_project(folder: str) -> str:
    """It takes the user's record as well: anyone can make a `.oncebitten` in /tmp."""
    for here in _upwards(folder) if os.path.isabs(folder) else ():
        has_folder = os.path.isdir(os.path.join(here, PROJECT_FOLDER))
        if has_folder and os.path.isfile(record_path(here, home_folder())):
            return here
    return ""


def _upwards(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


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
    try:
        with bounded.open_file(path) as file:
            return clean(decoded(file.read(_MAX_GIT_FILE_BYTES)))
    except OSError:
        return ""
