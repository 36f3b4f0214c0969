"""Find a rule or a shared lesson by the id that a briefing or a stop gives. It is no pattern's."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from oncebitten.browse.phrases import ID_CHARS
from oncebitten.core.project import Project
from oncebitten.curation.init import shared_files, told_in
from oncebitten.curation.rules import list_rules
from oncebitten.store.captures.folders import project_named, resolved
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import all_projects, place_of


@dataclass(frozen=True, slots=True)
class WrittenAdvice:
    id: str
    kind: Literal["rule", "lesson"]
    source: Literal["repository", "project", "global", "fleet"]
    #: None for a rule that holds in all.
    project: str | None
    #: The glob of the commands that it is for, if it has one.
    pattern: str
    text: str
    #: Its file, if it came with the repository.
    path: str | None
    trusted: bool
    how_to_change: str

    @property
    def what(self) -> str:
        if self.path:
            return f"a {self.kind} that the repository shares"
        return "a rule from the fleet's server" if self.source == "fleet" else "a rule of yours"


def find_written(database: Database, given: str, named: Project | None) -> WrittenAdvice | None:
    """In the project that is named; else in this folder's, and then in any."""
    here, start = project_named(None), given.strip().lower()
    projects = [resolved(database, named) if named else here]
    if not named and database.exists():
        with database.read() as connection:
            projects += [one for one in all_projects(connection).values() if one.key != here.key]
    for project in projects if start else ():
        theirs = _of_project(database, project, is_here=project.key == here.key)
        found = [one for one in theirs if one.id.startswith(start)]
        if len({one.id for one in found}) == 1:
            return found[0]
    return None


def _of_project(database: Database, project: Project, *, is_here: bool) -> Iterator[WrittenAdvice]:
    root = project_named(None).root if is_here else project.root
    files = shared_files(root, os.getcwd() if is_here else root) if os.path.isdir(root) else []
    for file, is_trusted in files:
        yield WrittenAdvice(
            id=file.entry["id"],
            kind="rule" if file.is_rule else "lesson",
            source="repository",
            project=project.name,
            pattern=file.entry.get("pattern") or file.entry["command"],
            text=told_in(file),
            path=file.path,
            trusted=is_trusted,
            how_to_change=(
                f"To change it, edit {file.path} and run `oncebitten trust` in that project. "
                "To end it, delete that file. Commit either for your team."
            ),
        )
    for rule in list_rules(database, project):
        where = "" if is_here else f" --project {shlex.quote(place_of(project))}"
        where = " --global" if rule.source == "global" else where
        how = f"To end it: `oncebitten rule remove {rule.id[:ID_CHARS]}{where}`"
        if rule.source != "repository":
            yield WrittenAdvice(
                id=rule.id,
                kind="rule",
                source=rule.source,
                project=None if rule.source == "global" else project.name,
                pattern=rule.pattern,
                text=rule.say,
                path=None,
                trusted=True,
                how_to_change="Remove it on the server." if rule.source == "fleet" else how,
            )
