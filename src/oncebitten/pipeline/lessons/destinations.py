"""Where a project's lessons are published, and where they may not be."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from oncebitten.config import publishing_keys as keys
from oncebitten.config import trust
from oncebitten.config.places import Places, is_inside
from oncebitten.model.project import Project
from oncebitten.model.settings import Settings
from oncebitten.pipeline.identifying import project_at
from oncebitten.store.checkout.checkouts import PROJECT_FOLDER, git_folder_of
from oncebitten.store.home import home_folder
from oncebitten.store.rows import projects
from oncebitten.text.digest import digest

#: In characters, of which one may take four of a name's 255 bytes.
_MAX_NAME_CHARS = 48


@dataclass(frozen=True, slots=True)
class Destination:
    project_id: int
    project: Project
    #: The project's name, as part of a path.
    name: str
    #: What relative paths start from: a checkout in which `init` ran, or a folder under home.
    folder: str
    is_checkout: bool

    @property
    def root(self) -> str:
        """The checkout whose settings hold."""
        return self.folder if self.is_checkout else self.project.root

    def path(self, settings: Settings, key: str, agent: str = "") -> str:
        """What a key of [publishing] names here; empty if it is off. `agent` is a file name."""
        section = settings.section("publishing")
        named: str = section.get(key, keys.DEFAULT_PATHS[key])
        if not (named and section.get("enabled", True)):
            return ""
        if not (self.is_checkout or os.path.isabs(named) or keys.stays_inside(named)):
            named = keys.DEFAULT_PATHS[key]  # it was meant from a checkout, not from home
        named = named.replace(keys.PROJECT, self.name).replace(keys.AGENT, agent)
        return os.path.normpath(os.path.join(self.folder, named))

    def refusal(self, path: str, settings: Settings) -> str | None:
        """Why this file may not be written, if it may not."""
        real = os.path.realpath(path)
        if not self.is_checkout and real == path and is_inside(path, self.folder):
            return None  # in our own folder, by no link
        root = self.root and os.path.realpath(self.root)
        if refusal := refusal_in(self.folder, path):
            return refusal
        if is_inside(real, published_folder()):
            return None
        home = os.path.realpath(home_folder())
        read_back = [settings.global_dir, settings.project_dir, Places(root, home).project_terms]
        if not (self.is_checkout and is_inside(real, root) and is_inside(root, home)):
            read_back.append(home)
        if any(is_inside(real, os.path.realpath(folder)) for folder in read_back if folder):
            return "it is in a folder that oncebitten keeps its own files in"
        if not self.is_checkout and root and is_inside(real, root) and git_folder_of(root):
            return "it is in a repository in which `oncebitten init` has not run"
        return None


def refusal_in(folder: str, path: str) -> str | None:
    """What holds whatever the settings say. `folder` is a real path."""
    real, git_folder = os.path.realpath(path), git_folder_of(folder)
    if is_inside(path, folder) and not is_inside(real, folder):
        return f"a link leads out of {folder}"
    parts = real.removeprefix(os.path.join(folder, "")).casefold().split("/")
    if ".git" in parts or (git_folder and is_inside(real, git_folder)):
        return "it is among git's own files"
    if not real.lower().endswith(keys.MARKDOWN_SUFFIXES):
        return "it is a link to a file that is not Markdown"
    return None


def published_folder() -> str:
    return os.path.realpath(os.path.join(home_folder(), "published"))


def destinations(connection: Connection) -> list[Destination]:
    """For each project, every checkout in which the user ran `init`, or else a folder in home."""
    known, home = projects.all_projects(connection), home_folder()
    checkouts: dict[int | None, list[str]] = {}
    for root in trust.known_roots(home):
        # The record outlives the checkout, and another may have been cloned in its place.
        is_there = os.path.isdir(os.path.join(root, PROJECT_FOLDER))
        is_initialised = is_there and trust.read_record(root, home).is_initialised
        if is_initialised and (project := project_at(root)).root == root:
            checkouts.setdefault(projects.find(connection, project), []).append(root)
    names, found = file_names({one.key: one.name for one in known.values()}), []
    for project_id, project in known.items():
        name, roots = names[project.key], checkouts.get(project_id)
        for folder in roots or [os.path.join(published_folder(), name)]:
            found.append(Destination(project_id, project, name, folder, bool(roots)))
    return found


def file_names(names: Mapping[str, str]) -> dict[str, str]:
    """For each key, its name as one harmless part of a path, unlike the others in any case."""
    plain = {
        key: re.sub(r"[^\w.-]+", "-", name)[:_MAX_NAME_CHARS].strip(".-")
        for key, name in names.items()
    }
    uses = Counter(name.casefold() for name in names.values())
    return {
        key: name
        if name and name == names[key] and uses[name.casefold()] == 1
        else f"{name or 'unnamed'}-{digest(key)[:8]}"
        for key, name in plain.items()
    }
