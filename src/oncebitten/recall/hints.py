"""Pick the lesson that applies to a failure, if one does, and word it. Light enough for a hook."""

from __future__ import annotations

from oncebitten.diagnose.words import command_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from oncebitten.model.diagnosis import Problem
    from oncebitten.model.remedy import Remedy

MAX_HINT_CHARS = 600
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))


class Lesson:
    """A remedy with its evidence, counted in sessions."""

    def __init__(self, remedy: Remedy, worked: int, tried: int, last_at: float, scope: str) -> None:
        self.remedy = remedy
        self.worked = worked
        self.tried = tried
        self.last_at = last_at
        #: Where the evidence is from: "error", "shape" or "global".
        self.scope = scope


_OPENINGS = {
    "error": "this error was fixed before in this project",
    "shape": "errors like this one were fixed before in this project",
    "global": "this error was fixed before in other projects",
}


def hint(
    lessons: Iterable[Lesson], problem: Problem, command: str, cwd: str, now: float
) -> str | None:
    """The text for the first lesson that applies to this command, or None."""
    if problem.weak:
        return None
    words = command_words(command)
    for lesson in lessons:
        if _applies(lesson.remedy, problem, words, cwd):
            times = "time" if lesson.tried == 1 else "times"
            text = (
                f"oncebitten: {_OPENINGS[lesson.scope]}. What worked: {lesson.remedy.advice} "
                f"(Worked {lesson.worked} of {lesson.tried} {times}, "
                f"last {ago(now - lesson.last_at)}.)"
            )
            if len(text) <= MAX_HINT_CHARS:
                return text
    return None


def ago(seconds: float) -> str:
    for unit, size in _UNITS:
        if (count := int(seconds // size)) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "within the hour"


def _applies(remedy: Remedy, problem: Problem, words: set[str], cwd: str) -> bool:
    if not words.issuperset(remedy.needs) or (remedy.lacks and words.issuperset(remedy.lacks)):
        return False
    if remedy.only_if_inside:
        cwd = cwd.replace("\\", "/")
        return any(cwd.endswith("/" + subject.strip("./")) for subject in problem.subjects)
    return True
