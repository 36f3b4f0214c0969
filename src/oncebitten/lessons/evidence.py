"""Count how often each remedy for an error has worked, and keep those that are proven."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field

from oncebitten.core.digest import short_id
from oncebitten.core.english import ACTIONS, NEGATIONS, stem
from oncebitten.core.failure import Failure, Outcome
from oncebitten.core.programs import lead, program
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import split
from oncebitten.fixes.approval import quotes_a_sentence
from oncebitten.fixes.risks import risk_of
from oncebitten.fixes.setups import is_repair_command
from oncebitten.lessons import gate
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.lesson import Lesson

#: With this many different fixes and none seen twice, the error has no fix of its own.
_SCATTERED = 3
#: A fix loses its place once so many later sessions have all recovered in one other way.
_OVERTAKEN = 2
_NAMED_SESSIONS, _NAME_CHARS = 8, 6
#: Each session, with the number of sessions that it stands for.
_Sessions = dict[str, int]

_PROSE = "reported prose: "
_WEIGHTY = ACTIONS | frozenset(map(stem, NEGATIONS))


@dataclass(slots=True)
class _Record:
    """One remedy's history."""

    remedy: Remedy
    last_at: float
    #: The latest failure that it fixed.
    latest: Outcome
    #: All that it fixed, oldest first.
    fixed: list[Outcome] = field(default_factory=list)
    #: The most that any session's episode was worth.
    worth: float | None = None
    #: When it worked, by session.
    times: dict[str, float] = field(default_factory=dict)
    #: The latest wording and commands of it that a person has approved.
    approved: Remedy | None = None
    worked_in: _Sessions = field(default_factory=dict)
    #: Sessions in which it was tried in vain, and did not work later.
    failed: int = 0
    projects: set[Hashable] = field(default_factory=set)
    #: Of a reported one: each wording, and each `needs` and `sign` that it came with.
    wordings: tuple[str, ...] = ()
    fits: tuple[tuple[tuple[str, ...], str], ...] = ()


class Evidence:
    """What happened after one error, in one project or in all."""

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
                name, _Record(fix.remedy, at, outcome)
            )
            if fix.remedy.reported:
                _reword(record, fix.remedy)
            elif at >= record.last_at:
                record.remedy, record.latest = fix.remedy, outcome
            if fix.remedy.worth is not None:
                record.worth = max(fix.remedy.worth, record.worth or 0)
            record.fixed.append(outcome)
            record.times[outcome.session_id] = at
            record.last_at = max(at, record.last_at)
            if is_approved and self.scope != "global":
                record.approved = fix.remedy
            _note(record.worked_in, outcome)
            record.projects.add(project)
        elif fix and fix.kind not in ("command", "reported"):
            _note(self.fixed_otherwise, outcome)

    def lessons(self) -> list[Lesson]:
        if self._lessons is None:
            self._lessons = self._drawn() if any(map(self._carries, self.records.values())) else []
        return list(self._lessons)

    def _carries(self, record: _Record) -> bool:
        """Whether a remedy has worked widely enough for this scope."""
        return self.scope != "global" or len(record.projects) > 1

    def _drawn(self) -> list[Lesson]:
        found = []
        for record in filter(self._carries, self._supported()):
            remedy = record.approved or (None if risk_of(record.remedy) else record.remedy)
            if remedy is None or quotes_a_sentence(remedy):
                continue
            worked = _count(record.worked_in)
            tried = worked + record.failed
            for fitted in _fitted(remedy.but(worth=record.worth), record):
                met = self._met(record) if record.worth is not None else None
                counts = worked, tried, record.last_at
                found.append(Lesson(fitted, *counts, self.scope, met, bool(record.approved)))
        return found

    def served(self) -> list[Lesson]:
        """Those that would pass the gate if their own failure came again, the likeliest first.

        Only these are a pattern's fix, and so are listed, counted, briefed on or shared.
        """
        found, chances = self.lessons(), {}
        for lesson in found:
            chances[lesson] = gate.LEAST_CHANCE
            if lesson.met:
                record = self.records[lesson.remedy.key]
                latest, failed = record.latest, lesson.remedy.failed
                call = FailedCall(latest.problem, latest.program, failed, failed, "", "")
                is_told = any(_is_for(lesson, one) for one in reversed(record.fixed))
                chances[lesson] = gate.chance(lesson, call, found) if is_told else 0.0
        passed = (lesson for lesson in found if chances[lesson] >= gate.LEAST_CHANCE)
        return sorted(passed, key=lambda lesson: -chances[lesson])

    def _met(self, record: _Record) -> dict[str, object]:
        problem = record.latest.problem
        remedy, met = record.remedy, gate.signature_of(problem, record.latest.program)
        # These two are found by the state that they mend, whichever error it caused.
        if remedy.kind == "folder" and remedy.folder in ("", "."):
            met["subjects"].insert(0, gate.BELOW_ROOT)
        is_repair = remedy.kind == "step" and all(map(is_repair_command, remedy.new))
        return met | {
            "shape": gate.UNFORMATTED if is_repair else met["shape"],
            "tied_to": [] if is_repair else _ties(remedy, problem.subjects),
            "others": _count(self.fixed_otherwise, record.worked_in),
            "sessions": [name[:_NAME_CHARS] for name in record.worked_in][-_NAMED_SESSIONS:],
        }

    def _is_overtaken(self, record: _Record) -> bool:
        rivals = (one for one in self.records.values() if one.remedy.needs == record.remedy.needs)
        return any(
            sum(one.worked_in[name] for name, at in one.times.items() if at > record.last_at)
            >= max(_OVERTAKEN, min(_count(record.worked_in), _SCATTERED))
            for one in rivals
            if not one.remedy.reported and one.remedy.kind != "known"
        )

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
            if record.remedy.kind == "known":
                found.append(record)
                continue
            if not record.remedy.reported and self._is_overtaken(record):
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
            commands, worth = (
                remedy.commands if risk_of(remedy) else (),
                round(remedy.worth or 0, 1),
            )
            taught = ascii(vars(remedy.but(commands=commands, failed="", worth=worth)))
        error = problem.fingerprint, problem.shape, problem.weak, failure.program
        told.add(ascii((error, fix and fix.kind, taught, sorted(set(failure.refuted)))))
    return short_id("".join(sorted(told)))


def _is_for(lesson: Lesson, outcome: Outcome) -> bool:
    call = outcome.call and FailedCall(outcome.problem, outcome.program, *outcome.call)
    return not (call and gate.why_not(lesson, call))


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
    return [remedy, *(remedy.but(needs=needs, sign=sign) for needs, sign in others)]


def _ties(remedy: Remedy, subjects: Iterable[str]) -> list[str]:
    """What makes it a fix for one thing: a module, say, and not for any that is missing."""
    if remedy.kind != "step":
        return [subject for subject in subjects if subject in " ".join(remedy.variables)]
    stages = filter(None, (lead(part) for text in remedy.new for part in split(text)))
    return [
        word.partition("*")[0].rpartition("=")[2]
        for stage in stages
        for word in stage.words[1:]
        if (
            stage.words[0] not in ("source", ".", "set")
            and (word[:1] != "-" or "=" in word)
            and word not in (*stage.words[:2], *program(stage).split(), "FILES", ".")
        )
        or (word == stage.words[1] and "." in word[1:] and stage.words[0] not in ("source", "."))
    ]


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
