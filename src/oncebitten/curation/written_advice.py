"""Find a rule, a shared lesson or a fleet's by the id that a briefing or a stop gives.

It is no id of a pattern in this store.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from oncebitten.browse.fleet_lessons import ON_THE_SERVER, FleetLesson, find_in_fleet
from oncebitten.browse.phrases import ID_CHARS
from oncebitten.core.project import Project
from oncebitten.curation.init import shared_files, told_in
from oncebitten.curation.rules import list_rules
from oncebitten.lessons import patterns
from oncebitten.store.captures.folders import project_named, resolved
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import all_projects, place_of, project_ids


@dataclass(frozen=True, slots=True)
class WrittenAdvice:
    id: str
    kind: Literal["rule", "lesson"]
    source: Literal["repository", "project", "global", "fleet"]
    #: None for a rule that holds in all, and for a fleet's lesson of a project unknown here.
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
        is_fleets = self.source == "fleet"
        return f"a {self.kind} from the fleet's server" if is_fleets else "a rule of yours"


@dataclass(frozen=True, slots=True)
class FleetMatch:
    lesson: FleetLesson
    #: None if it is of a project that this host does not know.
    project: Project | None
    #: That of this host's pattern of the same error, if it has met it there.
    own_id: str | None


def find_written(
    database: Database, given: str, named: Project | None, now: float
) -> WrittenAdvice | None:
    """In the project that is named; else in this folder's, and then in any."""
    here, start = project_named(None), given.strip().lower()
    for project in _projects(database, named) if start else ():
        found = list(_of_project(database, project, start, now, is_here=project.key == here.key))
        if len({one.id for one in found}) == 1:
            return found[0]
    match = find_fleets(database, given, named, now)
    return _of_fleet(match) if match else None


def find_fleets(
    database: Database, given: str, named: Project | None, now: float
) -> FleetMatch | None:
    projects = _projects(database, named)
    if not (found := find_in_fleet(given.strip().lower(), projects, is_named=bool(named))):
        return None
    lesson, project = found
    own_id = _pattern_id(database, project, lesson.fingerprint, now) if project else None
    return FleetMatch(lesson, project, own_id)


def _projects(database: Database, named: Project | None) -> list[Project]:
    if named:
        return [resolved(database, named)]
    projects = [here := project_named(None)]
    if database.exists():
        with database.read() as connection:
            projects += [one for one in all_projects(connection).values() if one.key != here.key]
    return projects


def _of_fleet(match: FleetMatch) -> WrittenAdvice:
    name = match.lesson.id[:ID_CHARS]
    how = [
        f"To change it for the fleet, run one of these {ON_THE_SERVER}:",
        f"`oncebitten invalidate {name}`",
        f"`oncebitten correct {name} --correction 'THE FIX'`",
        f"Both work here too, on this host's pattern of that error, {match.own_id[:ID_CHARS]}."
        if match.own_id
        else "They work here only for an error that this host has met.",
    ]
    return WrittenAdvice(
        id=match.lesson.id,
        kind="lesson",
        source="fleet",
        project=match.project.name if match.project else None,
        pattern="",
        text=match.lesson.text,
        path=None,
        trusted=True,
        how_to_change="\n".join(how),
    )


def _of_project(
    database: Database, project: Project, start: str, now: float, *, is_here: bool
) -> Iterator[WrittenAdvice]:
    """Those whose id starts so. A file comes first: it is used in place of a person's own rule."""
    where = "" if is_here else f" --project {shlex.quote(place_of(project))}"
    rules = [one for one in list_rules(database, project) if one.source != "repository"]
    removals = {
        one.id: f"`oncebitten rule remove {one.id[:ID_CHARS]}"
        f"{' --global' if one.source == 'global' else where}`"
        for one in reversed(rules)
        if one.source != "fleet"
    }
    root = project_named(None).root if is_here else project.root
    files = shared_files(root, os.getcwd() if is_here else root) if os.path.isdir(root) else []
    for file, is_trusted in files:
        if not (name := file.entry["id"]).startswith(start):
            continue
        how = [
            f"Its file is {file.path}",
            "To change it for everyone, edit that, run `oncebitten trust` there, and commit.",
            "To end it for everyone, delete the file and commit.",
        ]
        if name in removals:
            how.append(f"You have it as a rule of your own too: {removals[name]} ends that.")
        if own := _pattern_id(database, project, file.entry.get("fingerprint", ""), now):
            how.append(f"To end it for yourself: `oncebitten invalidate {own[:ID_CHARS]}`")
        yield WrittenAdvice(
            id=name,
            kind="rule" if file.is_rule else "lesson",
            source="repository",
            project=project.name,
            pattern=file.entry.get("pattern") or file.entry["command"],
            text=told_in(file),
            path=file.path,
            trusted=is_trusted,
            how_to_change="\n".join(how),
        )
    for rule in (one for one in rules if one.id.startswith(start)):
        is_own = rule.source != "fleet"
        yield WrittenAdvice(
            id=rule.id,
            kind="rule",
            source=rule.source,
            project=None if rule.source == "global" else project.name,
            pattern=rule.pattern,
            text=rule.say,
            path=None,
            trusted=True,
            how_to_change=f"To end it: {removals[rule.id]}" if is_own else "End it on the server.",
        )


def _pattern_id(database: Database, project: Project, fingerprint: str, now: float) -> str | None:
    """That of a shared lesson's error, if it has been met here."""
    if not (fingerprint and database.exists()):
        return None
    with database.read() as connection:
        found = patterns.with_prefix(connection, project_ids(connection, project), fingerprint, now)
    return found[0][1].id if found else None
