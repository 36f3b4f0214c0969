"""Give a project its own folder, and say which of its files are trusted."""

from __future__ import annotations

import os
from dataclasses import dataclass

from oncebitten import config
from oncebitten.config import trust
from oncebitten.config.compiler import project_files
from oncebitten.config.inputs import Inputs
from oncebitten.config.lesson_files import LessonFile, read_folder
from oncebitten.config.places import (
    CONFIG_NAME,
    TERMS_NAME,
    Places,
    checkout_at,
    holds_a_home,
    is_present,
)
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import home_folder, write_whole
from oncebitten.core.project import PROJECT_FOLDER
from oncebitten.fixes.approval import remedy_of_text
from oncebitten.fixes.risks import risk_of
from oncebitten.store.captures.writer import IGNORE_CAPTURES

CONFIG = """\
# oncebitten's settings for this project, over those in ~/.oncebitten/config.toml.
# Once git tracks this file, it takes full effect only after `oncebitten trust`.

[learnings]
# Whether failures are captured.
# enabled = true

# Where this project's captures go, from the project's root.
# project_dir = ".oncebitten/learnings"

[learnings.ignore]
# Commands that are never captured, as globs.
# commands = ["cargo test*", "npm test*"]

[learnings.redaction]
# Regular expressions to remove, besides the built-in kinds of secret.
# custom_patterns = ['ACME-\\d{8}']

# Variables whose values are kept. In captures, any other VAR=value loses its value.
# keep_env = ["NODE_ENV"]

# Whether advice keeps values that can't be secrets, as in CGO_ENABLED=0.
# keep_harmless_values = true

[briefing]
# Whether an agent is given the lessons for its task when a session starts.
# enabled = true

[sharing]
# Whether agents get only what a person has approved, written or committed.
# approved_only = false

[publishing]
# Whether lessons are written into this repository. Only a marked block of each file is touched.
# enabled = true

# Where they go, from the project's root. `false` turns one off.
# project_file = "LEARNINGS.md"
# agent_file = "wiki/docs/learnings/agents/{agent}/LEARNINGS.md"
# wiki_dir = "wiki/docs/learnings/patterns"
"""
GITIGNORE = """\
# Captures hold the output of your commands, so they stay on this machine.
learnings/
"""


@dataclass(frozen=True, slots=True)
class ProjectFile:
    #: From the project's root.
    path: str
    #: "config", "term" or "capture".
    kind: str
    checksum: str


def initialise(root: str) -> list[str]:
    """Make whatever the project's folder lacks, and return the paths that are new."""
    home, folder = home_folder(), os.path.join(root, PROJECT_FOLDER)
    if holds_a_home(root, home):
        raise InputError(
            f"{folder} is oncebitten's global folder, so it can't be a project's.\n"
            "Nothing was changed. Run `oncebitten init` in a project."
        )
    if os.path.islink(folder) or (is_present(folder) and not os.path.isdir(folder)):
        raise InputError(
            f"{folder} is a link or a file, not a folder.\n"
            "Nothing was changed. Move it away, then run `oncebitten init` again."
        )
    files = {".gitignore": GITIGNORE}
    # A config of ours, even one of comments, would hide Terraphim's.
    if not is_present(Places(root, home).project_config):
        files[CONFIG_NAME] = CONFIG
    paths = {os.path.join(folder, name): name for name in (*files, TERMS_NAME)}
    created = [path for path in paths if not is_present(path)]
    try:
        for path in created:
            if paths[path] in files:
                write_whole(path, files[paths[path]].encode(), mode=0o644)
            else:
                os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise OncebittenError(
            f"{folder} can't be written ({error.strerror}).\n"
            "Mend that, then run `oncebitten init` again."
        ) from None
    record = trust.read_record(root, home)
    if not record.is_initialised:
        trust.write_record(record._replace(is_initialised=True), home)
        created += _ignore_captures(root, home)
    return created


def _ignore_captures(root: str, home: str) -> list[str]:
    """Add a .gitignore to a captures folder that lacks one, as Terraphim's do."""
    folder = config.load(root, home).project_dir
    path = os.path.join(folder, ".gitignore")
    if not os.path.isdir(folder) or is_present(path):
        return []
    write_whole(path, IGNORE_CAPTURES, mode=0o644)
    return [path]


def trustable_files(root: str) -> list[ProjectFile]:
    """The project's config, terms and captures as they stand now."""
    home, inputs = home_folder(), Inputs()
    places = Places(root, home)
    if not places.root:
        return []
    return [
        ProjectFile(os.path.relpath(path, places.root), kind, checksum)
        for kind, paths in project_files(places, inputs).items()
        for path in paths
        if (checksum := trust.checksum(path, inputs))
    ]


def trust_only(root: str, files: list[ProjectFile]) -> list[str]:
    """Trust these files, as they were when listed. Returns the paths that lose their trust."""
    home = home_folder()
    record = trust.read_record(root, home)
    checksums = {file.path: file.checksum for file in files}
    if checksums != record.checksums:
        trust.write_record(record._replace(checksums=checksums), home)
    return sorted(record.checksums.keys() - checksums.keys())


def warnings_for(root: str) -> tuple[str, ...]:
    return config.load_at(os.getcwd(), root, home_folder()).warnings


# Trust the lessons and rules that a repository shares.


def shared_files(root: str, folder: str) -> list[tuple[LessonFile, bool]]:
    """Those that hold in a folder of the project, each with whether it is trusted already."""
    home = home_folder()
    files, _ = read_folder(Places(root, home, checkout_at(folder, root)).lessons, Inputs())
    trusted = set(trust.read_lesson_record(root, home).trusted)
    return [(one, one.checksum in trusted) for one in files]


def trust_shared(root: str, files: list[LessonFile], *, revoke: bool) -> None:
    """Add to those that are trusted, since another branch has others. Or take back all."""
    home = home_folder()
    record = trust.read_lesson_record(root, home)
    trusted = [] if revoke else record.trusted + [one.checksum for one in files]
    if set(trusted) != set(record.trusted):
        trust.write_lesson_record(root, home, record._replace(trusted=trusted))


def told_in(file: LessonFile) -> str:
    entry = file.entry
    told: str = entry["say"] if file.is_rule else f"{entry['when']} {entry['fix']}".strip()
    return told


def risk_in(file: LessonFile) -> str | None:
    """Why a fix like this would be withheld, had an agent found it."""
    texts = (file.entry.get(key, "") for key in ("say", "when", "fix"))
    return next(filter(None, (risk_of(remedy_of_text(one)) for one in texts if one)), None)
