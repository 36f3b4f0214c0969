"""Give stored failures and patterns the advice that the hook would give, and no other.

The decision is the snapshots', so the hook, JSON, HTTP and published files all make the same one.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from oncebitten import config
from oncebitten.config.origin import project_at
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.settings import Settings
from oncebitten.fixes.approval import remedy_of
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import approval_key, hint_from
from oncebitten.lessons.lesson import Hint, Lesson
from oncebitten.lessons.lookup import Source, Sources, error_key, is_silenced
from oncebitten.store.fast import projects as fast_projects
from oncebitten.store.sql import Reader, rows, rows_among

if TYPE_CHECKING:
    from oncebitten.core.pattern import Pattern


def served_failures(connection: Reader, found: Sequence[StoredFailure]) -> list[StoredFailure]:
    """With `advice` filled in. Raises OncebittenError if a snapshot is damaged."""
    known, settings_at = fast_projects.all_projects(connection), cache(_settings_at)
    with _sources_of(known, (stored.project_id for stored in found)) as sources:
        places = ((known[one.project_id], one.failure.cwd) for one in found)
        return [
            _served(one, *sources[one.project_id], settings_at(*place))
            for one, place in zip(found, places, strict=True)
        ]


def reason_for_failure(connection: Reader, stored: StoredFailure) -> str:
    """Why the hook would advise what `served_failures` gives, or nothing."""
    from oncebitten.lessons.reasons import reason_for

    known, call = fast_projects.all_projects(connection), FailedCall.stored(stored.failure)
    with _sources_of(known, [stored.project_id]) as sources:
        own, fleet = sources[stored.project_id]
        settings = _settings_at(known[stored.project_id], stored.failure.cwd)
        hint = hint_from(own, fleet, (), call, stored.failure.at, settings)
        by_terms = Hint(stored.advice, "") if stored.advice else None
        return reason_for(own, fleet, call, hint or by_terms, settings)


def served_patterns(connection: Reader, found: Sequence[Pattern]) -> list[Pattern]:
    """Without a solution that is silenced, on this host or in its fleet."""
    query = "SELECT id, project_id FROM knowledge_patterns WHERE id IN :among"
    advising = (pattern.id for pattern in found if pattern.solution)
    owners = {row[0]: row[1] for row in rows_among(connection, query, advising)}
    ruled_on = "SELECT target FROM verdicts WHERE kind IN ('mark', 'merge')"
    silenced, marked = set(), {row[0] for row in rows(connection, ruled_on)}
    # `doctor` tells of a damaged snapshot, and the patterns' own statuses still hold.
    with (
        suppress(OncebittenError),
        _sources_of(fast_projects.all_projects(connection), owners.values()) as sources,
    ):
        for one in found:
            if one.id in owners and one.solution:
                own, fleet = sources[owners[one.id]]
                # Only a mark silences one error, and to look up every other would be slow.
                error = one.fingerprint if fleet or one.fingerprint in marked else ""
                if is_silenced(own, fleet, error, one.solution, one.origin == "person"):
                    silenced.add(one.id)
    return [
        replace(one, solution=None, origin=None) if one.id in silenced else one for one in found
    ]


def approved_patterns(project: Project, found: Sequence[Pattern]) -> list[Pattern]:
    """Without a solution that no person gave or approved."""
    with suppress(OncebittenError), Sources(home_folder(), project) as (own, _):
        return [
            one if _is_vouched_for(own, one) else replace(one, solution=None, origin=None)
            for one in found
        ]
    return [replace(one, solution=None, origin=None) for one in found]


def _is_vouched_for(own: Source, pattern: Pattern) -> bool:
    cause = pattern.remedy.cause if pattern.remedy else ""
    keys = error_key(own.project, pattern.fingerprint), approval_key(own.project, cause)
    lessons = (Lesson.from_plain(one) for key in keys for one in own.get(key) or ())
    approved = {one.remedy.advice for one in lessons if one.is_approved}
    return pattern.origin == "person" or pattern.solution in approved


def _settings_at(project: Project, cwd: str) -> Settings | None:
    """Those that the hook has in that folder, which may be in a worktree or in a second clone."""
    here = project_at(cwd) if os.path.isabs(cwd) and os.path.isdir(cwd) else project
    root = here.root if project.key in (here.key, f"name:{here.name}") else project.root
    root = root if os.path.isabs(root) and os.path.isdir(root) else ""
    with suppress(OncebittenError):  # whoever works in that project is told
        return config.load_at(cwd, root, home_folder())
    return None


@contextmanager
def _sources_of(
    known: dict[int, Project], project_ids: Iterable[int]
) -> Iterator[dict[int, tuple[Source, Source | None]]]:
    sources = Sources(home_folder(), Project.named(""))
    with sources:
        yield {number: sources.of(known[number]) for number in set(project_ids)}


def _served(
    stored: StoredFailure, own: Source, fleet: Source | None, settings: Settings | None
) -> StoredFailure:
    failure, correction = stored.failure, stored.served_correction
    problem = failure.problem
    terms = settings.terms if settings else ()
    hint = hint_from(own, fleet, terms, FailedCall.stored(failure), failure.at, settings)
    if hint and correction:
        said = remedy_of(correction).advice
        # A person's word on this very failure stands, though a later one on another is the hint.
        is_persons = hint.author == "person" and not correction.by_agent
        if stored.pattern_correction and stored.pattern_correction.at > correction.at:
            is_persons = False  # that one is of this failure too
        if said == hint.advice or (
            is_persons and not is_silenced(own, fleet, problem.fingerprint, said, is_persons=True)
        ):
            hint = Hint(correction.text, "", "agent" if correction.by_agent else "person")
    learned = stored.learned_advice
    return replace(
        stored,
        advice=hint.advice if hint else None,
        advised_by=hint.author if hint else None,
        is_fix_silenced=bool(learned and is_silenced(own, fleet, problem.fingerprint, learned)),
    )
