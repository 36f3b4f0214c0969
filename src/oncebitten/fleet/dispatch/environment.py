"""What an agent is given: its prompt, and the executor's environment less the fleet's keys."""

from __future__ import annotations

import os
from contextlib import suppress

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from oncebitten.fleet.dispatch.plan import Plan
from oncebitten.fleet.task import DEPTH_VARIABLE, Task
from oncebitten.llm.endpoint import KEY_VARIABLE
from oncebitten.store.home import home_folder

_DATABASE, _SERVER = "ONCEBITTEN_DATABASE_URL", "ONCEBITTEN_SERVER_URL"
#: A shorter password may be the innocent value of some other variable.
_MIN_SECRET_CHARS = 12


def prompt_of(briefing: str, task: str, *, is_argument: bool) -> str:
    """As an argument it must not pass for an option, a subcommand or an @file."""
    is_plain = task[0].isalnum() and " " in task.strip()
    if not briefing and (is_plain or not is_argument):
        return task
    return f"{briefing}\n\nTask:\n{task}".lstrip()


def inherited(plan: Plan) -> dict[str, str]:
    names = {"ONCEBITTEN_TOKEN", "ONCEBITTEN_WEBHOOK_URL", _SERVER, KEY_VARIABLE}
    names.update(plan.withheld_variables)
    secrets = {os.environ.get("ONCEBITTEN_TOKEN", "")}
    if (url := os.environ.get(_DATABASE, "")).startswith("postgres"):
        names |= {_DATABASE}
        with suppress(ArgumentError, ValueError):
            password = make_url(url).password
            secrets |= {url, password or ""}
            names |= set() if password else {"PGPASSWORD", "PGPASSFILE"}
    # A manifest often puts a password in a variable of its own, to build the address from.
    names |= {
        name
        for name, value in os.environ.items()
        if value in secrets and len(value) >= _MIN_SECRET_CHARS
    }
    names -= set(plan.passed_variables)
    return {name: value for name, value in os.environ.items() if name not in names}


def is_unfit_for_learner(environment: dict[str, str]) -> bool:
    """Whether a learner with this environment would lack the executor's store, or its LLM."""
    names = _DATABASE, _SERVER, KEY_VARIABLE
    return any(os.environ.get(name) != environment.get(name) for name in names)


def of_task(agent: str, task: Task, attempt: int) -> dict[str, str]:
    return {
        "ONCEBITTEN_HOME": home_folder(),
        "ONCEBITTEN_AGENT": agent,
        "ONCEBITTEN_TASK_ID": task.task_id,
        "ONCEBITTEN_WORK_TYPE": task.work_type,
        "ONCEBITTEN_PROJECT": task.project,
        "ONCEBITTEN_CRITICAL": str(int(task.critical)),
        "ONCEBITTEN_SOURCE_AGENT": task.source_agent,
        DEPTH_VARIABLE: str(task.hook_origin_depth),
        "ONCEBITTEN_ATTEMPT": str(attempt),
    }
