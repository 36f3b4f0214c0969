"""Weigh what happened after one error, and keep the remedies that it bears out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from oncebitten.model.failure import Outcome
from oncebitten.model.remedy import Remedy
from oncebitten.recall.hints import Lesson
from oncebitten.recall.risks import risk_of
from oncebitten.recall.vetting import quotes_a_sentence

#: With this many different fixes and none seen twice, the error has no fix of its own.
_SCATTERED = 3


@dataclass
class _Record:
    """One remedy's history."""

    remedy: Remedy
    last_at: float
    #: The latest wording and commands of it that a person has approved.
    approved: Remedy | None = None
    worked_in: set[str] = field(default_factory=set)
    #: Sessions in which it was tried in vain, and did not work later.
    failed: int = 0
    projects: set[Hashable] = field(default_factory=set)
    fingerprints: set[str] = field(default_factory=set)


class Evidence:
    """What happened after one error, or one shape of error."""

    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.records: dict[str, _Record] = {}
        self.refuted: defaultdict[str, set[str]] = defaultdict(set)
        #: Sessions that needed a fix of their own, such as an edit.
        self.fixed_otherwise: set[str] = set()
        #: By reported advice, which pairing can't recognise: the sessions that followed it in vain.
        self.failed_trials: dict[str, int] = {}

    def add(self, project: Hashable, outcome: Outcome, *, is_approved: bool) -> None:
        for name in outcome.refuted:
            self.refuted[name].add(outcome.session_id)
        fix = outcome.fix
        if fix and fix.remedy:
            at = fix.at or outcome.at
            record = self.records.setdefault(fix.remedy.key, _Record(fix.remedy, at))
            if at >= record.last_at:
                record.remedy, record.last_at = fix.remedy, at
            if is_approved and self.scope != "global":
                record.approved = fix.remedy
            record.worked_in.add(outcome.session_id)
            record.projects.add(project)
            record.fingerprints.add(outcome.problem.fingerprint)
        elif fix and fix.kind != "command":
            self.fixed_otherwise.add(outcome.session_id)

    def lessons(self) -> list[Lesson]:
        found = []
        for record in self._supported():
            remedy = record.approved if risk_of(record.remedy) else record.remedy
            if remedy is None or quotes_a_sentence(remedy):
                continue
            worked = len(record.worked_in)
            is_general = len(record.fingerprints) > 1 and not record.failed
            if self.scope == "shape" and not (is_general or remedy.portable):
                continue
            if self.scope == "global" and len(record.projects) < 2:
                continue
            tried = worked + record.failed
            found.append(Lesson(remedy, worked, tried, record.last_at, self.scope))
        return found

    def _supported(self) -> list[_Record]:
        """The remedies that the evidence bears out, the most often and lately seen first.

        One that was only reported comes after those that were seen.
        """
        found = []
        for name, record in self.records.items():
            record.failed = len(self.refuted.get(name, set()) - record.worked_in)
            record.failed += self.failed_trials.get(record.remedy.advice, 0)
            worked = len(record.worked_in)
            rivals = [r for r in self.records.values() if r.remedy.needs == record.remedy.needs]
            others = len(self.fixed_otherwise - record.worked_in)
            is_scattered = worked == 1 and len(rivals) + others >= _SCATTERED
            if worked == 1 and record.remedy.tentative:
                continue
            if worked > record.failed and 2 * worked >= others and not is_scattered:
                found.append(record)
        return sorted(
            found, key=lambda r: (r.remedy.reported, r.failed - len(r.worked_in), -r.last_at)
        )
