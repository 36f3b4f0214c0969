"""What "stale" means, for each command that marks a fix so or leaves it out."""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.browse.phrases import ID_CHARS
from oncebitten.browse.subjects import list_patterns
from oncebitten.cli.terminal import Screen
from oncebitten.core.pattern import Pattern
from oncebitten.core.project import Project
from oncebitten.lessons.patterns import is_stale_by_age
from oncebitten.lessons.synthesis import as_of
from oncebitten.store.database import Database


def explain_stale(screen: Screen, patterns: Iterable[Pattern]) -> None:
    """Silent if none of them is stale."""
    stale = [one for one in patterns if one.status == "stale"]
    if reasons := sorted({one.reason or "" for one in stale if is_stale_by_age(one)}, reverse=True):
        screen.say(
            f"A fix is stale when {', or when '.join(reasons)}. It is not briefed or suggested, "
            "but is still given as a hint, and a match revives it. So just work on with the hook "
            "installed. `oncebitten share` takes one if you give its id.",
            "dim",
        )
    if other := next((one for one in stale if not is_stale_by_age(one)), None):
        screen.say(
            f"A fix is {'also ' * bool(reasons)}stale when the project has moved on. "
            f"`oncebitten show {other.id[:ID_CHARS]}` says how, for one of them.",
            "dim",
        )


def fixes_now(database: Database, project: Project, now: float) -> list[Pattern]:
    """The project's patterns that have a fix, scored for this moment."""
    fixed = [one for one in list_patterns(database, project, now) if one.solution]
    return as_of(database, fixed, now)
