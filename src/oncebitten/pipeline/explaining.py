"""A failure that a person gives: explain it, or capture it."""

from __future__ import annotations

import os
from contextlib import closing

from oncebitten import config
from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.steps import diagnose
from oncebitten.errors import OncebittenError
from oncebitten.model.diagnosis import Diagnosis
from oncebitten.model.step import Step
from oncebitten.pipeline.identifying import project_at
from oncebitten.pipeline.live import Origin
from oncebitten.store.home import home_folder

#: Somebody is waiting, and a capture does not need the database.
_LOCK_WAIT_S = 1


def origin_here(project_name: str | None) -> Origin:
    """A failure in the working directory, of its own project or of the one that is named."""
    home, here = home_folder(), project_at(os.getcwd())
    if project_name is None:
        return Origin(here, config.load_at(os.getcwd(), here.root, home), home)
    from oncebitten.pipeline.folders import project_named, resolved
    from oncebitten.store.database import Database

    with closing(Database(lock_wait_s=_LOCK_WAIT_S)) as database:
        project = resolved(database, project_named(project_name))
    return Origin(project, config.load_at(os.getcwd(), project.root, home, also=here.root), home)


def refresh_snapshot(now: float) -> list[str]:
    """Take in what a person has edited since the last time, and return any warnings.

    A capture is a file, so a database that can't be used does not stand in its way.
    """
    from oncebitten.pipeline.indexing import refresh
    from oncebitten.store.database import Database

    try:
        with closing(Database(lock_wait_s=_LOCK_WAIT_S)) as database:
            indexed = refresh(database, now)
    except OncebittenError as error:
        return [str(error)]
    return [f"{item.path}: {item.reason}" for item in indexed.skipped]


def shell_step(command: str, output: str, exit_code: int | None) -> Step:
    step = Step(command=command, output=output, exit_code=exit_code, cwd=os.getcwd())
    if exit_code is not None:
        step.status = "error" if exit_code else "ok"
    return step


def explain(step: Step, origin: Origin) -> Diagnosis:
    """Stores nothing."""
    return diagnose(step, Redactor.of(origin.settings))
