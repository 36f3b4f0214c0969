"""The briefing for a task, from the snapshots. Light."""

from __future__ import annotations

from oncebitten.pipeline.advising.sources import Sources
from oncebitten.recall.briefings import Briefing, briefing_for, briefing_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from oncebitten.pipeline.origin import Origin


def brief(
    origin: Origin, task: str, now: float, *, agent: str = "", work_type: str = ""
) -> Briefing:
    """Stores nothing."""
    with Sources(origin.home, origin.project) as (own, fleet):
        return briefing_for(
            own.get, own.project, task, agent or origin.agent, work_type, now, fleet
        )


def repeat(origin: Origin, pattern_ids: Iterable[str], now: float) -> Briefing:
    with Sources(origin.home, origin.project) as (own, fleet):
        return briefing_of(own.get, own.project, pattern_ids, now, fleet)
