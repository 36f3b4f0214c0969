"""Find the lessons for a failure in the snapshots, and choose one. Light."""

from __future__ import annotations

from oncebitten.core.remedy import Remedy, known_remedy
from oncebitten.lessons import gate
from oncebitten.lessons.lesson import MAX_HINT_CHARS, Hint, Lesson, hint_of
from oncebitten.lessons.lookup import (
    ALL_ADVICE,
    CAUSES_KEY,
    EVERYWHERE,
    correction_key,
    error_key,
    is_silenced,
    rules_key,
    silence_key,
    snapshot_key,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from oncebitten.core.settings import Settings
    from oncebitten.lessons.gate import FailedCall
    from oncebitten.lessons.lookup import Source

    Terms = Sequence[tuple[str, tuple[str, ...]]]

#: So many of an error's words are looked up, and so many of the errors that they lead to.
_WORDS_TRIED, _ERRORS_TRIED = 4, 5
_SETTLED = 3


class Candidates:
    """All that the snapshots have for one failure, less what is silenced, in the order tried."""

    def __init__(
        self, own: Source, fleet: Source | None, call: FailedCall, settings: Settings | None = None
    ) -> None:
        self._own, self._fleet, self._call = own, fleet, call
        sources = [fleet, own] if fleet else [own]
        self._approved_only = bool(settings and settings.approved_only)
        self.has_silenced = False
        #: What is passed over only because no person has approved it.
        self.unapproved: list[Lesson] = []
        self.persons = self._allowed(_corrections(own, call, "person"), is_persons=True)
        self.persons += self._allowed(_corrections(fleet, call, "person") if fleet else [])
        self.shared: list[Lesson] = []
        if settings and settings.lessons:
            from oncebitten.lessons.shared import lessons_for

            self.shared = self._allowed(lessons_for(call, settings.lessons))
        self.learned = self._allowed([one for s in sources for one in _learned(s, call)])
        self.notes = self._allowed([one for s in sources for one in _corrections(s, call, "agent")])
        self.notes.sort(key=lambda one: one.scope == "agent")
        known = next(filter(None, (_known_cause(source, call) for source in sources)), None)
        # What was ruled out for this error may be the same advice in other words.
        keys = [(one, silence_key(one.project, call.problem.fingerprint)) for one in sources]
        if known and any(one.get(key) for one, key in keys):
            self.has_silenced, known = True, None
        #: A lesson of another cause is wrong here, whether or not this one may be told.
        self._cause = known.remedy.cause if known and self._unsilenced([known]) else ""
        if known and self._approved_only:
            known.is_approved = any(
                one.get(approval_key(one.project, self._cause)) for one in sources
            )
        self.known = next(iter(self._allowed([known] if known else [])), None)

    def _allowed(self, found: list[Lesson], *, is_persons: bool = False) -> list[Lesson]:
        allowed = self._unsilenced(found, is_persons=is_persons)
        if not self._approved_only:
            return allowed
        self.unapproved += [one for one in allowed if not one.is_vouched_for]
        return [one for one in allowed if one.is_vouched_for]

    def _unsilenced(self, found: list[Lesson], *, is_persons: bool = False) -> list[Lesson]:
        error = self._own, self._fleet, self._call.problem.fingerprint
        allowed = [one for one in found if not is_silenced(*error, one.remedy.advice, is_persons)]
        self.has_silenced |= len(allowed) < len(found)
        return allowed

    def judged(self) -> list[tuple[float, Lesson]]:
        """The learned lessons that no rule keeps from it, each with its chance, the best first."""
        call, cause = self._call, self._cause
        found = [
            (gate.chance(one, call, self.learned) if one.met else gate.LEAST_CHANCE, one)
            for one in self.learned
            if not gate.why_not(one, call) and (one.remedy.cause == cause or not one.met)
        ]
        return sorted(found, key=lambda pair: -pair[0])

    def hint(self, terms: Terms, now: float) -> Hint | None:
        """From a person; the repository; an episode or a report; a known cause; a note.

        The user's terms come before a known cause, and after a note.
        """
        call, known = self._call, self.known
        passed = [one for chance, one in self.judged() if chance >= gate.LEAST_CHANCE]
        for lesson in passed:
            more = gate.sessions_of(lesson, passed) - lesson.worked if lesson.met else 0
            lesson.worked, lesson.tried = lesson.worked + more, lesson.tried + more
        notes = [one for one in self.notes if not gate.why_not(one, call)]
        # The repository's lesson for a like error gives way to what was seen of this very one.
        exact = [one for one in self.shared if _is_of(one, call)]
        shared = self.shared if not passed or passed[0].scope != "error" else exact
        for lesson in (*self.persons, *shared, *passed):
            is_cure = known and lesson.met and lesson.scope not in ("global", "shared")
            is_other = gate.is_for_other_program(lesson, call)
            for cause in (known, None) if is_cure else (None,):
                if hint := hint_of(lesson, now, cause, for_any_program=is_other):
                    return hint
        hints = (hint_of(one, now) for one in notes)
        return (
            (known and (from_terms(terms, call) or hint_of(known, now)))
            or next(filter(None, hints), None)
            or from_terms(terms, call)
        )


def hint_from(
    own: Source,
    fleet: Source | None,
    terms: Terms,
    call: FailedCall,
    now: float,
    settings: Settings | None = None,
) -> Hint | None:
    """What a rule, the repository, the snapshots or else the user's terms say of a failure."""
    if settings and (hint := _from_rules(own, fleet, settings, call)):
        return hint
    if is_silenced(own, fleet, call.problem.fingerprint, ALL_ADVICE):
        return None
    return Candidates(own, fleet, call, settings).hint(terms, now)


def approval_key(project: object, cause: str) -> str:
    """Holds a known cause's lesson, if a person has approved it in this project."""
    return snapshot_key(project, "approved", f"cause {cause}")


def _is_of(lesson: Lesson, call: FailedCall) -> bool:
    """Whether a shared lesson is of this very error, and not of a like one or a known cause."""
    if lesson.met:
        return bool(lesson.met["fingerprint"] == call.problem.fingerprint)
    return not lesson.remedy.cause


def _from_rules(
    own: Source, fleet: Source | None, settings: Settings, call: FailedCall
) -> Hint | None:
    keys = [(s, rules_key(at)) for s in (own, fleet) if s for at in (s.project, EVERYWHERE)]
    if not (call.is_shell and (settings.rules or any(one.get(key) for one, key in keys))):
        return None
    from oncebitten.lessons.rules import broken_by, rules_in_force

    for rule in broken_by(call.command, rules_in_force(own, fleet, settings)):
        return hint_of(Lesson(Remedy(key=rule["id"], advice=rule["say"]), 0, 0, 0, "rule"), 0)
    return None


def from_terms(terms: Terms, call: FailedCall) -> Hint | None:
    if not terms:
        return None
    from oncebitten.lessons.terms import suggest

    found = suggest(terms, call.command, call.problem.headline)
    if found is None:
        return None
    hint = Hint(found[0], "the user's notes give `{}` for `{}`.".format(*found))
    return hint if len(hint.text) <= MAX_HINT_CHARS else None


# Look lessons up in one snapshot.


def likeness_keys(project: object, signature: dict[str, Any], words: int) -> list[str]:
    """Each holds the latest fingerprints with a lesson that share one thing with this error."""
    shared = [f"shape {signature['shape']}", f"program {signature['program']}"]
    shared += [f"about {subject}" for subject in signature["subjects"][:2]]
    shared += gate.telling_words(signature["words"], words)
    return [snapshot_key(project, "like", one) for one in shared]


def _corrections(source: Source, call: FailedCall, author: str) -> list[Lesson]:
    """A weak error's are for one command."""
    problem = call.problem
    if problem.weak and not call.command.strip():
        return []
    command = call.command if problem.weak else ""
    places = source.project, EVERYWHERE
    return _under(
        source, [correction_key(at, problem.fingerprint, command, author) for at in places]
    )


def _learned(source: Source, call: FailedCall) -> list[Lesson]:
    """Of this error, then of the errors that are most like it, then of other projects."""
    own = call.problem.fingerprint
    same, everywhere = (_under(source, [error_key(at, own)]) for at in (source.project, EVERYWHERE))
    for lesson in same:
        if lesson.met and lesson.met["fingerprint"] != own:  # a person has merged the two
            lesson.met |= call.signature
    # Like errors can add nothing to a fix that has worked for this one again and again.
    is_settled = any(
        one.met and one.worked >= _SETTLED and not gate.why_not(one, call) for one in same
    )
    found = (*same, *(() if is_settled else _of_like_errors(source, call)), *everywhere)
    return [one for one in found if one.remedy.kind != "known"]


def _of_like_errors(source: Source, call: FailedCall) -> list[Lesson]:
    shared: dict[str, int] = {}
    for key in likeness_keys(source.project, call.signature, _WORDS_TRIED):
        for fingerprint in source.get(key) or ():
            shared[fingerprint] = shared.get(fingerprint, 0) + 1
    shared.pop(call.problem.fingerprint, None)
    nearest = sorted(shared, key=shared.__getitem__, reverse=True)[:_ERRORS_TRIED]
    found = _under(source, [error_key(source.project, one) for one in nearest])
    for lesson in found:
        lesson.scope = "like"
    return [one for one in found if one.met]


def _known_cause(source: Source, call: FailedCall) -> Lesson | None:
    """The failure's, if a session has got past it. The table is loaded only if it may be."""
    seen = {
        name: at
        for name, at, cues in source.get(CAUSES_KEY) or ()
        if any(map(call.output.__contains__, cues))
    }
    if not seen:
        return None
    from oncebitten.causes.match import cause_of

    cause = cause_of(call.chain, call.output, is_shell=call.is_shell)
    if cause is None or cause.name not in seen:
        return None
    return Lesson(known_remedy(cause.name, cause.advice), 1, 1, seen[cause.name], "known")


def _under(source: Source, keys: Sequence[str]) -> list[Lesson]:
    return [Lesson.from_plain(one) for key in keys for one in source.get(key) or ()]
