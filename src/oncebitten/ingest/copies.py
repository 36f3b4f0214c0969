"""Take a failure's text out of the copies that were unfolded from it: see `store.pruned`."""

from __future__ import annotations

from dataclasses import replace

from oncebitten.core.failure import StoredFailure
from oncebitten.ingest.intake import Intake
from oncebitten.lessons.evidence import story_of
from oncebitten.store import failures, pruned


def reword_copies(intake: Intake, old: StoredFailure) -> list[StoredFailure]:
    """Give them the text of another failure that is alike. `old` must have been unfolded.

    Returns those for which there is none, and which must go with it.
    """
    connection, place = intake.connection, (old.project_id, old.failure.problem.fingerprint)
    copies = [one for one in failures.with_text_of(connection, old) if pruned.is_copy(one.failure)]
    members = failures.of_pattern(connection, *place) if copies else []
    others = (one for one in members if one.failure.id != old.failure.id)
    heirs = {story_of([one.failure]): one for one in others if not pruned.is_copy(one.failure)}
    reworded, heirless = [], []
    for one in copies:
        if heir := heirs.get(story_of([one.failure])):
            copy = pruned.Folded.of(one, "", "").copy_of(heir).failure
            copy = replace(copy, wasted_calls=one.failure.wasted_calls)
            reworded.append(replace(one, failure=copy))
        else:
            heirless.append(one)
    intake.save_failures(reworded)
    return heirless
