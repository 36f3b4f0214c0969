"""A host's own snapshot and its fleet's, consulted as one. Light."""

from __future__ import annotations

from oncebitten.recall.hints import ALL_ADVICE, Hint, Lesson, choose, from_terms
from oncebitten.recall.lookup import EVERYWHERE, correction_key, keys_for, silenced_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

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


def is_silenced(
    own: Source, fleet: Source | None, fingerprint: str, advice: str, is_persons: bool = False
) -> bool:
    """Whether this advice may not be given for an error. `is_persons`: of a person on this host."""
    here, elsewhere = own.silenced(fingerprint), fleet.silenced(fingerprint) if fleet else []
    # To the fleet this person's word may be a mere claim, which any agent can dispute.
    named = here if is_persons else here + elsewhere
    return ALL_ADVICE in here or ALL_ADVICE in elsewhere or advice in named


def hint_from(
    own: Source,
    fleet: Source | None,
    terms: Sequence[tuple[str, tuple[str, ...]]],
    problem: Problem,
    program: str,
    failed_command: str,
    command: str,
    cwd: str,
    now: float,
) -> Hint | None:
    """What the snapshots, or else the user's terms, have to say of a failure."""
    if is_silenced(own, fleet, problem.fingerprint, ALL_ADVICE):
        return None
    lessons = _allowed(own, fleet, problem, program, failed_command)
    hint = choose(lessons, problem, command, cwd, now)
    return hint or from_terms(terms, failed_command, problem.headline)


def _allowed(
    own: Source, fleet: Source | None, problem: Problem, program: str, command: str
) -> Iterator[Lesson]:
    """In the order in which they are tried."""
    found: Iterable[Lesson] = own.lessons(problem, program, command)
    persons = []
    if fleet:
        found = list(found)
        persons = [one for one in found if one.scope == "person"]
        rest = (*fleet.lessons(problem, program, command), *found)
        found = [*persons, *sorted(rest, key=lambda one: one.scope == "agent")]
    for lesson in found:
        advice = lesson.remedy.advice
        if not is_silenced(own, fleet, problem.fingerprint, advice, lesson in persons):
            yield lesson
