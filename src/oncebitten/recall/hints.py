"""Pick the lesson that applies to a failure, if one does, and word it. Light."""

from __future__ import annotations

from oncebitten.diagnose.words import command_words
from oncebitten.model.remedy import Remedy
from oncebitten.text.variables import without_placeholders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from oncebitten.model.diagnosis import Problem

MAX_HINT_CHARS = 600
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))
_EVIDENCE = " What worked: {advice} ({evidence})"
_REPORTED = "an earlier agent's report gives a fix for this error: {advice} ({evidence})"
_WORDINGS = {
    "error": "this error was fixed before in this project." + _EVIDENCE,
    "shape": "errors like this one were fixed before in this project." + _EVIDENCE,
    "sign": "errors like this one were fixed before in this project." + _EVIDENCE,
    "global": "this error was fixed before in other projects." + _EVIDENCE,
    "person": "the user has recorded a correction for this error: {advice}",
    "agent": "an earlier agent left a note on this error, which nobody has checked: {advice}",
    "proven": "an earlier agent left a note on this error." + _EVIDENCE,
}
_AUTHORS = {"person": "person", "agent": "agent", "proven": "agent"}
#: Among the advice that is silenced for an error, this stands for all.
ALL_ADVICE = "*"


class Lesson:
    """A remedy with its evidence, counted in sessions."""

    def __init__(self, remedy: Remedy, worked: int, tried: int, last_at: float, scope: str) -> None:
        self.remedy = remedy
        self.worked = worked
        self.tried = tried
        self.last_at = last_at
        #: Where it is from: a key of `_WORDINGS`.
        self.scope = scope

    @property
    def origin(self) -> str:
        """Whose word it is."""
        if self.scope in ("person", "agent"):
            return self.scope
        return "reported" if self.remedy.reported else "observed"

    def evidence(self, now: float) -> str:
        last = f"last {ago(now - self.last_at)}."
        times = "time" if self.tried == 1 else "times"
        if self.remedy.reported:
            return f"Reported to work {self.worked} of {self.tried} {times}, {last}"
        return f"Worked {self.worked} of {self.tried} {times}, {last}"

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {"remedy": vars(self.remedy)}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> Lesson:
        return Lesson(**{**plain, "remedy": Remedy(**plain["remedy"])})


class Hint:
    def __init__(self, advice: str, text: str, author: str | None = None) -> None:
        #: What to do, alone.
        self.advice = advice
        #: "person" or "agent", if it is a correction.
        self.author = author
        #: What the agent is told.
        self.text = f"oncebitten: {text}"


def choose(
    lessons: Iterable[Lesson], problem: Problem, command: str, cwd: str, now: float
) -> Hint | None:
    """The first lesson that applies to this command line."""
    for lesson in lessons:
        if _applies(lesson.remedy, problem, command, cwd):
            hint = _worded(lesson, now)
            if len(hint.text) <= MAX_HINT_CHARS:
                return hint
    return None


def from_terms(
    terms: Sequence[tuple[str, tuple[str, ...]]], failed_command: str, headline: str
) -> Hint | None:
    if not terms:
        return None
    from oncebitten.recall.terms import suggest

    found = suggest(terms, failed_command, headline)
    if found is None:
        return None
    hint = Hint(found[0], "the user's notes give `{}` for `{}`.".format(*found))
    return hint if len(hint.text) <= MAX_HINT_CHARS else None


def ago(seconds: float) -> str:
    for unit, size in _UNITS:
        if (count := int(seconds // size)) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "within the hour"


def _worded(lesson: Lesson, now: float) -> Hint:
    wording = _REPORTED if lesson.remedy.reported else _WORDINGS[lesson.scope]
    advice, author = lesson.remedy.advice, _AUTHORS.get(lesson.scope)
    text = wording.format(advice=without_placeholders(advice), evidence=lesson.evidence(now))
    return Hint(advice, text, author)


def _applies(remedy: Remedy, problem: Problem, command: str, cwd: str) -> bool:
    words = command_words(command)
    if remedy.lacks and words.issuperset(remedy.lacks):
        return False
    if remedy.reported and remedy.sign:
        from oncebitten.diagnose import fit

        if remedy.sign == fit.UNPLACED:
            return False
        if remedy.sign.startswith(fit.FOR_PORT) and (port := fit.port_sign(problem)):
            return port == remedy.sign
    if not words.issuperset(remedy.needs):
        return False
    if remedy.only_if_inside:
        cwd = cwd.replace("\\", "/")
        return any(cwd.endswith("/" + subject.strip("./")) for subject in problem.subjects)
    return True
