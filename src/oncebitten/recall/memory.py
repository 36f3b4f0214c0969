"""Weigh what past sessions show, and keep the lessons that they support."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from oncebitten.model.correction import Correction
from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Outcome
from oncebitten.model.remedy import Remedy
from oncebitten.recall.hints import Lesson
from oncebitten.recall.lookup import EVERYWHERE, correction_key, key, keys_for, shape_key
from oncebitten.recall.risks import risk_of
from oncebitten.recall.vetting import quotes_a_sentence, remedy_of, seal_of, unapproved_risk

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
    failed_in: set[str] = field(default_factory=set)
    projects: set[Hashable] = field(default_factory=set)
    fingerprints: set[str] = field(default_factory=set)


class _Evidence:
    """What happened after one error, or one shape of error."""

    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.records: dict[str, _Record] = {}
        self.refuted: defaultdict[str, set[str]] = defaultdict(set)
        #: Sessions that needed a fix of their own, such as an edit.
        self.fixed_otherwise: set[str] = set()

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
            is_general = len(record.fingerprints) > 1 and not record.failed_in
            if self.scope == "shape" and not (is_general or remedy.portable):
                continue
            if self.scope == "global" and len(record.projects) < 2:
                continue
            tried = worked + len(record.failed_in)
            found.append(Lesson(remedy, worked, tried, record.last_at, self.scope))
        return found

    def _supported(self) -> list[_Record]:
        """The remedies that the evidence bears out, the most often and lately seen first."""
        found = []
        for name, record in self.records.items():
            record.failed_in = self.refuted.get(name, set()) - record.worked_in
            worked = len(record.worked_in)
            rivals = [r for r in self.records.values() if r.remedy.needs == record.remedy.needs]
            others = len(self.fixed_otherwise - record.worked_in)
            is_scattered = worked == 1 and len(rivals) + others >= _SCATTERED
            if worked == 1 and record.remedy.tentative:
                continue
            if worked > len(record.failed_in) and 2 * worked >= others and not is_scattered:
                found.append(record)
        return sorted(found, key=lambda r: (len(r.failed_in) - len(r.worked_in), -r.last_at))


class Memory:
    """All outcomes and corrections so far, under the keys of `lookup`."""

    def __init__(
        self,
        outcomes: Iterable[tuple[Hashable, Outcome]] = (),
        approved: Mapping[Any, Collection[str]] | None = None,
        merged: Mapping[tuple[Any, str], Sequence[str]] | None = None,
    ) -> None:
        """`approved` holds each project's seals; `merged`, the fingerprints that count as one."""
        self._approved, self._merged = approved or {}, merged or {}
        self._withheld: dict[tuple[Hashable, str], str] = {}
        self._evidence: dict[str, _Evidence] = {}
        self._corrections: dict[str, Lesson] = {}
        self._corrected: dict[tuple[Hashable, str], Lesson] = {}
        for project, outcome in outcomes:
            self.add(project, outcome)

    def add(self, project: Hashable, outcome: Outcome) -> None:
        problem, remedy = outcome.problem, outcome.fix.remedy if outcome.fix else None
        if remedy:
            self._withhold(project, problem.fingerprint, remedy)
        if problem.weak or not (outcome.fix or outcome.refuted):
            return
        group = self._group(project, problem.fingerprint)
        scopes = {key(project, "error", one): "error" for one in group} | {
            key(EVERYWHERE, "error", problem.fingerprint): "global",
            shape_key(project, outcome.program, problem): "shape",
        }
        if remedy and remedy.portable:
            scopes[key(project, "any tool", problem.shape)] = "shape"
        if remedy and remedy.sign:
            scopes[key(project, "sign", remedy.sign)] = "sign"
        seals = self._approved.get(project)
        is_approved = bool(seals and remedy and seal_of(remedy) in seals)
        for name, scope in scopes.items():
            evidence = self._evidence.setdefault(name, _Evidence(scope))
            evidence.add(project, outcome, is_approved=is_approved)

    def correct(self, project: Hashable, correction: Correction) -> None:
        """Of several for one error, the last to be added stands; a person's before an agent's."""
        remedy = remedy_of(correction)
        if correction.by_agent and self._withhold(project, correction.fingerprint, remedy):
            return
        lesson = Lesson(remedy, 0, 0, correction.at, "agent" if correction.by_agent else "person")
        # An approval holds in one project, and so does a merge.
        travels = correction.is_global and not (correction.by_agent and risk_of(remedy))
        for fingerprint in self._group(project, correction.fingerprint):
            place = EVERYWHERE if travels and fingerprint == correction.fingerprint else project
            for command in ("", correction.command):
                name = correction_key(place, fingerprint, command, lesson.scope)
                self._corrections[name] = lesson
            if not correction.by_agent:
                self._corrected[project, fingerprint] = lesson

    def withheld_risk(self, project: Hashable, fingerprint: str) -> str | None:
        """Why one of this error's fixes waits for approval, if one does."""
        return self._withheld.get((project, fingerprint))

    def lessons(
        self, project: Hashable, problem: Problem, program: str, command: str
    ) -> Iterator[Lesson]:
        """Every lesson that may apply to an error, the most specific first."""
        for name in keys_for(project, problem, program, command):
            yield from self._under(name)

    def best_lesson(self, project: Hashable, fingerprint: str) -> Lesson | None:
        """What a project would advise for exactly this error."""
        learned = self._under(key(project, "error", fingerprint))
        claimed = self._under(correction_key(project, fingerprint, "", "agent"))
        return self._corrected.get((project, fingerprint)) or next(iter(learned + claimed), None)

    def all_lessons(self) -> Iterator[tuple[str, list[Lesson]]]:
        for name in (*self._corrections, *self._evidence):
            if found := self._under(name):
                yield name, found

    def _group(self, project: Hashable, fingerprint: str) -> Sequence[str]:
        return self._merged.get((project, fingerprint), (fingerprint,))

    def _withhold(self, project: Hashable, fingerprint: str, remedy: Remedy) -> bool:
        """Note that a remedy waits for approval, and say whether it does."""
        risk = unapproved_risk(remedy, self._approved.get(project, ()))
        if risk:
            self._withheld |= {(project, one): risk for one in self._group(project, fingerprint)}
        return risk is not None

    def _under(self, name: str) -> list[Lesson]:
        if name in self._corrections:
            return [self._corrections[name]]
        return self._evidence[name].lessons() if name in self._evidence else []
