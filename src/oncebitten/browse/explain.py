"""Diagnose a failure that no hook reported, for the commands, MCP and the Python API."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing

from oncebitten.clients.tool_calls import record_exit
from oncebitten.config.origin import Origin, project_at
from oncebitten.config.project_settings import origin_in
from oncebitten.core.diagnosis import Diagnosis
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.step import LONG_COMMAND, MAX_COMMAND_CHARS, Step
from oncebitten.diagnose.steps import diagnose
from oncebitten.ingest.captures.live import drop_learned_noise
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lesson import Hint
from oncebitten.lessons.lookup import Sources
from oncebitten.redact import Redactor

#: Somebody is waiting, and a capture does not need the database.
_LOCK_WAIT_S = 1


def origin_here(project_name: str | None, folder: str = "") -> Origin:
    """The origin of a failure in a folder: in the project that is named, else the folder's own.

    The folder is the working directory unless one is given.
    """
    folder = folder or os.getcwd()
    here = project_at(folder)
    if project_name is None:
        return origin_in(here, folder, here)
    from oncebitten.store.captures.folders import project_named, resolved
    from oncebitten.store.database import Database

    with closing(Database(lock_wait_s=_LOCK_WAIT_S)) as database:
        project = resolved(database, project_named(project_name))
    is_here = project.key in (here.key, f"name:{here.name}")
    return origin_in(here if is_here else project, folder, here)


def refresh_snapshot(now: float, roots: Sequence[str] = ()) -> list[str]:
    """Index the captures that have changed, and return any warnings.

    A database that can't be used is only a warning, since a capture is a file.
    """
    from oncebitten.ingest.captures.index import take_in_captures
    from oncebitten.store.database import Database

    try:
        with closing(Database(lock_wait_s=_LOCK_WAIT_S)) as database:
            indexed = take_in_captures(database, now, roots)
    except OncebittenError as error:
        return [str(error)]
    return [f"{item.path}: {item.reason}" for item in indexed.skipped]


def shell_step(command: str, output: str, exit_code: int | None, folder: str = "") -> Step:
    if len(command) > MAX_COMMAND_CHARS:
        raise InputError(f"{LONG_COMMAND} can't be diagnosed")
    step = Step(command=command, output=output, cwd=folder or os.getcwd())
    record_exit(step, exit_code)
    return step


def explain(step: Step, origin: Origin) -> Diagnosis:
    """Diagnose a step, storing nothing."""
    drop_learned_noise(step, origin.home)
    return diagnose(step, Redactor.of(origin.settings))


def hint_with_reason(call: FailedCall, origin: Origin, now: float) -> tuple[Hint | None, str]:
    """What the hook would say, and why."""
    from oncebitten.lessons.reasons import reason_for

    with Sources(origin.home, origin.project) as (own, fleet):
        hint = hint_from(own, fleet, origin.settings.terms, call, now, origin.settings)
        return hint, reason_for(own, fleet, call, hint, origin.settings)
