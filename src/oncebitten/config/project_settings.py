"""The project and the settings for work in a folder, found without the database."""

from __future__ import annotations

from oncebitten import config
from oncebitten.config import trust
from oncebitten.config.origin import Origin, project_at
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project


def origin_without_database(project_name: str | None, folder: str, ran_in: str = "") -> Origin:
    """Resolve a project without the database, and load its settings.

    A name is matched with the folder's project, then with those that ran `init`; else it stays a
    name. `ran_in` is the folder of one command. Either folder may turn capture off, or add to
    redaction.
    """
    project = here = project_at(folder)
    named: list[Project] = []
    if project_name is not None and project_name != here.name:
        known = map(project_at, trust.known_roots(home_folder()))
        named = list({one.key: one for one in known if one.name == project_name}.values())
        project = named[0] if len(named) == 1 else Project.named(project_name)
    origin = origin_in(project, ran_in or folder, here)
    settings = origin.settings
    for root in {here.root, project_at(ran_in or folder).root} - {project.root}:
        settings.enabled &= config.load(root, origin.home).enabled
    # Where several projects have the name, any of them may be meant.
    for root in sorted({one.root for one in named} - {project.root}):
        patterns = settings.custom_patterns + config.load(root, origin.home).custom_patterns
        settings.custom_patterns = tuple(dict.fromkeys(patterns))
    return origin


def origin_in(project: Project, folder: str, here: Project) -> Origin:
    """The origin for work in `folder`. The redaction of `here`, its own project, applies too."""
    home = home_folder()
    return Origin(project, config.load_at(folder, project.root, home, also=here.root), home)
