"""Weigh what past sessions show, and keep the lessons that they support."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from oncebitten.model.correction import Correction
from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Outcome
from oncebitten.model.remedy import Remedy
from oncebitten.recall.hints import Lesson
from oncebitten.recall.lookup import EVERYWHERE, correction_key, key, keys_for, shape_key
from oncebitten.recall.risks import risk_of

#: With this many different fixes and none seen twice, the error has no fix of its own.
_SCATTERED = 3


@dataclass
class _Record:
    """One remedy's history."""

    remedy: Remedy
    last_at: float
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

    def add(self, project: Hashable, outcome: Outcome) -> None:
        for name in outcome.refuted:
            self.refuted[name].add(outcome.session_id)
        fix = outcome.fix
        if fix and fix.remedy:
            at = fix.at or outcome.at
            record = self.records.setdefault(fix.remedy.key, _Record(fix.remedy, at))
            if at >= record.last_at:
                record.remedy, record.last_at = fix.remedy, at
            record.worked_in.add(outcome.session_id)
            record.projects.add(project)
            record.fingerprints.add(outcome.problem.fingerprint)
        elif fix and fix.kind != "command":
            self.fixed_otherwise.add(outcome.session_id)

    def lessons(self) -> list[Lesson]:
        found = []
        for record in self._supported():
            remedy, worked = record.remedy, len(record.worked_in)
            is_general = len(record.fingerprints) > 1 and not record.failed_in
            if self.scope == "shape" and not (is_general or remedy.portable):
                continue
            if (self.scope == "global" and len(record.projects) < 2) or risk_of(remedy):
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

    def __init__(self, outcomes: Iterable[tuple[Hashable, Outcome]] = ()) -> None:
        self._evidence: dict[str, _Evidence] = {}
        self._corrections: dict[str, Lesson] = {}
        self._corrected: dict[tuple[Hashable, str], Lesson] = {}
        for project, outcome in outcomes:
            self.add(project, outcome)

    def add(self, project: Hashable, outcome: Outcome) -> None:
        problem = outcome.problem
        if problem.weak or not (outcome.fix or outcome.refuted):
            return
        scopes = {
            key(project, "error", problem.fingerprint): "error",
            key(EVERYWHERE, "error", problem.fingerprint): "global",
            shape_key(project, outcome.program, problem): "shape",
        }
        remedy = outcome.fix.remedy if outcome.fix else None
        if remedy and remedy.portable:
            scopes[key(project, "any tool", problem.shape)] = "shape"
        if remedy and remedy.sign:
            scopes[key(project, "sign", remedy.sign)] = "sign"
        for name, scope in scopes.items():
            self._evidence.setdefault(name, _Evidence(scope)).add(project, outcome)

    def correct(self, project: Hashable, correction: Correction) -> None:
        """Of several for one error, the last to be added stands; a person's before an agent's."""
        text = " ".join(correction.text.split())
        remedy = Remedy(key=text, advice=text, commands=(text, *text.split("`")))
        if correction.by_agent and risk_of(remedy):
            return
        lesson = Lesson(remedy, 0, 0, correction.at, "agent" if correction.by_agent else "person")
        place = EVERYWHERE if correction.is_global else project
        for command in ("", correction.command):
            name = correction_key(place, correction.fingerprint, command, lesson.scope)
            self._corrections[name] = lesson
        if not correction.by_agent:
            self._corrected[project, correction.fingerprint] = lesson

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

    def _under(self, name: str) -> list[Lesson]:
        if name in self._corrections:
            return [self._corrections[name]]
        return self._evidence[name].lessons() if name in self._evidence else []
