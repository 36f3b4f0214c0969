"""Record a person's approval of a risky fix, or revoke it."""

from __future__ import annotations

from dataclasses import dataclass

from oncebitten.browse.subjects import Subject, failures_of
from oncebitten.core.errors import InputError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.remedy import Remedy
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import agents_remedies, seal_of, withheld_remedies
from oncebitten.fixes.risks import risk_of
from oncebitten.ingest.captures.edits import clear_suggestions
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons.lookup import correction_key, error_key
from oncebitten.lessons.synthesis import memory_of, refresh
from oncebitten.store import failures, verdicts
from oncebitten.store.database import Database

_MAX_ADVICE_CHARS = 200
TOO_THIN = "It is not served yet: the evidence for it is too thin."


@dataclass(frozen=True, slots=True)
class Request:
    """What a person is asked to approve: one advice, with each set of commands behind it."""

    stored: StoredFailure
    remedies: list[Remedy]

    @property
    def advice(self) -> str:
        return self.remedies[0].advice

    @property
    def commands(self) -> list[str]:
        given = (command.strip() for remedy in self.remedies for command in remedy.commands)
        return list(dict.fromkeys(filter(None, given)))

    @property
    def risk(self) -> str:
        return "; ".join(dict.fromkeys(filter(None, map(risk_of, self.remedies))))


def request_for(database: Database, subject: Subject) -> Request:
    requests: dict[str, Request] = {}
    for stored in failures_of(database, subject):
        # A failure may have two, an agent's note and a learned fix, which are asked for in turn.
        for remedy in withheld_remedies(stored)[:1]:
            requests.setdefault(remedy.advice, Request(stored, [])).remedies.append(remedy)
    if not requests:
        raise InputError(
            "no fix of this is waiting for approval.\n"
            "Nothing was changed. `oncebitten patterns` marks those that are as `held`."
        )
    if len(requests) > 1:
        choices = "\n".join(
            f"  {one.stored.failure.id}  {shorten(one.advice, _MAX_ADVICE_CHARS)}"
            for one in requests.values()
        )
        raise InputError(
            f"this pattern has {len(requests)} different fixes waiting.\n"
            f"Nothing was changed. Give the id of the one that you mean:\n{choices}"
        )
    return next(iter(requests.values()))


def approve(database: Database, request: Request, now: float) -> bool:
    """Store the approval. Return whether the fix is now served, which also takes evidence."""
    project_id, failure = request.stored.project_id, request.stored.failure
    with database.write() as connection:
        verdicts.add_approvals(connection, project_id, map(seal_of, request.remedies))
        lessons = memory_of(connection).all_lessons()
    refresh(database, now)
    own = error_key(project_id, failure.problem.fingerprint)
    notes = correction_key(project_id, failure.problem.fingerprint, "", "agent")
    theirs = (one for key, some in lessons if key == own or key.startswith(notes) for one in some)
    return any(lesson.remedy.advice == request.advice for lesson in theirs)


def revoke(database: Database, subject: Subject, now: float) -> list[str]:
    """Revoke the subject's approvals, and return the advice that is no longer approved."""
    members = failures_of(database, subject)
    project_id = members[0].project_id
    remedies = (remedy for stored in members for remedy in agents_remedies(stored))
    advice = sorted({one.advice for one in remedies if seal_of(one) in members[0].approved})
    if not advice:
        raise InputError(
            "no fix of this has been approved.\n"
            "Nothing was changed. To remove a fix altogether, use `oncebitten forget`."
        )
    with database.write() as connection:
        # Another failure's approval of the same words would keep them in service.
        ours = [s for s in failures.recent(connection, [project_id]) if s.project_id == project_id]
        alike = (one for stored in ours for one in agents_remedies(stored) if one.advice in advice)
        verdicts.remove_approvals(connection, project_id, map(seal_of, alike))
    refresh(database, now)
    clear_suggestions(database, {one.failure.id for one in ours if one.suggestion in advice})
    index_captures(database, now)
    return advice
