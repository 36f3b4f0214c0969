"""Have the optional LLM analyse the errors of one session, one call for each."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from oncebitten import config
from oncebitten.errors import OncebittenError
from oncebitten.learn.identity import pattern_id
from oncebitten.llm.analysis import refinement_of, request_for
from oncebitten.model.session import FINDING_TOOL
from oncebitten.pipeline.lessons.occurrences import rebuild_learnings
from oncebitten.pipeline.llm.excerpts import Excerpts, is_ignored
from oncebitten.pipeline.llm.llm_calls import Consultant, failures_stand
from oncebitten.store.database import Database
from oncebitten.store.home import home_folder
from oncebitten.store.rows import analyses, failures, merges, sessions
from oncebitten.store.rows.spend import SESSION_TIER, Account


def refine(
    database: Database,
    consultant: Consultant,
    session_id: str,
    project_id: int,
    fingerprints: Sequence[str],
    now: float,
) -> None:
    with database.read() as connection:
        run = sessions.with_id(connection, session_id)
        found = failures.of_sessions(connection, [session_id])
        merged = merges.groups(connection)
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
        if not group or not consultant.may_ask(*about, request_for(excerpts.stored_part(group))):
            continue
        excerpt = excerpts.whole(group)
        read = partial(refinement_of, excerpt=excerpt, redactor=excerpts.redactor)
        refinement = consultant.ask(*about, request_for(excerpt), read)
        with database.write() as connection:
            if not failures_stand(connection, stored):
                return
            if refinement:
                analyses.save(connection, (session_id, project_id, fingerprint), refinement)
                rebuild_learnings(connection, [session_id])
