"""Record that a lesson is wrong, and take that back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from oncebitten.browse.subjects import Subject, failures_of, id_of, latest_of
from oncebitten.core.errors import InputError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import Mark, MarkKind, Pattern
from oncebitten.core.text import clean, shorten
from oncebitten.fixes.approval import remedy_of
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.lessons import patterns
from oncebitten.lessons.publish.files import republish
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import verdicts
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database

_MAX_REASON_CHARS = 300


@dataclass(frozen=True, slots=True)
class Invalidated:
    #: As it now is.
    pattern: Pattern
    #: What it advised before.
    advice: str | None
    #: As it is stored.
    reason: str


def invalidate(
    database: Database,
    subject: Subject,
    now: float,
    *,
    reason: str = "",
    by_agent: bool = False,
    told: str | None = None,
) -> Invalidated:
    """Mark a lesson wrong.

    A person's mark holds until they undo it; an agent's, until the advice works again. `told` is
    the advice that is meant, where that may not be the pattern's own.
    """
    members = failures_of(database, subject)
    project_id, pattern = _pattern_of(database, members[0], now)
    # A pattern with no fix of its own may have been given that of a similar error.
    borrowed = next((one.suggestion for one in members if one.suggestion), None)
    advice = told or pattern.solution or borrowed
    if by_agent and advice is None:
        raise InputError(
            "no advice is given for this error, so none can be wrong.\n"
            "Nothing was changed. If you know the fix, record it as a correction."
        )
    if by_agent and advice:
        refuse_persons_word(database, advice)
    with database.write() as connection:
        redactor = Folders().advice_redactor(connection, project_id)
        safe = redacted_advice(clean(reason), redactor, by_person=False)
        said = shorten(safe, _MAX_REASON_CHARS)
        who = "an agent reported it wrong" if by_agent else "a person marked it wrong"
        # It overrules every correction so far, whatever clock that was given under.
        given = [one.served_correction for one in members]
        at = max([now, *(one.at for one in given if one and not by_agent)])
        kind: MarkKind = "disputed" if by_agent else "invalid"
        # To mark it a second time must not lose what the first mark withdrew.
        marks = verdicts.marks_on(connection, project_id, [pattern.fingerprint])
        earlier = (one.mark.advice for one in marks if one.mark.kind == kind == "invalid")
        advice = told or pattern.solution or next(earlier, None) or borrowed
        mark = Mark(kind, at, f"{who}: {said}" if said else who, advice or "")
        _mark(connection, project_id, pattern, mark)
    refresh(database, now)
    republish(database)
    return Invalidated(_pattern_of(database, members[0], now)[1], advice, said)


def reject(database: Database, member: StoredFailure, advice: Iterable[str], now: float) -> None:
    """Reject this advice, as a person. The error's other fixes, and later ones, still count."""
    project_id, pattern = _pattern_of(database, member, now)
    with database.write() as connection:
        for text in advice:
            mark = Mark("rejected", now, "a person rejected its fix", text)
            _mark(connection, project_id, pattern, mark)
    refresh(database, now)
    republish(database)


def restore(
    database: Database,
    subject: Subject,
    now: float,
    *,
    by_agent: bool = False,
) -> Pattern:
    """Undo `invalidate` and `reject`. An agent may undo only an agent's."""
    member = latest_of(subject)
    kinds: list[MarkKind] = ["disputed"] if by_agent else ["disputed", "invalid", "rejected"]
    with database.write() as connection:
        group = verdicts.group_of(connection, member.project_id, member.failure.problem.fingerprint)
        removed = sum(
            verdicts.remove_marks(connection, member.project_id, one, kinds) for one in group
        )
    if not removed:
        whose = "no agent has" if by_agent else "nobody has"
        raise InputError(
            f"{whose} marked this lesson wrong.\n"
            f"Nothing was changed. `oncebitten show {id_of(subject)[:8]}` gives its status."
        )
    refresh(database, now)
    republish(database)
    return _pattern_of(database, member, now)[1]


def _mark(connection: Connection, project_id: int, pattern: Pattern, mark: Mark) -> None:
    """Mark each fingerprint of a merged pattern, so that the mark survives an unmerge."""
    for fingerprint in verdicts.group_of(connection, project_id, pattern.fingerprint):
        verdicts.save_mark(connection, project_id, fingerprint, mark)


def _pattern_of(database: Database, member: StoredFailure, now: float) -> tuple[int, Pattern]:
    with database.read() as connection:
        group = verdicts.group_of(connection, member.project_id, member.failure.problem.fingerprint)
        found = patterns.with_prefix(connection, [member.project_id], group[0], now)
    if not found:
        raise InputError("this failure has no pattern yet.\nRun `oncebitten synthesize` first.")
    return found[0]


def refuse_persons_word(database: Database, advice: str) -> None:
    """Refuse an agent's objection to a person's correction, from whichever project."""
    if not database.exists():
        return
    with database.read() as connection:
        said = (one for _, one in verdicts.served_corrections(connection) if not one.by_agent)
        if any(remedy_of(one).advice == advice for one in said):
            raise InputError(
                "this is a person's correction, and an agent may not set that aside.\n"
                "Nothing was changed. Tell the user what happened."
            )
