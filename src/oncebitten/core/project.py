"""A project, and which one a folder belongs to. It reads git's files and never runs git. Light."""

from __future__ import annotations

import os
import sys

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
#: Where worktree managers put a worktree: a mark in its path, and what lies around the mark.
#: "inside": REPOSITORY/mark/WORKTREE. "beside": the same, with the mark ending the folder's name.
#: "by name": mark/NAME/WORKTREE, and "by task": mark/WORKTREE/NAME, for many repositories.
_WORKTREE_LAYOUTS = (
    ("/.claude/worktrees/", "inside"),
    ("/.conductor/", "inside"),
    ("/.kilo/worktrees/", "inside"),
    ("/.opencode/worktrees/", "inside"),
    ("/.worktrees/", "inside"),
    (".worktrees/", "beside"),  # VS Code
    ("__worktrees/", "beside"),  # workmux
    ("/.claude-worktrees/", "by name"),
    ("/.cursor/worktrees/", "by name"),
    ("/.git-worktrees/", "by name"),
    ("/.t3/worktrees/", "by name"),
    ("/.windsurf/worktrees/", "by name"),
    ("/conductor/workspaces/", "by name"),
    ("/opencode/worktree/", "by name"),  # the name is a hash of the first commit
    ("/.codex/worktrees/", "by task"),
    ("vibe-kanban/worktrees/", "by task"),
    ("-worktrees/", "beside a checkout"),  # "agent-worktrees" may hold several repositories
)
#: Stands for any worktree in the root of a project that is known only by its worktrees.
_ANY_WORKTREE = "*"
_MAX_WORKTREES = 500
_WSL_DRIVES = "/mnt"
#: On macOS these are links into /private.
_PRIVATE_FOLDERS = ("/tmp/", "/var/")
_MAX_MACOS_PATH_BYTES = 1024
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
    home, name = _worktree_home(folder.replace("\\", "/"), root)
    if home:
        root, git_folder = _repository_of_worktrees(home)
    elif not git_folder and not os.path.exists(folder):
        root, git_folder = _repository_beside(folder)
    if git_folder:
        git_folder = _common_folder(git_folder)
        remote = remote or _remote_of(git_folder)
        if os.path.basename(git_folder) == ".git":
            root = os.path.dirname(git_folder)
        name = ""
        if home and address_of(_remote_of(git_folder)).lower() not in (
            "",
            address_of(remote).lower(),
        ):
            root, git_folder = home, ""  # the session recorded that it was another repository
    else:
        place = home or folder
        root = _as_stored(os.path.realpath(place)) if os.path.isdir(place) else _gone(place)
        root = _enclosing_project(root) or root.rstrip("/") or root
    root = clean(root)
    if address := redact(address_of(remote)).lower()[:_MAX_KEY_CHARS]:
        return Project(f"remote:{address}", address.rpartition("/")[2], root)
    # Windows ignores letter case, and the clients there do not agree on it.
    place = f"folder:{root.lower() if root[1:2] == ':' else root}"
    key = f"git:{clean(git_folder)}" if git_folder else place
    return Project(composed(key), composed(name or root.rpartition("/")[2]) or "unknown", root)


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


def _as_stored(folder: str) -> str:
    """A real path, with the letter case and the form of accents that the disk has.

    On macOS `cd shop` enters `Shop`, and neither a shell's `pwd` nor `realpath` says so.
    """
    if sys.platform != "darwin":
        return folder
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            answer = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_MAX_MACOS_PATH_BYTES))
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return folder
    stored = answer.partition(b"\0")[0].decode(errors="surrogateescape")
    # It may also name another way to the folder, such as through /System/Volumes/Data.
    return stored if composed(stored).casefold() == composed(folder).casefold() else folder


def _gone(folder: str) -> str:
    """As it was named while it was there."""
    is_private = sys.platform == "darwin" and folder.startswith(_PRIVATE_FOLDERS)
    return "/private" * is_private + folder.replace("\\", "/")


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
            here = _as_stored(here)
            return here, os.path.join(here, ".git")
        pointer = _read(marker)
        if pointer.startswith("gitdir:"):
            own = os.path.join(here, pointer.removeprefix("gitdir:").strip())
            return _as_stored(here), _as_stored(os.path.realpath(own))
    return "", ""


