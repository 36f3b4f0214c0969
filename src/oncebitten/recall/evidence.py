"""Weigh what happened after one error, and keep the remedies that it bears out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field

from oncebitten.model.failure import Failure, Outcome
from oncebitten.model.remedy import Remedy
from oncebitten.recall.hints import Lesson
from oncebitten.recall.risks import risk_of
from oncebitten.recall.vetting import quotes_a_sentence
from oncebitten.text.digest import digest

#: With this many different fixes and none seen twice, the error has no fix of its own.
_SCATTERED = 3
#: Each session, with the number of sessions that it stands for.
_Sessions = dict[str, int]


@dataclass
class _Record:
    """One remedy's history."""

    remedy: Remedy
    last_at: float
    #: The latest wording and commands of it that a person has approved.
    approved: Remedy | None = None
    worked_in: _Sessions = field(default_factory=dict)
    #: Sessions in which it was tried in vain, and did not work later.
    failed: int = 0
    projects: set[Hashable] = field(default_factory=set)
    fingerprints: set[str] = field(default_factory=set)


class Evidence:
    """What happened after one error, or one shape of error."""

    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.records: dict[str, _Record] = {}
        self.refuted: defaultdict[str, _Sessions] = defaultdict(dict)
        #: Sessions that needed a fix of their own, such as an edit.
        self.fixed_otherwise: _Sessions = {}
        #: By reported advice, which pairing can't recognise: the sessions that followed it in vain.
        self.failed_trials: dict[str, int] = {}

    def add(self, project: Hashable, outcome: Outcome, *, is_approved: bool) -> None:
        for name in outcome.refuted:
            _note(self.refuted[name], outcome)
        fix = outcome.fix
        if fix and fix.remedy:
            at = fix.at or outcome.at
            record = self.records.setdefault(fix.remedy.key, _Record(fix.remedy, at))
            if at >= record.last_at:
                record.remedy, record.last_at = fix.remedy, at
            if is_approved and self.scope != "global":
                record.approved = fix.remedy
            _note(record.worked_in, outcome)
            record.projects.add(project)
            record.fingerprints.add(outcome.problem.fingerprint)
        elif fix and fix.kind != "command":
            _note(self.fixed_otherwise, outcome)

    def lessons(self) -> list[Lesson]:
        found = []
        for record in self._supported():
            is_general = len(record.fingerprints) > 1 and not record.failed
            if self.scope == "shape" and not (is_general or record.remedy.portable):
                continue
            if self.scope == "global" and len(record.projects) < 2:
                continue
            remedy = record.approved if risk_of(record.remedy) else record.remedy
            if remedy is None or quotes_a_sentence(remedy):
                continue
            worked = _count(record.worked_in)
            tried = worked + record.failed
            found.append(Lesson(remedy, worked, tried, record.last_at, self.scope))
        return found

    def _supported(self) -> list[_Record]:
        """The remedies that the evidence bears out, the most often and lately seen first.

        One that was only reported comes after those that were seen.
        """
        found = []
        rivals = Counter(record.remedy.needs for record in self.records.values())
        for name, record in self.records.items():
            record.failed = _count(self.refuted.get(name, {}), record.worked_in)
            record.failed += self.failed_trials.get(record.remedy.advice, 0)
            worked = _count(record.worked_in)
            others = _count(self.fixed_otherwise, record.worked_in)
            is_scattered = worked == 1 and rivals[record.remedy.needs] + others >= _SCATTERED
            if worked == 1 and record.remedy.tentative:
                continue
            if worked > record.failed and 2 * worked >= others and not is_scattered:
                found.append(record)
        return sorted(
            found, key=lambda r: (r.remedy.reported, r.failed - _count(r.worked_in), -r.last_at)
        )


def story_of(failures: Iterable[Failure]) -> str:
    """A hash of all that is weighed here of one session's failures with one error."""
    told = set()
    for failure in failures:
        problem, fix = failure.problem, failure.fix
        remedy, taught = fix and fix.remedy, ""
        if remedy:
            # Commands differ from session to session, and matter only to an approval.
            taught = ascii(vars(remedy) | {"commands": remedy.commands if risk_of(remedy) else ()})
        error = problem.fingerprint, problem.shape, problem.weak, failure.program
        told.add(ascii((error, fix and fix.kind, taught, sorted(set(failure.refuted)))))
    return digest("".join(sorted(told)))[:16]


def _note(sessions: _Sessions, outcome: Outcome) -> None:
    sessions[outcome.session_id] = max(outcome.sessions, sessions.get(outcome.session_id, 0))


def _count(sessions: _Sessions, without: Container[str] = ()) -> int:
    return sum(number for name, number in sessions.items() if name not in without)
