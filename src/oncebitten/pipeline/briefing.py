"""The briefing for a task, from the snapshot. Light."""

from __future__ import annotations

from oncebitten.recall.briefings import Briefed as Briefed
from oncebitten.recall.briefings import Briefing as Briefing
from oncebitten.recall.briefings import briefing_for, briefing_of
from oncebitten.recall.lookup import project_id_in
from oncebitten.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from oncebitten.pipeline.origin import Origin


def brief(
    origin: Origin, task: str, now: float, *, agent: str = "", work_type: str = ""
) -> Briefing:
    """Stores nothing."""
    with Snapshot(origin.home) as snapshot:
        project_id = project_id_in(snapshot.get, origin.project)
        return briefing_for(snapshot.get, project_id, task, agent or origin.agent, work_type, now)


def repeat(origin: Origin, pattern_ids: Iterable[str], now: float) -> Briefing:
    with Snapshot(origin.home) as snapshot:
        project_id = project_id_in(snapshot.get, origin.project)
        return briefing_of(snapshot.get, project_id, pattern_ids, now)
