"""All that past sessions, people and agents have said of each error, as lessons."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from oncebitten.diagnose.fit import FOR_COMMAND
from oncebitten.model.correction import Correction, is_placeholder
from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Outcome
from oncebitten.model.feedback import Trials, advice_id
from oncebitten.model.mark import Mark
from oncebitten.model.remedy import Remedy
from oncebitten.recall.evidence import Evidence
from oncebitten.recall.hints import Lesson
from oncebitten.recall.lookup import EVERYWHERE, correction_key, key, keys_for, shape_key
from oncebitten.recall.objections import Objections
from oncebitten.recall.risks import risk_of
from oncebitten.recall.vetting import remedy_of, seal_of, unapproved_risk

_NO_TRIALS = Trials()


class Memory:
    """All outcomes and corrections so far, under the keys of `lookup`."""

    def __init__(
        self,
        outcomes: Iterable[tuple[Hashable, Outcome]] = (),
        approved: Mapping[Any, Collection[str]] | None = None,
        merged: Mapping[tuple[Any, str], Sequence[str]] | None = None,
        marks: Mapping[tuple[Any, str], Sequence[Mark]] | None = None,
        trials: Mapping[tuple[Any, str, str], Trials] | None = None,
    ) -> None:
        """`approved` holds each project's seals; `merged`, the fingerprints that count as one."""
        self._approved, self._merged, self._trials = approved or {}, merged or {}, trials or {}
        self.objections = Objections(marks or {}, self._merged)
        self._withheld: dict[tuple[Hashable, str], str] = {}
        self._evidence: dict[str, Evidence] = {}
        self._corrections: dict[str, Lesson] = {}
        self._corrected: dict[tuple[Hashable, str], Lesson] = {}
        self._programs: defaultdict[tuple[Hashable, str], Counter[str]] = defaultdict(Counter)
        #: For each weak error, the keys of the commands that reports give a fix for.
        self._commands: defaultdict[tuple[Hashable, str], set[str]] = defaultdict(set)
        #: The program that a reported fix of a general error is for, by the remedy's `needs`.
        self._needed: dict[tuple[str, ...], str] = {}
        for project, outcome in outcomes:
            self.add(project, outcome)

    def add(self, project: Hashable, outcome: Outcome) -> None:
        """Oldest first."""
        problem, fix = outcome.problem, outcome.fix
        remedy, group = fix and fix.remedy, self._group(project, problem.fingerprint)
        if outcome.program:
            self._programs[project, group[0]][outcome.program] += outcome.sessions
        if self.objections.is_void(project, group[0]):
            return
        if remedy and self.objections.rejects(project, group[0], remedy):
            outcome, fix, remedy = replace(outcome, fix=None), None, None
        if fix and remedy:
            self._withhold(project, problem.fingerprint, remedy)
            self.objections.note_success(project, group[0], remedy.advice, fix.at or outcome.at)
        if not (fix or outcome.refuted):
            return
        if remedy and remedy.reported and remedy.needs and outcome.program:
            self._needed[remedy.needs] = outcome.program
        scopes = self._scopes(project, outcome, group)
        seals = self._approved.get(project)
        is_approved = bool(seals and remedy and seal_of(remedy) in seals)
        trials = self._trials_of(project, group[0], remedy if remedy and remedy.reported else None)
        for name, scope in scopes.items():
            evidence = self._evidence.get(name) or self._evidence.setdefault(name, Evidence(scope))
            evidence.add(project, outcome, is_approved=is_approved)
            if remedy and trials.failed:
                evidence.failed_trials[remedy.advice] = trials.failed

    def correct(self, project: Hashable, correction: Correction) -> None:
        """Of several for one error, the last to be added stands; a person's before an agent's."""
        remedy, group = remedy_of(correction), self._group(project, correction.fingerprint)
        if is_placeholder(correction.text) or not self.objections.admits(
            project, group[0], correction
        ):
            return
        trials = self._trials_of(project, group[0], remedy)
        author = "agent" if correction.by_agent else "person"
        tried = trials.worked + trials.failed
        lesson = Lesson(remedy, trials.worked, tried, correction.at, author)
        if correction.by_agent:
            if self._withhold(project, correction.fingerprint, remedy):
                return
            if trials.failed and trials.failed >= trials.worked:
                return
            if trials.worked:
                lesson.scope, lesson.last_at = "proven", trials.last_worked_at
                self.objections.note_success(project, group[0], remedy.advice, lesson.last_at)
        # An approval holds in one project, and so does a merge.
        travels = correction.is_global and not (correction.by_agent and risk_of(remedy))
        for fingerprint in group:
            place = EVERYWHERE if travels and fingerprint == correction.fingerprint else project
            for command in ("", correction.command):
                self._corrections[correction_key(place, fingerprint, command, author)] = lesson
            if not correction.by_agent:
                self._corrected[project, fingerprint] = lesson

    def withheld_risk(self, project: Hashable, fingerprint: str) -> str | None:
        """Why one of this error's fixes waits for approval, if one does."""
        return self._withheld.get((project, fingerprint))

    def program_of(self, project: Hashable, fingerprint: str) -> str:
        """The one that its advice is for, else that which met it most often. Empty if unknown."""
        lesson = self.best_lesson(project, fingerprint) if self._needed else None
        if lesson and lesson.remedy.reported and lesson.remedy.needs in self._needed:
            return self._needed[lesson.remedy.needs]
        programs = self._programs.get((project, fingerprint))
        return programs.most_common(1)[0][0] if programs else ""

    def lessons(
        self, project: Hashable, problem: Problem, program: str, command: str
    ) -> Iterator[Lesson]:
        """Every lesson that may apply to an error, the most specific first."""
        for name in keys_for(project, problem, program, command):
            yield from self._under(name)

    def best_lesson(self, project: Hashable, fingerprint: str) -> Lesson | None:
        """What a project would advise for exactly this error."""
        if corrected := self._corrected.get((project, fingerprint)):
            return corrected
        found = self._under(key(project, "error", fingerprint))
        found += self._for_sole_command(project, fingerprint)
        found += self._under(correction_key(project, fingerprint, "", "agent"))
        disputed = self.objections.disputed_advice(project, fingerprint)
        return next((lesson for lesson in found if lesson.remedy.advice != disputed), None)

    def is_global(self, fingerprint: str, lesson: Lesson) -> bool:
        """Whether every project is given this lesson for this error."""
        names = (
            correction_key(EVERYWHERE, fingerprint, "", "person"),
            key(EVERYWHERE, "error", fingerprint),
        )
        return any(one.remedy.key == lesson.remedy.key for n in names for one in self._under(n))

    def all_lessons(self) -> Iterator[tuple[str, list[Lesson]]]:
        for name in dict.fromkeys((*self._corrections, *self._evidence)):
            if found := self._under(name):
                yield name, found

    def _scopes(self, project: Hashable, outcome: Outcome, group: Sequence[str]) -> dict[str, str]:
        """The keys under which an outcome is evidence, each with its scope."""
        problem, remedy = outcome.problem, outcome.fix.remedy if outcome.fix else None
        if problem.weak:
            if not (remedy and remedy.reported and remedy.sign.startswith(FOR_COMMAND)):
                return {}
            command = remedy.sign.removeprefix(FOR_COMMAND)
            name = correction_key(project, problem.fingerprint, command, "agent")
            self._commands[project, problem.fingerprint].add(name)
            return {name: "error"}
        scopes = {key(project, "error", one): "error" for one in group} | {
            key(EVERYWHERE, "error", problem.fingerprint): "global",
            shape_key(project, outcome.program, problem): "shape",
        }
        if remedy and remedy.portable:
            scopes[key(project, "any tool", problem.shape)] = "shape"
        if remedy and remedy.sign and not remedy.reported:
            scopes[key(project, "sign", remedy.sign)] = "sign"
        return scopes

    def _for_sole_command(self, project: Hashable, fingerprint: str) -> list[Lesson]:
        """A weak error's reported fixes, if all are for one command, of its usual program."""
        names = self._commands.get((project, fingerprint), ())
        if len(names) != 1:
            return []
        programs = self._programs.get((project, fingerprint), Counter())
        most = max(programs.values(), default=0)
        found = self._evidence[next(iter(names))].lessons()
        return [one for one in found if programs[self._needed.get(one.remedy.needs, "")] == most]

    def _group(self, project: Hashable, fingerprint: str) -> Sequence[str]:
        return self._merged.get((project, fingerprint), (fingerprint,))

    def _trials_of(self, project: Hashable, fingerprint: str, remedy: Remedy | None) -> Trials:
        if remedy is None or not self._trials:
            return _NO_TRIALS
        return self._trials.get((project, fingerprint, advice_id(remedy.advice)), _NO_TRIALS)

    def _withhold(self, project: Hashable, fingerprint: str, remedy: Remedy) -> bool:
        """Note that a remedy waits for approval, and say whether it does."""
        risk = unapproved_risk(remedy, self._approved.get(project, ()))
        if risk:
            self._withheld |= {(project, one): risk for one in self._group(project, fingerprint)}
        return risk is not None

    def _under(self, name: str) -> list[Lesson]:
        found = self._evidence[name].lessons() if name in self._evidence else []
        return [*found, self._corrections[name]] if name in self._corrections else found
