"""Weigh what past sessions show, and keep the lessons that they support."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Outcome
from oncebitten.model.remedy import Remedy
from oncebitten.recall.hints import Lesson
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

    def __init__(self) -> None:
        self.records: dict[str, _Record] = {}
        self.refuted: defaultdict[str, set[str]] = defaultdict(set)
        #: Sessions that needed a fix of their own, such as an edit.
        self.fixed_otherwise: set[str] = set()

    def add(self, project: Hashable, outcome: Outcome) -> None:
        for key in outcome.refuted:
            self.refuted[key].add(outcome.session_id)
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

    def supported(self) -> list[_Record]:
        """The remedies that the evidence bears out, the most often and lately seen first."""
        found = []
        for key, record in self.records.items():
            record.failed_in = self.refuted.get(key, set()) - record.worked_in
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
    """All outcomes so far, by project."""

    def __init__(self, outcomes: Iterable[tuple[Hashable, Outcome]] = ()) -> None:
        self._evidence: defaultdict[Hashable, _Evidence] = defaultdict(_Evidence)
        for project, outcome in outcomes:
            self.add(project, outcome)

    def add(self, project: Hashable, outcome: Outcome) -> None:
        problem = outcome.problem
        if not problem.weak and (outcome.fix or outcome.refuted):
            self._evidence[project, problem.fingerprint].add(project, outcome)
            self._evidence[problem.fingerprint].add(project, outcome)
            self._evidence[project, _tool(outcome.program), problem.shape].add(project, outcome)
            remedy = outcome.fix.remedy if outcome.fix else None
            if remedy and remedy.portable:
                self._evidence[project, "", problem.shape].add(project, outcome)
            if remedy and remedy.missing:
                self._evidence[project, "/", remedy.missing].add(project, outcome)

    def own_lessons(self, project: Hashable, fingerprint: str) -> Iterator[Lesson]:
        """What a project has learned of exactly this error, best first."""
        return self._lessons((project, fingerprint), "error")

    def lessons(self, project: Hashable, problem: Problem, program: str) -> Iterator[Lesson]:
        """Every lesson that may apply to an error, the most specific first."""
        yield from self.own_lessons(project, problem.fingerprint)
        for subject in problem.subjects if problem.cause in ("usage", "setup") else ():
            yield from self._lessons((project, "/", subject.rpartition("/")[2]), "error")
        yield from self._lessons((project, _tool(program), problem.shape), "shape")
        yield from self._lessons((project, "", problem.shape), "shape")
        yield from self._lessons(problem.fingerprint, "global")

    def _lessons(self, key: Hashable, scope: str) -> Iterator[Lesson]:
        evidence = self._evidence.get(key)
        for record in evidence.supported() if evidence else ():
            if scope == "shape" and len(record.fingerprints) < 2 and not record.remedy.portable:
                continue
            if (scope == "global" and len(record.projects) < 2) or risk_of(record.remedy):
                continue
            worked = len(record.worked_in)
            yield Lesson(
                record.remedy, worked, worked + len(record.failed_in), record.last_at, scope
            )


def _tool(program: str) -> str:
    return program.partition(" ")[0] or "?"
