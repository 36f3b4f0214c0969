"""Combine the stored fixes, corrections and marks of each error into lessons."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from heapq import nlargest
from typing import Any

from sqlalchemy import Connection, and_, case, func, select

from oncebitten.causes.match import all_causes, named
from oncebitten.config.lesson_files import stand_in_fingerprint
from oncebitten.core.failure import Correction, Outcome, is_placeholder
from oncebitten.core.pattern import Mark, MarkKind, Trials, advice_id
from oncebitten.core.remedy import Remedy, known_remedy
from oncebitten.diagnose.fit import FOR_COMMAND
from oncebitten.fixes.approval import remedy_of, seal_of, unapproved_risk
from oncebitten.fixes.false_fixes import why_false
from oncebitten.fixes.risks import risk_of
from oncebitten.lessons.evidence import Evidence
from oncebitten.lessons.hints import approval_key
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import ALL_ADVICE, EVERYWHERE, correction_key, error_key, silence_key
from oncebitten.lessons.running_sums import Sums
from oncebitten.store.fast.failures import Place, fix_in, problem_in
from oncebitten.store.listed import listed
from oncebitten.store.schema import failures, session_learnings, verdicts

_NO_TRIALS = Trials()

#: Of a pattern with more, the commonest and then the latest are heard.
_MAX_STORIES = 50


def seals_of(remedy: Remedy) -> set[str]:
    """Any of these approves it. A risky fix is approved to the letter of its commands.

    A harmless one is approved by its words too, since each session has other commands behind them.
    """
    if cause := named(remedy.cause) if remedy.kind == "known" else None:
        return {seal_of(remedy), seal_of(known_remedy(cause.name, cause.advice))}
    return {seal_of(remedy), seal_of(remedy if risk_of(remedy) else remedy.but(commands=()))}


@cache
def _known_by_seal() -> dict[str, Remedy]:
    remedies = (known_remedy(cause.name, cause.advice) for cause in all_causes())
    return {seal_of(remedy): remedy for remedy in remedies}


def approved_causes(approved: Mapping[Any, Collection[str]]) -> Iterator[tuple[str, Lesson]]:
    """A known cause is approved in all its wordings, so under a key of its own."""
    for project, seals in approved.items():
        for seal, remedy in _known_by_seal().items():
            if seal in seals:
                lesson = Lesson(remedy, 1, 1, 0, "known", is_approved=True)
                yield approval_key(project, remedy.cause), lesson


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
        #: The program that a reported fix of a general error is for, by the error and its `needs`.
        self._needed: defaultdict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
        #: When a session last got past each known cause, by project, fingerprint and name.
        self.causes: dict[tuple[Hashable, str, str], float] = {}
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
        if remedy and (
            self.objections.rejects(project, group[0], remedy) or why_false(remedy, problem)
        ):
            outcome, fix, remedy = replace(outcome, fix=None), None, None
        if fix and remedy:
            self._withhold(project, problem.fingerprint, remedy)
            self.objections.note_success(project, group[0], remedy.advice, fix.at or outcome.at)
        if not (fix or outcome.refuted):
            return
        if fix and remedy and remedy.cause:
            self.causes[project, problem.fingerprint, remedy.cause] = fix.at or outcome.at
        if remedy and remedy.reported and remedy.needs and outcome.program:
            self._needed[group[0]][remedy.needs] = outcome.program
        scopes = self._scopes(project, outcome, group)
        is_approved = bool(remedy and self._is_approved(project, remedy))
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
            lesson.is_approved = not correction.is_global and self._is_approved(project, remedy)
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
        needed = self._needed.get(fingerprint, {})
        lesson = self.best_lesson(project, fingerprint) if needed else None
        if lesson and lesson.remedy.reported and lesson.remedy.needs in needed:
            return needed[lesson.remedy.needs]
        programs = self._programs.get((project, fingerprint))
        return programs.most_common(1)[0][0] if programs else ""

    def best_lesson(self, project: Hashable, fingerprint: str) -> Lesson | None:
        """What a project would advise for exactly this error."""
        if corrected := self._corrected.get((project, fingerprint)):
            return corrected
        found = self.served_lessons(project, fingerprint)
        found += self._for_sole_command(project, fingerprint)
        found += self._under(correction_key(project, fingerprint, "", "agent"))
        disputed = self.objections.disputed_advice(project, fingerprint)
        return next((lesson for lesson in found if lesson.remedy.advice != disputed), None)

    def served_lessons(self, project: Hashable, fingerprint: str) -> list[Lesson]:
        """What sessions and reports taught of this error that the gate passes, the best first."""
        evidence = self._evidence.get(error_key(project, fingerprint))
        return evidence.served() if evidence else []

    def is_global(self, fingerprint: str, lesson: Lesson) -> bool:
        """Whether every project is given this lesson for this error."""
        names = (
            correction_key(EVERYWHERE, fingerprint, "", "person"),
            error_key(EVERYWHERE, fingerprint),
        )
        if lesson.remedy.kind == "known":
            return False  # it is briefed where it comes up
        return any(one.remedy.key == lesson.remedy.key for n in names for one in self._under(n))

    def all_lessons(self) -> Iterator[tuple[str, list[Lesson]]]:
        for name in dict.fromkeys((*self._corrections, *self._evidence)):
            if found := self._under(name):
                yield name, found

    def _is_approved(self, project: Hashable, remedy: Remedy) -> bool:
        seals = self._approved.get(project)
        return bool(seals and any(seal in seals for seal in seals_of(remedy)))

    def _scopes(self, project: Hashable, outcome: Outcome, group: Sequence[str]) -> dict[str, str]:
        """The keys under which an outcome is evidence, each with its scope."""
        problem, remedy = outcome.problem, outcome.fix.remedy if outcome.fix else None
        if problem.weak and remedy and remedy.reported and remedy.sign.startswith(FOR_COMMAND):
            command = remedy.sign.removeprefix(FOR_COMMAND)
            name = correction_key(project, problem.fingerprint, command, "agent")
            self._commands[project, problem.fingerprint].add(name)
            return {name: "error"}
        scopes = {error_key(project, one): "error" for one in group}
        if problem.weak:  # only the gate can tell which of its causes a failure has
            return {} if remedy and remedy.worth is None else scopes
        return scopes | {error_key(EVERYWHERE, problem.fingerprint): "global"}

    def _for_sole_command(self, project: Hashable, fingerprint: str) -> list[Lesson]:
        """A weak error's reported fixes, if all are for one command, of its usual program."""
        names = self._commands.get((project, fingerprint), ())
        if len(names) != 1:
            return []
        programs = self._programs.get((project, fingerprint), Counter())
        most = max(programs.values(), default=0)
        found = self._evidence[next(iter(names))].lessons()
        return [
            one
            for one in found
            if programs[self._needed[fingerprint].get(one.remedy.needs, "")] == most
        ]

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


