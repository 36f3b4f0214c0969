"""Answer an agent that asks. It is told only what the hook would tell it after the same error."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from oncebitten.browse import subjects
from oncebitten.config.origin import Origin
from oncebitten.core.diagnosis import Diagnosis
from oncebitten.core.failure import Failure
from oncebitten.core.identity import pattern_id
from oncebitten.core.pattern import Pattern
from oncebitten.core.remedy import Remedy
from oncebitten.ingest.captures.live import find_hint
from oncebitten.lessons import patterns
from oncebitten.lessons import search as lesson_search
from oncebitten.lessons.lesson import Hint, Lesson, hint_of
from oncebitten.lessons.lookup import Sources, is_silenced
from oncebitten.store import failures, verdicts
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids

_FAILURES_TRIED = 1000
#: A model asks in a sentence, and a search needs every word.
_FILLER = re.compile(
    r"(?<!\S)(?:an?|and|are|do|does|errors?|fail(?:s|ed|ing)?|fix|for|from|get|how|i|in|is|it|my|of"
    r"|on|or|problem|the|this|to|what|when|why|with)[?,]?(?!\S)|[?,](?!\S)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Answer:
    #: Redacted.
    headline: str
    hint: Hint | None
    #: Of the error's pattern, if this project has stored it. A weak error's correction is for one
    #: command alone, so for such an error it is the id of a failure of that command.
    id: str | None = None
    #: The pattern of this project whose solution the hint gives. It may be a similar error's.
    source: Pattern | None = None


def look_up(
    database: Database, origin: Origin, diagnosis: Diagnosis, cwd: str, now: float
) -> Answer:
    """What is known of a failure. Stores nothing."""
    problem, command = diagnosis.problem, diagnosis.failed_command or diagnosis.command
    assert problem
    hint = find_hint(diagnosis, origin, cwd, now)
    if not database.exists():
        return Answer(problem.headline, hint)
    own = source = None
    with database.read() as connection:
        for project_id in project_ids(connection, origin.project):
            head = verdicts.group_of(connection, project_id, problem.fingerprint)[0]
            most = _FAILURES_TRIED if problem.weak else 1
            known = [one.failure for one in failures.of_pattern(connection, project_id, head, most)]
            if problem.weak:
                own = next((one.id for one in known if one.command == command), None)
            elif known:
                own = pattern_id(project_id, head)
            if hint and (giver := patterns.giver_of(connection, project_id, hint.advice, head)):
                source = patterns.with_prefix(connection, [project_id], giver, now)[0][1]
    return Answer(problem.headline, hint, own, source)


def search(database: Database, origin: Origin, text: str, limit: int, now: float) -> list[Answer]:
    """The stored errors that match and have a hint, the best first, each piece of advice once."""
    found = {hint.advice: Answer(error, hint) for error, hint in _shared(origin, text)}
    for failure in _matches(database, origin, text, now):
        if len(found) >= limit:
            break
        hint = hint_for(failure, origin, now)
        if hint and hint.advice not in found:
            found[hint.advice] = look_up(database, origin, _diagnosis(failure), failure.cwd, now)
    return list(found.values())[:limit]


def _shared(origin: Origin, text: str) -> Iterator[tuple[str, Hint]]:
    """The repository's lessons that hold every word, each with its error. No store has them."""
    words = (_FILLER.sub("", text).strip() or text).lower().split()
    with Sources(origin.home, origin.project) as (own, fleet):
        for entry in origin.settings.lessons if words else ():
            said = " ".join(entry[key] for key in ("when", "fix", "error", "command", "program"))
            is_match = all(map(said.lower().__contains__, words))
            if is_match and not is_silenced(own, fleet, entry["fingerprint"], entry["fix"]):
                lesson = Lesson(Remedy(key=entry["fix"], advice=entry["fix"]), 0, 0, 0, "shared")
                if hint := hint_of(lesson, 0):
                    yield entry["error"], hint


def hint_for(failure: Failure, origin: Origin, now: float) -> Hint | None:
    """What would be said if a stored failure came again."""
    return find_hint(_diagnosis(failure), origin, failure.cwd, now)


def _diagnosis(failure: Failure) -> Diagnosis:
    return Diagnosis(
        command=failure.full_chain,
        output=failure.output,
        reason="it was stored",
        problem=failure.problem,
        failed_command=failure.command,
        program=failure.program,
    )


def _matches(database: Database, origin: Origin, text: str, now: float) -> Iterator[Failure]:
    for wanted in dict.fromkeys((text, _FILLER.sub("", text).strip() or text)):
        find = partial(
            lesson_search.query,
            project=origin.project,
            settings=origin.settings,
            text=wanted,
            limit=_FAILURES_TRIED,
        )
        found = subjects.look(database, find, now, is_search=True).failures
        yield from (stored.failure for stored in found if stored.is_trusted)
