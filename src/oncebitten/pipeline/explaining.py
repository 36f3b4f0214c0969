"""Diagnose a failure that a person gives, and find the hint that it would get. Stores nothing."""

from __future__ import annotations

from oncebitten.diagnose.steps import diagnose
from oncebitten.model.diagnosis import Diagnosis
from oncebitten.model.project import Project
from oncebitten.model.step import Step
from oncebitten.recall.hints import hint
from oncebitten.recall.memory import Memory
from oncebitten.store import failures, projects
from oncebitten.store.database import Database


def explain(command: str, output: str, exit_code: int | None) -> Diagnosis:
    step = Step(command=command, output=output, exit_code=exit_code)
    if exit_code is not None:
        step.status = "error" if exit_code else "ok"
    return diagnose(step)


def hint_for(
    database: Database, project: Project, diagnosis: Diagnosis, cwd: str, now: float
) -> str | None:
    if diagnosis.problem is None or not database.exists():
        return None
    with database.read() as connection:
        project_id = projects.find(connection, project)
        memory = Memory(failures.outcomes(connection))
    lessons = memory.lessons(project_id, diagnosis.problem, diagnosis.program)
    return hint(lessons, diagnosis.problem, diagnosis.command, cwd, now)