# Which of the marks on patterns still hold, and which advice they silence.


class Objections:
    """A pattern is named by its project and its own fingerprint, not one merged into it."""

    def __init__(
        self,
        marks: Mapping[tuple[Any, str], Sequence[Mark]],
        merged: Mapping[tuple[Any, str], Sequence[str]],
    ) -> None:
        self._merged = merged
        self._marks: dict[tuple[Hashable, str, MarkKind], Mark] = {
            (place[0], merged.get(place, place[1:])[0], mark.kind): mark
            for place, found in marks.items()
            for mark in found
        }
        self._rejected: dict[tuple[Hashable, str], set[str]] = {}
        for place, found in marks.items():
            if advice := {mark.advice for mark in found if mark.kind == "rejected"}:
                pattern = place[0], merged.get(place, place[1:])[0]
                self._rejected.setdefault(pattern, set()).update(advice)
        self._rejected_keys: set[tuple[Hashable, str, str]] = set()
        #: What a person has given for a pattern, and what a mark of `invalid` has refused.
        self._admitted: defaultdict[tuple[Hashable, str], set[str]] = defaultdict(set)
        self._refused: defaultdict[tuple[Hashable, str], set[str]] = defaultdict(set)

    def is_void(self, project: Hashable, fingerprint: str) -> bool:
        """Whether a person has said that what sessions taught of this error is wrong."""
        return (project, fingerprint, "invalid") in self._marks

    def is_rejected(self, project: Hashable, fingerprint: str, advice: str) -> bool:
        return advice in self._rejected.get((project, fingerprint), ())

    def rejects(self, project: Hashable, fingerprint: str, remedy: Remedy) -> bool:
        """Asked oldest first, so that a rejected fix's later rewordings are known by its key."""
        reworded = project, fingerprint, remedy.bare_key
        if not self.is_rejected(project, fingerprint, remedy.advice):
            is_reworded = remedy.kind == "known" and (project, fingerprint) in self._rejected
            return is_reworded or reworded in self._rejected_keys
        self._rejected_keys.add(reworded)
        return True

    def note_success(self, project: Hashable, fingerprint: str, advice: str, at: float) -> None:
        mark = self._marks.get((project, fingerprint, "disputed"))
        if mark and mark.advice == advice and at > mark.at:
            del self._marks[project, fingerprint, "disputed"]

    def admits(self, project: Hashable, fingerprint: str, correction: Correction) -> bool:
        """Only a person's later word answers a person's objection."""
        advice = " ".join(correction.text.split())
        if self.is_rejected(project, fingerprint, advice):
            return False
        mark = self._marks.get((project, fingerprint, "invalid"))
        is_other = mark and advice != mark.advice
        is_later = mark and (correction.at > mark.at or (is_other and correction.at == mark.at))
        if mark and (correction.by_agent or not is_later):
            self._refused[project, fingerprint].add(advice)
            return False
        if not correction.by_agent:
            self._admitted[project, fingerprint].add(advice)
        return True

    def disputed_advice(self, project: Hashable, fingerprint: str) -> str | None:
        mark = self._marks.get((project, fingerprint, "disputed"))
        return mark.advice if mark else None

    def holding(self, project: Hashable, fingerprint: str, advice: str | None) -> list[Mark]:
        """The marks that bear on a pattern's status, given the advice that it now has."""
        holds: dict[MarkKind, bool] = {
            "invalid": advice is None,
            "rejected": advice is None,
            "disputed": advice is None,
            "gone": advice is not None,
            "stale": True,
        }
        found = (self._marks.get((project, fingerprint, kind)) for kind in holds if holds[kind])
        return [mark for mark in found if mark and (mark.kind != "gone" or mark.advice == advice)]

    def silences(self) -> Iterator[tuple[str, str, str]]:
        """A marked fingerprint, a `lookup.silence_key`, and advice that belongs under it."""
        for (project, fingerprint, kind), mark in self._marks.items():
            place = project, fingerprint
            if kind == "gone":
                yield fingerprint, silence_key(project), mark.advice
            elif kind != "stale":
                for one in self._merged.get(place, (fingerprint,)):
                    for advice in sorted(self._silenced_by(place, mark)):
                        yield fingerprint, silence_key(project, one), advice
                # It may be a shared lesson's that names no error, and is briefed all the same.
                if kind == "invalid" and mark.advice not in ("", *self._admitted.get(place, ())):
                    key = silence_key(project, stand_in_fingerprint(mark.advice))
                    yield fingerprint, key, mark.advice

    def _silenced_by(self, place: tuple[Hashable, str], mark: Mark) -> set[str]:
        if mark.kind == "rejected":
            return self._rejected[place]
        if admitted := self._admitted.get(place):  # a person's later word answers the objection
            return {mark.advice, *self._refused.get(place, ())} - admitted
        return {ALL_ADVICE if mark.kind == "invalid" else mark.advice}


