"""Record a person's approval of a fix, or revoke it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from oncebitten.browse.subjects import PatternDetail, Subject, failures_of, id_of, latest_of
from oncebitten.core.errors import InputError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.files import home_folder
from oncebitten.core.remedy import Remedy
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import agents_remedies, withheld_remedies
from oncebitten.fixes.risks import risk_of
from oncebitten.ingest.captures.edits import clear_suggestions
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import Sources, correction_key, error_key
from oncebitten.lessons.memory import seals_of
from oncebitten.lessons.publish.files import republish
from oncebitten.lessons.synthesis import memory_of, refresh
from oncebitten.store import failures, projects, verdicts
from oncebitten.store.database import Database
from oncebitten.store.touched import Scope

_MAX_ADVICE_CHARS = 200
TOO_THIN = (
    "Agents are not told it yet: the evidence for it is too thin. "
    "They are at once if you give it as your own, with `oncebitten correct`."
)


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


def requests_among(members: Iterable[StoredFailure]) -> list[Request]:
    """One for each fix of these failures that is withheld as risky."""
    requests: dict[str, Request] = {}
    for stored in members:
        # A failure may have two, an agent's note and a learned fix, which are asked for in turn.
        for remedy in withheld_remedies(stored)[:1]:
            requests.setdefault(remedy.advice, Request(stored, [])).remedies.append(remedy)
    return list(requests.values())


def request_for(database: Database, subject: Subject) -> Request:
    """The fix that is withheld as risky, or else the one that is advised."""
    members = failures_of(database, subject)
    requests = requests_among(members)
    if not requests:
        # The latest failure may get another hint than the fix that its pattern shows.
        shown = subject.pattern.solution if isinstance(subject, PatternDetail) else None
        teachers = (one for one in members if shown and one.learned_advice == shown)
        found = (_for_harmless_fix(database, one) for one in (*islice(teachers, 1), members[0]))
        requests = list(islice(filter(None, found), 1))
    if not requests:
        raise InputError(
            "no fix of this is waiting for approval: it has none, or none that needs it.\n"
            "Nothing was changed. `oncebitten review --all` lists those that are."
        )
    if len(requests) > 1:
        choices = "\n".join(
            f"  {one.stored.failure.id}  {shorten(one.advice, _MAX_ADVICE_CHARS)}"
            for one in requests
        )
        raise InputError(
            f"this pattern has {len(requests)} different fixes waiting.\n"
            f"Nothing was changed. Give the id of the one that you mean:\n{choices}"
        )
    return requests[0]


def other_fix(subject: Subject, request: Request) -> str | None:
    """What lists give as the subject's fix, if that is not the one to be approved."""
    asked = request.remedies[0]
    if isinstance(subject, PatternDetail) and subject.pattern.solution:
        shown = subject.pattern.remedy
        is_same = shown and shown.kind == "known" and shown.key == asked.key
        return (
            None
            if is_same or subject.pattern.solution == asked.advice
            else subject.pattern.solution
        )
    hint = latest_of(subject).advice
    return hint if request.risk and hint != asked.advice else None


def _for_harmless_fix(database: Database, member: StoredFailure) -> Request | None:
    """The first that would be advised for its error, and that no person has approved."""
    for remedy in _advised(database, member):
        if not (risk_of(remedy) or seals_of(remedy) & member.approved):
            return Request(member, [remedy])
    return None


def _advised(database: Database, member: StoredFailure) -> list[Remedy]:
    """Its hint, which may be a like error's or a known cause's; then its error's other fixes."""
    failure = member.failure
    with database.read() as connection:
        project = projects.all_projects(connection)[member.project_id]
    with Sources(home_folder(), project) as (own, _):
        hint = hint_from(own, None, (), FailedCall.stored(failure), failure.at)
        others = own.get(error_key(own.project, failure.problem.fingerprint)) or ()
    if not (hint and hint.lesson) or hint.lesson.scope == "person":
        return []
    lessons = (hint.lesson, *map(Lesson.from_plain, others))
    # An approval holds in one project, so another project's lesson can't have one.
    return [one.remedy for one in lessons if one.scope != "global"]


def _seals(remedies: Iterable[Remedy]) -> set[str]:
    return set().union(*map(seals_of, remedies))


def approve(database: Database, request: Request, now: float) -> bool:
    """Store the approval. Return whether the fix is now served, which also takes evidence."""
    project_id, failure = request.stored.project_id, request.stored.failure
    with database.write() as connection:
        verdicts.add_approvals(connection, project_id, _seals(request.remedies))
        group = verdicts.group_of(connection, project_id, failure.problem.fingerprint)
        lessons = memory_of(connection, Scope(frozenset(group))).all_lessons()
    refresh(database, now)
    republish(database)
    own = error_key(project_id, failure.problem.fingerprint)
    notes = correction_key(project_id, failure.problem.fingerprint, "", "agent")
    theirs = (one for key, some in lessons if key == own or key.startswith(notes) for one in some)
    served = (*(one.remedy for one in theirs), *_advised(database, request.stored))
    return any(remedy.advice == request.advice for remedy in served)


def revoke(database: Database, subject: Subject, now: float) -> list[str]:
    """Revoke the subject's approvals, and return the advice that is no longer approved."""
    members = failures_of(database, subject)
    project_id = members[0].project_id
    remedies = [remedy for stored in members for remedy in agents_remedies(stored)]
    remedies += _advised(database, members[0])
    advice = sorted({one.advice for one in remedies if seals_of(one) & members[0].approved})
    if not advice:
        raise InputError(
            "no fix of this has been approved.\n"
            "Nothing was changed. To stop its fix from being told to agents: "
            f"`oncebitten invalidate {id_of(subject)[:8]}`"
        )
    with database.write() as connection:
        # Another failure's approval of the same words would keep them in service.
        ours = [s for s in failures.recent(connection, [project_id]) if s.project_id == project_id]
        alike = (one for stored in ours for one in agents_remedies(stored) if one.advice in advice)
        theirs = (one for one in remedies if one.advice in advice)
        verdicts.remove_approvals(connection, project_id, _seals((*alike, *theirs)))
    refresh(database, now)
    republish(database)
    clear_suggestions(database, {one.failure.id for one in ours if one.suggestion in advice})
    index_captures(database, now)
    return advice
