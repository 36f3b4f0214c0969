"""Count how often each remedy for an error has worked, and keep those that are proven."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from oncebitten.core.digest import short_id
from oncebitten.core.english import ACTIONS, NEGATIONS, stem
from oncebitten.core.failure import Failure, Outcome
from oncebitten.core.remedy import Remedy
from oncebitten.fixes.approval import quotes_a_sentence
from oncebitten.fixes.risks import risk_of
from oncebitten.lessons.hints import Lesson

#: With this many different fixes and none seen twice, the error has no fix of its own.
_SCATTERED = 3
#: Each session, with the number of sessions that it stands for.
_Sessions = dict[str, int]

_PROSE = "reported prose: "
_WEIGHTY = ACTIONS | frozenset(map(stem, NEGATIONS))


@dataclass(slots=True)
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
    #: Of a reported one: each wording, and each `needs` and `sign` that it came with.
    wordings: tuple[str, ...] = ()
    fits: tuple[tuple[tuple[str, ...], str], ...] = ()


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
        self._wordings: SimilarFixes | None = None
        self._lessons: list[Lesson] | None = None

    def add(self, project: Hashable, outcome: Outcome, *, is_approved: bool) -> None:
        self._lessons = None
        for name in outcome.refuted:
            _note(self.refuted[name], outcome)
        fix = outcome.fix
        if fix and fix.remedy:
            at = fix.at or outcome.at
            name = self._name_of(fix.remedy)
            record = self.records.get(name) or self.records.setdefault(
                name, _Record(fix.remedy, at)
            )
            if fix.remedy.reported:
                _reword(record, fix.remedy)
            elif at >= record.last_at:
                record.remedy = fix.remedy
            record.last_at = max(at, record.last_at)
            if is_approved and self.scope != "global":
                record.approved = fix.remedy
            _note(record.worked_in, outcome)
            record.projects.add(project)
            record.fingerprints.add(outcome.problem.fingerprint)
        elif fix and fix.kind not in ("command", "reported"):
            _note(self.fixed_otherwise, outcome)

    def lessons(self) -> list[Lesson]:
        if self._lessons is None:
            self._lessons = self._drawn() if any(map(self._carries, self.records.values())) else []
        return list(self._lessons)

    def _carries(self, record: _Record) -> bool:
        """Whether a remedy has worked widely enough for this scope."""
        if self.scope == "shape":
            return record.remedy.portable or len(record.fingerprints) > 1
        return self.scope != "global" or len(record.projects) > 1

    def _drawn(self) -> list[Lesson]:
        found = []
        for record in filter(self._carries, self._supported()):
            if self.scope == "shape" and record.failed and not record.remedy.portable:
                continue
            remedy = record.approved if risk_of(record.remedy) else record.remedy
            if remedy is None or quotes_a_sentence(remedy):
                continue
            worked = _count(record.worked_in)
            tried = worked + record.failed
            for fitted in _fitted(remedy, record):
                found.append(Lesson(fitted, worked, tried, record.last_at, self.scope))
        return found

    def _name_of(self, remedy: Remedy) -> str:
        """Of the record that it belongs in."""
        # Apart, so that a harmless wording neither vouches for a risky one nor is held with it.
        if remedy.reported and risk_of(remedy):
            return f"risky {remedy.key}"
        # Between two errors, a detail may be all that matters.
        if not remedy.reported or self.scope != "error":
            return remedy.key
        self._wordings = self._wordings or SimilarFixes()
        return self._wordings.group_of(remedy.key)

    def _supported(self) -> list[_Record]:
        """The remedies that the evidence bears out, the most often and lately seen first.

        One that was only reported comes after those that were seen. It is an agent's word that it
        worked, and no guess from what came next, so other fixes cast no doubt on it.
        """
        found = []
        rivals = Counter(r.remedy.needs for r in self.records.values() if not r.remedy.reported)
        for name, record in self.records.items():
            record.failed = _count(self.refuted.get(name, {}), record.worked_in)
            record.failed += sum(self.failed_trials.get(advice, 0) for advice in record.wordings)
            worked = _count(record.worked_in)
            others = _count(self.fixed_otherwise, record.worked_in)
            is_scattered = worked == 1 and rivals[record.remedy.needs] + others >= _SCATTERED
            is_scattered = is_scattered and not record.remedy.reported
            if worked == 1 and record.remedy.tentative:
                continue
            if worked > record.failed and 2 * worked >= others and not is_scattered:
                found.append(record)
        # One that gives a variable's value outdoes one that only names the variable.
        outdone = {r.remedy.bare_key for r in found if r.remedy.bare_key != r.remedy.key}
        found = [record for record in found if record.remedy.key not in outdone]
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
    return short_id("".join(sorted(told)))


def _reword(record: _Record, remedy: Remedy) -> None:
    """The clearest wording stands, and of equals the latest."""
    if remedy.advice == record.remedy.advice or clarity(remedy) >= clarity(record.remedy):
        record.remedy = remedy
    if remedy.advice not in record.wordings:
        record.wordings += (remedy.advice,)
    if (remedy.needs, remedy.sign) not in record.fits:
        record.fits += ((remedy.needs, remedy.sign),)


def _fitted(remedy: Remedy, record: _Record) -> list[Remedy]:
    """The remedy, once for each kind of command that it was reported for."""
    others = (fit for fit in record.fits if fit != (remedy.needs, remedy.sign))
    changes: list[dict[str, Any]] = [{"needs": needs, "sign": sign} for needs, sign in others]
    return [remedy, *(Remedy(**vars(remedy) | change) for change in changes)]


def _note(sessions: _Sessions, outcome: Outcome) -> None:
    sessions[outcome.session_id] = max(outcome.sessions, sessions.get(outcome.session_id, 0))


def _count(sessions: _Sessions, without: Container[str] = ()) -> int:
    return sum(number for name, number in sessions.items() if name not in without)


# Tell when two reports word one fix, and which words it better.


class SimilarFixes:
    """The reported fixes of one error, in groups that say much the same."""

    def __init__(self) -> None:
        self._group_of: dict[str, str] = {}
        #: By its first key: that key's words, and all of the group's keys.
        self._groups: dict[str, tuple[frozenset[str], list[str]]] = {}

    def group_of(self, key: str) -> str:
        """The first key of its group. Commands are one fix only where their keys are equal."""
        if key.startswith(_PROSE) and key not in self._group_of:
            words = frozenset(key.split())
            alike = (
                name
                for name, (first, keys) in self._groups.items()
                if (words <= first or first <= words) and all(_say_the_same(key, k) for k in keys)
            )
            name = self._group_of[key] = next(alike, key)
            self._groups.setdefault(name, (words, []))[1].append(key)
        return self._group_of.get(key, key)


def _say_the_same(one: str, other: str) -> bool:
    """Whether one is the other with a few more details, and no other action."""
    short, long = sorted((key.removeprefix(_PROSE).split() for key in (one, other)), key=len)
    if len(short) < 2 or len(long) > 2 * len(short):
        return False
    details = [word for word in long if word not in short]
    is_more = any(word in _WEIGHTY or word[0] == "-" for word in details)
    return not is_more and [word for word in long if word in short] == short


def clarity(remedy: Remedy) -> tuple[bool, bool, int, int]:
    """Higher for a marked command, then for more details, then for fewer words."""
    details, words = remedy.key.count(" "), remedy.advice.count(" ")
    return not quotes_a_sentence(remedy), "`" in remedy.advice, details, -words
