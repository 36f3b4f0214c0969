"""What `list` and `query` work on, with nothing slow imported until it is needed."""

from __future__ import annotations

from oncebitten.cli.options import Common
from oncebitten.cli.terminal import warn_of_skipped
from oncebitten.model.project import Project
from oncebitten.pipeline.capturing.folders import project_named
from oncebitten.pipeline.looking.glancing import Find, Sight, glance


def sight_of(common: Common, find: Find, *, is_search: bool = False) -> Sight:
    """`find` may be called more than once, so it must print nothing."""
    if not common.is_clock_set and (sight := glance(find, is_search=is_search)):
        common.debug(f"the store is {sight.location}")
        return sight
    from oncebitten.cli.opening import even_without_room, open_store, warn_of_later_failures
    from oncebitten.pipeline.looking.browsing import look

    database, sight = open_store(common), None
    with even_without_room():
        sight = look(database, find, common.now, is_search=is_search)
        warn_of_skipped(sight.skipped, every_one=common.is_debug)
    warn_of_later_failures(common, database)
    return sight or Sight.of(database, find(database))


def chosen_project(common: Common) -> Project:
    project = project_named(common.project)
    common.debug(f"the project is {project.name} ({project.key})")
    return project
