"""A host's own snapshot and its fleet's, consulted as one. Light."""

from __future__ import annotations

from oncebitten.recall.hints import ALL_ADVICE, Lesson
from oncebitten.recall.lookup import EVERYWHERE, correction_key, keys_for, silenced_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oncebitten.model.diagnosis import Problem
    from oncebitten.recall.lookup import Get


class Source:
    """A snapshot, and the id that it gives the project at hand."""

    def __init__(self, get: Get, project: object) -> None:
        self.get = get
        self.project = project

    def silenced(self, fingerprint: str) -> list[str]:
        return silenced_for(self.get, self.project, fingerprint)

    def is_corrected(self, fingerprint: str) -> bool:
        """By a person."""
        keys = (
            correction_key(one, fingerprint, "", "person") for one in (self.project, EVERYWHERE)
        )
        return any(map(self.get, keys))

    def lessons(self, problem: Problem, program: str, command: str) -> Iterator[Lesson]:
        """The most specific first."""
        for name in keys_for(self.project, problem, program, command):
            yield from map(Lesson.from_plain, self.get(name) or ())


def allowed_lessons(
    own: Source, fleet: Source | None, problem: Problem, program: str, command: str
) -> Iterator[Lesson] | None:
    """In the order in which they are tried. None if nothing at all may be said of the error."""
    silenced = own.silenced(problem.fingerprint)
    elsewhere = fleet.silenced(problem.fingerprint) if fleet else []
    if ALL_ADVICE in silenced or ALL_ADVICE in elsewhere:
        return None
    found = own.lessons(problem, program, command)
    if fleet:
        found = _merged(list(found), list(fleet.lessons(problem, program, command)), elsewhere)
    return (lesson for lesson in found if lesson.remedy.advice not in silenced)


def _merged(own: list[Lesson], fleets: list[Lesson], silenced: list[str]) -> Iterator[Lesson]:
    # To the fleet this person's word may be a mere claim, which any agent can dispute.
    yield from (one for one in own if one.scope == "person")
    rest = (one for one in (*fleets, *own) if one.remedy.advice not in silenced)
    yield from sorted(rest, key=lambda one: one.scope == "agent")
