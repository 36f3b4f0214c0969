"""A lesson, and the hint that tells it. Light."""

from __future__ import annotations

from oncebitten.core.remedy import FIELDS, Remedy
from oncebitten.core.variables import without_placeholders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


MAX_HINT_CHARS = 600

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))
_EVIDENCE = " What worked: {advice} ({evidence})"
_REPORTED = "an earlier agent's report gives a fix for this error: {advice} ({evidence})"
_WORDINGS = {
    "error": "this error was fixed before in this project." + _EVIDENCE,
    "like": "errors like this one were fixed before in this project." + _EVIDENCE,
    "global": "this error was fixed before in other projects." + _EVIDENCE,
    "known": "an earlier session met this known cause, and got past it. {advice}",
    "person": "the user has recorded a correction for this error: {advice}",
    "shared": "this repository has a lesson for this error: {advice}",
    "rule": "this command breaks a rule that a person set: {advice}",
    "agent": "an earlier agent left a note on this error, which nobody has checked: {advice}",
    "proven": "an earlier agent left a note on this error." + _EVIDENCE,
}
_AUTHORS = {"person": "person", "agent": "agent", "proven": "agent"}


class Lesson:
    """A remedy with its evidence, counted in sessions."""

    def __init__(
        self,
        remedy: Remedy,
        worked: int,
        tried: int,
        last_at: float,
        scope: str,
        met: dict[str, Any] | None = None,
        is_approved: bool = False,
    ) -> None:
        self.remedy = remedy
        self.worked = worked
        self.tried = tried
        self.last_at = last_at
        #: Where it is from: a key of `_WORDINGS`.
        self.scope = scope
        #: `gate.signature_of` its error. Empty where it is for one fingerprint, and has no gate.
        self.met = met or {}
        self.is_approved = is_approved

    @property
    def is_vouched_for(self) -> bool:
        """Whether a person approved, wrote or committed it."""
        return self.is_approved or self.scope in ("person", "shared", "rule")

    @property
    def origin(self) -> str:
        """Whose word it is."""
        if self.scope in ("person", "agent", "shared", "rule"):
            return self.scope
        return "reported" if self.remedy.reported else "observed"

    def evidence(self, now: float) -> str:
        last = f"last {ago(now - self.last_at)}."
        times = "time" if self.tried == 1 else "times"
        if self.remedy.kind == "known":
            return f"Got past in {self.worked} session{'s' * (self.worked > 1)}, {last}"
        if self.remedy.reported:
            return f"Reported to work {self.worked} of {self.tried} {times}, {last}"
        return f"Worked {self.worked} of {self.tried} {times}, {last}"

    def as_plain(self) -> dict[str, Any]:
        """Without the remedy's fields that are empty."""
        given = {n: v for n, v in vars(self.remedy).items() if v != FIELDS[n]}
        return vars(self) | {"remedy": given}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> Lesson:
        """Another release's snapshot may have other fields."""
        given = {name: value for name, value in plain["remedy"].items() if name in FIELDS}
        return Lesson(**{**plain, "remedy": Remedy(**given)})


class Hint:
    def __init__(
        self, advice: str, text: str, author: str | None = None, lesson: Lesson | None = None
    ) -> None:
        #: What to do, alone.
        self.advice = advice
        #: "person" or "agent", if it is a correction.
        self.author = author
        #: What the agent is told.
        self.text = f"oncebitten: {text}"
        self.lesson = lesson


def hint_of(
    lesson: Lesson, now: float, known: Lesson | None = None, *, for_any_program: bool = False
) -> Hint | None:
    """None if it would be too long. `known` is the cause that the lesson is one cure for."""
    wording = _REPORTED if lesson.remedy.reported else _WORDINGS[lesson.scope]
    if known:
        wording += " The cause is a known one. {cause}"
    advice = lesson.remedy.advice
    if for_any_program and lesson.remedy.new:
        started = lesson.remedy.new[0]
        advice = advice.replace(started, f"{started.rpartition(' ')[0]} …", 1)
    text = wording.format(
        advice=without_placeholders(advice),
        evidence=lesson.evidence(now),
        cause=known and known.remedy.advice,
    )
    hint = Hint(lesson.remedy.advice, text, _AUTHORS.get(lesson.scope), lesson)
    return hint if len(hint.text) <= MAX_HINT_CHARS else None


def ago(seconds: float) -> str:
    for unit, size in _UNITS:
        if (count := int(seconds // size)) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "within the hour"
