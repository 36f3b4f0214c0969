"""Tier 2's optional pass: have the model analyse the errors of new sessions."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from functools import partial

from oncebitten import config
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import FINDING_TOOL
from oncebitten.core.files import home_folder
from oncebitten.core.identity import pattern_id
from oncebitten.lessons import llm_texts
from oncebitten.lessons.learnings import rebuild_learnings
from oncebitten.llm.analysis_prompt import analysis_request, refinement_of
from oncebitten.llm.budget import SESSION_TIER, Account, BudgetedModel, failures_stand
from oncebitten.llm.excerpts import Excerpts, is_ignored
from oncebitten.store import failures, sessions, verdicts
from oncebitten.store.database import Database


def enrich(database: Database, session_ids: Collection[str], now: float) -> list[str]:
    """Have the LLM, if one is configured, look at these stored sessions. Returns warnings.

    Their learnings are brought up to date, and their patterns follow at the next synthesis.
    """
    if not session_ids or not database.exists():
        return []
    consultant = BudgetedModel(database)
    with database.read() as connection:
        wanted = llm_texts.lacking_analyses(connection, session_ids)
        consultant.configure(connection, (project_id for _, project_id, _ in wanted))
    errors: dict[tuple[str, int], list[str]] = {}
    for session_id, project_id, fingerprint in wanted:
        if project_id in consultant.roots:
            errors.setdefault((session_id, project_id), []).append(fingerprint)
    for (session_id, project_id), fingerprints in errors.items():
        refine(database, consultant, session_id, project_id, fingerprints, now)
    return consultant.warnings


# Have the optional LLM analyse the errors of one session, one call for each.


def refine(
    database: Database,
    consultant: BudgetedModel,
    session_id: str,
    project_id: int,
    fingerprints: Sequence[str],
    now: float,
) -> None:
    with database.read() as connection:
        run = sessions.with_id(connection, session_id)
        found = failures.of_sessions(connection, [session_id])
        merged = verdicts.merged_groups(connection)
    if run is None:
        return
    root = consultant.roots[project_id]
    root = root if os.path.isdir(root) else ""
    try:
        settings = config.load_at(run.session.cwd, root, home_folder())
    except OncebittenError:
        return  # Nothing is sent with half of its redaction.
    stored = [
        one.failure
        for one in found
        if one.project_id == project_id
        and one.failure.tool != FINDING_TOOL
        and not is_ignored(one.failure.full_chain, settings)
    ]
    excerpts, account = Excerpts(run, stored, settings), Account(SESSION_TIER, session_id, now)
    for fingerprint in fingerprints:
        members = merged.get((project_id, fingerprint), (fingerprint,))
        group = [failure for failure in stored if failure.problem.fingerprint in members]
        about = project_id, account, pattern_id(project_id, fingerprint)
        if not group or not consultant.may_ask(
            *about, analysis_request(excerpts.stored_part(group))
        ):
            continue
        excerpt = excerpts.whole(group)
        read = partial(refinement_of, excerpt=excerpt, redactor=excerpts.redactor)
        refinement = consultant.ask(*about, analysis_request(excerpt), read)
        with database.write() as connection:
            if not failures_stand(connection, stored):
                return
            if refinement:
                llm_texts.save_analyses(
                    connection, (session_id, project_id, fingerprint), refinement
                )
                rebuild_learnings(connection, [session_id])
