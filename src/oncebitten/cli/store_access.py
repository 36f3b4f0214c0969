"""The store and the project that a command works on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from oncebitten.browse import stand_in
from oncebitten.browse.fast_list import latest_failure_at, project_names
from oncebitten.browse.fleet_lessons import is_served
from oncebitten.browse.health import is_known
from oncebitten.browse.phrases import ID_CHARS, minute
from oncebitten.browse.subjects import Subject, UnknownIdError, find, id_of, open_database
from oncebitten.cli.options import Common, chosen_project
from oncebitten.cli.terminal import Screen, progress_bar, show_warnings, warn_of_skipped
from oncebitten.cli.views import show_nothing
from oncebitten.core.errors import InputError, NoRoomError, OncebittenError
from oncebitten.core.pattern import Pattern
from oncebitten.core.project import Project
from oncebitten.core.workers import showing_progress
from oncebitten.ingest.captures.index import take_in_captures
from oncebitten.lessons.synthesis import as_of, rescore_if_old
from oncebitten.store.database import Database

if TYPE_CHECKING:
    from oncebitten.curation.written_advice import WrittenAdvice


class WrittenAdviceError(InputError):
    """The id is of a rule, a shared lesson or a fleet's, where one of this store is needed."""

    def __init__(self, written: WrittenAdvice) -> None:
        super().__init__(
            f"{written.id[:ID_CHARS]} is {written.what}, and this command is for what was learned "
            f"here.\nNothing was changed. {written.how_to_change}"
        )
        self.written = written


def open_store(common: Common) -> Database:
    """Open the store, which is closed when the command ends."""
    database = open_database()
    click.get_current_context().call_on_close(database.close)
    click.get_current_context().with_resource(
        showing_progress(partial(progress_bar, is_bytes=False))
    )
    common.debug(f"the store is {database.location}")
    return database


def open_current_store(common: Common, *, is_quick: bool = False) -> Database:
    """The store, once it has caught up with the capture files."""
    database = open_store(common)
    with even_without_room():
        indexed = take_in_captures(database, common.now, is_quick=is_quick)
        warn_of_skipped(indexed.skipped, every_one=common.is_debug)
    return database


def open_stand_in(common: Common, *, is_scored: bool = False) -> Database | None:
    """For a command that only reads: a copy that has caught up, if the store is read-only."""
    if not is_store_read_only():
        return None
    database = open_store(common)
    catching_up = stand_in.caught_up(database, common.now, is_scored=is_scored)
    skipped = click.get_current_context().with_resource(catching_up)
    warn_of_skipped(skipped, every_one=common.is_debug)
    return database


def is_store_read_only() -> bool:
    with closing(open_database()) as database:
        return stand_in.is_needed(database)


def open_to_read(common: Common) -> Database:
    """As `open_scored_store`, for a command that writes nothing of its own."""
    if copy := open_stand_in(common, is_scored=not common.is_clock_set):
        warn_of_later_failures(common, copy)
    return copy or open_scored_store(common)


def open_scored_store(common: Common) -> Database:
    """Open the store with fresh confidence and status. Under `--as-of` nothing is rescored."""
    database = open_current_store(common)
    if not common.is_clock_set:
        with even_without_room():
            rescore_if_old(database, common.now)
    warn_of_later_failures(common, database)
    return database


def warn_of_later_failures(common: Common, database: Database) -> None:
    """Warn that failures later than `--as-of` are still shown: it only sets the clock."""
    if common.is_clock_set and (latest := latest_failure_at(database)) > common.now:
        warning = (
            f"The store has failures from after {minute(common.now)} UTC, up to {minute(latest)}, "
            "and they are included. --as-of sets only the clock by which ages are counted."
        )
        show_warnings([warning])


@contextmanager
def even_without_room() -> Iterator[None]:
    try:
        yield
    except NoRoomError:
        warning = "The disk is full, so the store may be out of date. Free some space."
        Screen(stderr=True).say(warning, "yellow")


def by_the_clock(common: Common, database: Database, patterns: list[Pattern]) -> list[Pattern]:
    return as_of(database, patterns, common.now) if common.is_clock_set else patterns


def chosen_subject(common: Common, database: Database, given: str) -> Subject:
    """Find a failure or pattern by id, in every project unless one is named."""
    try:
        return find(database, given, common.now, named_project(common))
    except UnknownIdError:
        from oncebitten.curation.written_advice import find_written  # slow to import

        if written := find_written(database, given, named_project(common), common.now):
            raise WrittenAdviceError(written) from None
        raise


def subject_to_rule_on(
    common: Common, database: Database, given: str
) -> tuple[Subject, str | None]:
    """As `chosen_subject`, but a fleet's lesson stands for this host's pattern of the same error.

    With it comes the fleet's advice, which may not be that pattern's.
    """
    from oncebitten.curation.written_advice import find_fleets  # slow to import

    match = find_fleets(database, given, named_project(common), common.now)
    try:
        subject = chosen_subject(common, database, given)
    except WrittenAdviceError as other:
        if not (match and match.own_id and match.lesson.id == other.written.id):
            raise
        return find(database, match.own_id, common.now), match.lesson.advice
    # The two stores may have given the project one number, and so the pattern one id.
    return subject, match.lesson.advice if match and match.own_id == id_of(subject) else None


def say_if_project_is_unknown(project: Project) -> bool:
    """For a command that found no advice: say so if nothing at all is known of its project."""
    with suppress(OncebittenError), closing(open_database()) as database:
        if not (is_known(database, project) or is_served(project)):
            show_nothing(
                Screen(stderr=True), "sessions", project, project_names(database), wider=None
            )
            return True
    return False


def named_project(common: Common) -> Project | None:
    """The project that `--project` names. None stands for all."""
    return chosen_project(common) if common.project else None


def known_project(common: Common, database: Database) -> Project | None:
    """The project that is named, else this folder's if the store has it. None stands for all."""
    project = chosen_project(common)
    return project if common.project or is_known(database, project) else None