def _common_folder(git_folder: str) -> str:
    common = _read(os.path.join(git_folder, "commondir")).strip()
    return os.path.realpath(os.path.join(git_folder, common)) if common else git_folder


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


# Find the repository of a worktree that has been deleted, or is on another machine.


def is_worktree_pattern(root: str) -> bool:
    """Whether a project's root stands for a manager's worktrees of it, and is no checkout."""
    return _ANY_WORKTREE in root.split("/")


def _worktree_home(folder: str, checkout: str) -> tuple[str, str]:
    """The repository's folder, or else a pattern for all its worktrees, with its name.

    Nothing if no layout fits, or if `checkout`, which holds the folder, is the answer already.
    """
    marked = [(folder.find(mark), mark, how) for mark, how in _WORKTREE_LAYOUTS if mark in folder]
    for at, mark, how in sorted(marked):
        above, shelf = folder[:at], folder[: at + len(mark)]
        first, _, rest = folder[len(shelf) :].partition("/")
        if not first:
            continue
        # The checkout may be one around all worktrees, such as a home folder kept in git.
        if checkout and f"{checkout}/".startswith(os.path.realpath(shelf) + "/"):
            continue
        if how == "inside" and _is_users_home(above):
            how = "by name" if mark == "/.worktrees/" else ""
        if how == "by name" and rest:
            return f"{shelf}{first}/{_ANY_WORKTREE}", first
        if how == "by task" and (name := rest.partition("/")[0]):
            return f"{shelf}{_ANY_WORKTREE}/{name}", name
        is_checkout = os.path.exists(f"{above}/.git")
        # A folder that is here and is no checkout may hold the worktrees of several.
        may_be_checkout = is_checkout or not os.path.isdir(above)
        if above.rpartition("/")[2] and (
            (how in ("inside", "beside") and may_be_checkout and (is_checkout or not checkout))
            or (how == "beside a checkout" and is_checkout)
        ):
            return above, ""
    return "", ""


def _is_users_home(folder: str) -> bool:
    is_usual = folder == "/root" or folder.split("/")[1:-1] in (["home"], ["Users"])
    return is_usual or folder == os.path.expanduser("~")


def _repository_of_worktrees(home: str) -> tuple[str, str]:
    """As `_enclosing_repository`. For a pattern, that of the worktrees left, if they agree."""
    if not is_worktree_pattern(home):
        return _enclosing_repository(home)
    before, _, after = home.rpartition(_ANY_WORKTREE)
    others = (before + name + after for name in _names_in(before))
    left = [_enclosing_repository(one) for one in others if os.path.isfile(f"{one}/.git")]
    return left[0] if len({_common_folder(own) for _, own in left}) == 1 else ("", "")


def _repository_beside(folder: str) -> tuple[str, str]:
    """For a deleted `shop-fix-login`, the checkout `shop`, if its git files bear that out.

    The name alone is no proof: `shop-api` is as likely to have been a repository of its own.
    """
    gone = (
        [one for one in _upwards(folder) if not os.path.exists(one)]
        if os.path.isabs(folder)
        else []
    )
    parent, name = os.path.split(gone[-1]) if gone else ("", "")
    for at in reversed(range(1, len(name))):
        checkout = os.path.join(parent, name[:at])
        git_folder = os.path.join(checkout, ".git")
        if name[at] in "-._" and os.path.isfile(f"{git_folder}/HEAD"):
            recorded = _read(f"{git_folder}/worktrees/{name}/gitdir").strip()
            is_recorded = recorded == os.path.join(os.path.realpath(parent), name, ".git")
            if is_recorded or _has_branch(git_folder, name[at:].lstrip("-._")):
                return _enclosing_repository(checkout)
    return "", ""


def _has_branch(git_folder: str, name: str) -> bool:
    """Of that name, or with "/" for its first "-". A single word might match by chance."""
    if "-" not in name:
        return False
    packed = _read(f"{git_folder}/packed-refs")
    refs = (f"refs/heads/{one}" for one in (name, name.replace("-", "/", 1)))
    return any(f" {ref}\n" in packed or os.path.isfile(f"{git_folder}/{ref}") for ref in refs)


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))[:_MAX_WORKTREES]
    except (OSError, ValueError):
        return []