# The evidence that advice is chosen from, with each story told once.


def all_outcomes(
    connection: Connection, sums: Mapping[Place, Sums]
) -> Iterator[tuple[int, Outcome]]:
    """Oldest first, each with its project's id. The latest session of a story stands for it."""
    heard = (
        (*place, story.session_id, story.sessions)
        for place, one in sums.items()
        for story in nlargest(_MAX_STORIES, one.stories.values())
    )
    columns = ("project_id", "fingerprint", "session_id", "weight")
    told = listed(connection, (session_learnings.c[name] for name in columns), heard)
    failure = failures.c
    same = (failure.session_id == told.c.session_id) & (failure.project_id == told.c.project_id)
    merge = verdicts.c
    merged = and_(
        merge.kind == "merge",
        merge.project_id == failure.project_id,
        merge.target == failure.fingerprint,
    )
    names = ("project_id", "session_id", "captured_at", "program", "problem", "fix", "refuted")
    texts = failure.command, failure.full_chain, failure.output, failure.cwd
    call = (case((failure.fix.is_not(None), text), else_="") for text in texts)
    query = (
        select(*(failure[name] for name in names), told.c.weight, *call)
        .select_from(told.join(failures, same).outerjoin(verdicts, merged))
        .where(func.coalesce(merge.merged_into, failure.fingerprint) == told.c.fingerprint)
        .order_by(failure.captured_at, failure.id)
    )
    for project_id, session_id, at, program, problem, fix, *rest in connection.execute(query):
        read = problem_in(problem), fix_in(fix), tuple(rest[0])
        yield project_id, Outcome(session_id, at, program, *read, rest[1], tuple(rest[2:]))
