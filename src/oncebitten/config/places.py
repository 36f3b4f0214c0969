"""Where config and term files are looked for. Light."""

from __future__ import annotations

import os

from oncebitten.core.project import PROJECT_FOLDER, git_folder_of

CONFIG_NAME = "config.toml"
TERMS_NAME = "kg"
LESSONS_NAME = "lessons"
LESSONS_PATH = f"{PROJECT_FOLDER}/{LESSONS_NAME}"
#: Where nobody can run `trust`, this grants it to every repository's lessons and rules.
TRUST_VARIABLE = "ONCEBITTEN_TRUST_LESSONS"
_TERRAPHIM_CONFIG = os.path.join(".terraphim", "learning-capture.toml")


class Places:
    """The project's paths are all empty where it has no files of its own."""

    def __init__(self, root: str, home: str, checkout: str = "") -> None:
        """`checkout` is where the work is done, if that may be a worktree of `root`."""
        self.home = home
        self.global_config = os.path.join(home, CONFIG_NAME)
        self.global_terms = os.path.join(home, TERMS_NAME)
        self.root = self.folder = self.project_config = self.project_terms = ""
        #: The folder of shared lessons, and the project whose record says which are trusted.
        self.lessons = self.lessons_root = ""
        self.trusts_lessons = False
        if not os.path.isabs(root):
            return
        has_folder = os.path.isdir(os.path.join(root, PROJECT_FOLDER))
        # A worktree has its own branch's lessons, or if it has none, the main checkout's.
        for top in (checkout if checkout != root else "", root if has_folder else ""):
            if top and is_present(os.path.join(top, LESSONS_PATH)) and not holds_a_home(top, home):
                self.lessons = os.path.join(os.path.realpath(top), LESSONS_PATH)
                self.lessons_root = os.path.realpath(root)
                granted = os.environ.get(TRUST_VARIABLE, "").strip().lower()
                self.trusts_lessons = granted in ("1", "true", "yes", "on")
                break
        # Shared lessons alone must not draw captures to where `git clean` would take them.
        has_folder = has_folder and not _has_only_lessons(os.path.join(root, PROJECT_FOLDER))
        has_terraphim = is_present(os.path.join(root, _TERRAPHIM_CONFIG))
        if not (has_folder or has_terraphim) or holds_a_home(root, home):
            return
        self.root = os.path.realpath(root)
        self.folder = os.path.join(self.root, PROJECT_FOLDER)
        self.project_terms = os.path.join(self.folder, TERMS_NAME)
        self.project_config = os.path.join(self.folder, CONFIG_NAME)
        if has_terraphim and not is_present(self.project_config):
            self.project_config = os.path.join(self.root, _TERRAPHIM_CONFIG)

    def is_bare(self) -> bool:
        """Whether there is no file to read."""
        return not (
            self.lessons
            or is_present(self.project_config)
            or is_present(self.global_config)
            or _has_entries(self.project_terms)
            or _has_entries(self.global_terms)
        )


def checkout_at(folder: str, root: str) -> str:
    """The top of the worktree of `root` that holds the folder. `root` if there is none."""
    while folder != root and os.path.isabs(folder) and os.path.dirname(folder) != folder:
        if os.path.lexists(os.path.join(folder, ".git")):
            worktrees = os.path.join(root, ".git", "worktrees")
            return folder if root and is_inside(git_folder_of(folder), worktrees) else root
        folder = os.path.dirname(folder)
    return root


def holds_a_home(root: str, home: str) -> bool:
    """Whether the folder's `.oncebitten` is the home in use, or the default one."""
    folder = os.path.join(root, PROJECT_FOLDER)
    for other in (home, os.path.expanduser(f"~/{PROJECT_FOLDER}")):
        try:
            if os.path.samefile(folder, other):
                return True
        except OSError:
            if folder == other:
                return True
    return False


def is_present(path: str) -> bool:
    """Whether the path exists. True also of a broken link, and of a path that can't be reached."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _has_only_lessons(folder: str) -> bool:
    try:
        names = os.listdir(folder)
    except OSError:
        return False
    return [name for name in names if name[0] != "." or name == ".gitignore"] == [LESSONS_NAME]


def _has_entries(folder: str) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return is_present(folder)
