"""Tier 3's optional LLM pass."""

from __future__ import annotations

import time
from functools import partial

from oncebitten.pipeline.llm.llm_calls import Consultant, failures_stand
from oncebitten.store.database import Database
from oncebitten.store.rows import failures, summaries
from oncebitten.store.rows.spend import CYCLE_TIER, Account
from oncebitten.store.rows.summaries import Subject
from oncebitten.text.clean import shorten
from oncebitten.text.digest import short_id

#: The hook's detached process has five minutes for everything. The rest wait for the next cycle.
_PATIENCE_S = 90
_EXAMPLES = 3
_MAX_COMMAND_CHARS = 200
_MAX_TEXT_CHARS = 600


def summarise(database: Database, run_id: str, now: float) -> list[str]:
    """Have the LLM, if one is configured, sum up the validated patterns. Returns warnings.

    With or without one, a summary is removed once its pattern has changed.
    """
    if not database.exists():
        return []
    consultant = Consultant(database)
    with database.read() as connection:
        consultant.configure(connection, summaries.projects_with_validated(connection))
        outdated = summaries.outdated(connection)
    if outdated:
        with database.write() as connection:
            summaries.remove(connection, outdated)
    if consultant.roots:
        with database.read() as connection:
            subjects = summaries.lacking(connection, consultant.roots)
        account, deadline = Account(CYCLE_TIER, run_id, now), time.monotonic() + _PATIENCE_S
        for subject in subjects:
            if time.monotonic() < deadline and consultant.is_open(subject.project_id, account):
                _summarise(database, consultant, account, subject)
    return consultant.warnings


def _summarise(
    database: Database, consultant: Consultant, account: Account, subject: Subject
) -> None:
    from oncebitten.llm.summary import Digest, request_for, summary_of
    from oncebitten.pipeline.llm.excerpts import is_ignored

    project_id, root = subject.project_id, consultant.roots[subject.project_id]
    settings, redactor = consultant.folders.settings(root), consultant.folders.redactor(root)
    with database.read() as connection:
        latest = failures.of_pattern(connection, project_id, subject.fingerprint, _EXAMPLES)
    shown = [one.failure for one in latest if not is_ignored(one.failure.full_chain, settings)]
    if not shown:
        return
    commands = (shorten(redactor.command(one.command), _MAX_COMMAND_CHARS) for one in shown)
    # Only the pattern's own solution: its failures' fixes include those that wait for approval.
    digest = Digest(
        error=shorten(redactor.text(subject.symptom), _MAX_TEXT_CHARS),
        category=subject.category,
        solution=shorten(redactor.for_advice().text(subject.solution or ""), _MAX_TEXT_CHARS),
        failed_commands=tuple(dict.fromkeys(commands)),
    )
    topic = short_id(str(project_id), subject.basis)
    read = partial(summary_of, digest=digest, redactor=redactor)
    if text := consultant.ask(project_id, account, topic, request_for(digest), read):
        with database.write() as connection:
            if failures_stand(connection, shown):
                summaries.save(connection, subject, text)
                summaries.remove(connection, summaries.outdated(connection))
