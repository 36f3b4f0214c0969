"""When the scheduled jobs have run."""

from __future__ import annotations

import os
from typing import Literal

from sqlalchemy import Connection, func, select

from oncebitten.store.schema import job_runs

Job = Literal["synthesize", "synthesize one project", "sweep"]
#: A cycle for one project counts as a cycle, but does not put off the one for all.
CYCLES: tuple[Job, ...] = ("synthesize", "synthesize one project")


def record(connection: Connection, job: Job, now: float) -> str:
    """Record a run, and return its id."""
    run_id = os.urandom(8).hex()
    connection.execute(job_runs.insert(), {"id": run_id, "job": job, "created_at": now})
    return run_id


def last_run(connection: Connection, job: Job, now: float) -> float | None:
    """When the job last ran. Runs dated after `now` are ignored, so they delay nothing."""
    at = job_runs.c.created_at
    query = select(func.max(at)).where(job_runs.c.job == job, at <= now)
    last: float | None = connection.scalar(query)
    return last
