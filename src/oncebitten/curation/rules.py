"""Add, list and remove a person's rules about commands."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from functools import partial
from typing import Literal

from oncebitten import config
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.settings import Settings
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.lessons.lookup import EVERYWHERE, Sources, rules_key
from oncebitten.lessons.synthesis import refresh
from oncebitten.redact import Redactor
from oncebitten.store import joins, projects, rules, verdicts
from oncebitten.store.captures.folders import Folders, project_named
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import place_of
from oncebitten.store.verdicts import NO_PROJECT


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    pattern: str
    say: str
    source: Literal["repository", "project", "global", "fleet"]
    #: A repository's rule's file.
    path: str = ""


def settings_of(project: Project) -> Settings:
    """As the hook has them in the working directory: a worktree has its own branch's rules."""
    if project.root and project_named(None).root == project.root:
        return config.load_at(os.getcwd(), project.root, home_folder())
    return Folders().settings(project.root)


def add_rule(
    database: Database, project: Project, pattern: str, say: str, now: float, *, is_global: bool
) -> Listed:
    """Store a rule, or replace the text of the one with this pattern."""
    pattern, say = rules.one_line(pattern), rules.one_line(say)
    if fault := rules.fault_of(pattern, say):
        raise InputError(fault.replace("\n", "\nNothing was changed. "))
    given = rules.as_verdict(NO_PROJECT, pattern, say, now)
    redact = partial(redacted_advice, redactor=Redactor.of(settings_of(project)), by_person=True)
    rule = rules.without_secrets(given, redact)
    if rule.command != rules.without_secrets(given, str).command:
        raise InputError(
            "the pattern seems to hold a secret, and none is ever stored.\n"
            f"Nothing was changed. Put a star in its place: {rule.command}"
        )
    with database.write() as connection:
        own_id = NO_PROJECT if is_global else projects.ensure_own(connection, project)
        heads = projects.heads_of(connection)
        if own_id in heads:  # it is this project's own, should the join be undone
            joins.clear_shelves(connection)
            verdicts.save(connection, [joins.shelved(rule._replace(project_id=own_id))])
        rules.add(connection, [rule._replace(project_id=heads.get(own_id, own_id))])
    refresh(database, now)
    return Listed(rule.target, rule.command, rule.text, "global" if is_global else "project")


def list_rules(database: Database, project: Project) -> list[Listed]:
    """In the order of `rules_in_force`: of two with one pattern, the first is the one served."""
    found = [
        Listed(one["id"], one["pattern"], one["say"], "repository", one.get("path", ""))
        for one in settings_of(project).rules
    ]
    if database.exists():
        with database.read() as connection:
            stored, project_id = rules.by_project(connection), projects.find(connection, project)
        for one in (*stored.get(project_id or -1, ()), *stored.get(NO_PROJECT, ())):
            is_global = one.project_id == NO_PROJECT
            found.append(
                Listed(one.target, one.command, one.text, "global" if is_global else "project")
            )
    with Sources(home_folder(), project) as (_, fleet):
        for place in (fleet.project, EVERYWHERE) if fleet else ():
            given = fleet and fleet.get(rules_key(place))
            found += [Listed(one["id"], one["pattern"], one["say"], "fleet") for one in given or ()]
    return found


def remove_rule(
    database: Database, project: Project, given: str, now: float, *, is_global: bool
) -> Listed:
    """Remove a rule by its pattern or the start of its id. The project's goes before a global."""
    given = rules.one_line(given)
    listed = [
        one for one in list_rules(database, project) if one.source == "global" or not is_global
    ]
    found = [one for one in listed if one.pattern == given]
    found = found or [one for one in listed if given and one.id.startswith(given.lower())]
    if (patterns := len({one.pattern for one in found})) != 1:
        which = f"{patterns} rules have an id that starts so" if found else "no rule has that id"
        is_here = project.key == project_named(None).key
        where = "" if is_here else f" --project {shlex.quote(place_of(project))}"
        raise InputError(
            f"{which} in {project.name}.\n"
            f"Nothing was changed. `oncebitten rule list{where}` has the ids."
        )
    rule = next((one for one in found if one.source in ("project", "global")), found[0])
    if rule.source == "repository":
        raise InputError(
            "that rule comes with the repository.\nNothing was changed. "
            f"Delete {rule.path or 'its file in .oncebitten/lessons'}, and commit that."
        )
    if rule.source == "fleet":
        raise InputError(
            "that rule comes from the fleet's server.\nNothing was changed. Remove it there."
        )
    with database.write() as connection:
        project_id = NO_PROJECT if rule.source == "global" else projects.ensure(connection, project)
        verdicts.remove(connection, [verdicts.Verdict("rule", project_id, rule.id)])
        joins.clear_shelves(connection)
    refresh(database, now)
    return rule
