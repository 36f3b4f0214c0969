"""Make one session of what its transcript and its report say, whichever comes first."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from oncebitten.core.failure import StoredFailure
from oncebitten.ingest.intake import Intake
from oncebitten.lessons import findings
from oncebitten.store import failures, sessions, verdicts
from oncebitten.store.sessions import StoredSession

#: These are fixed once a transcript has first been read.
_SETTLED = ("parent_id", "cwd", "started_at")
#: What a report may give besides the fields of `Session`.
_PLACES = ("agent", "project")


def with_transcript(known: StoredSession | None, read: StoredSession) -> StoredSession:
    """Merge a transcript's session into the stored one.

    After the first reading, its project and agent no longer change.
    """
    if known is None:
        return read
    old, new = known.session, read.session
    if known.has_transcript:
        new = replace(new, **{name: getattr(old, name) for name in _SETTLED})
        has_better_cost = old.cost_usd and not old.is_cost_estimated and new.is_cost_estimated
        if has_better_cost and old.turns == new.turns:
            new = replace(new, cost_usd=old.cost_usd, is_cost_estimated=False)
        read = replace(read, session=new, project_id=known.project_id, agent=known.agent)
    return read if known.reported is None else with_report(read, known)


def with_report(known: StoredSession | None, report: StoredSession) -> StoredSession:
    """Merge a report into the stored session. The fields that the report gives win."""
    if known is None:
        return report
    given = report.reported or ()
    values = {name: getattr(report.session, name) for name in given if name not in _PLACES}
    if "cost_usd" in given:
        values["is_cost_estimated"] = False
    if known.has_transcript:
        base = replace(known, session=replace(known.session, **values))
    else:
        old, new = known.session, report.session
        if old.id and old.client:
            new = replace(new, client=old.client, id=old.id, cwd=old.cwd)
        base = replace(report, session=new)
    return replace(
        base,
        project_id=report.project_id if "project" in given else known.project_id,
        agent=report.agent if "agent" in given else known.agent,
        reported=given,
    )


def fold(intake: Intake, heirs: Mapping[str, str]) -> None:
    """Move all that is stored under some reports' ids to the sessions that they name."""
    connection = intake.connection
    theirs = failures.of_sessions(connection, heirs)
    found = [one for one in theirs if findings.is_finding(one.failure)]
    # A finding's id is made from its session's.
    new_ids = {
        findings.finding_id(old, kind): findings.finding_id(new, kind)
        for old, new in heirs.items()
        for kind in findings.KINDS
    }
    verdicts.add_forgotten(
        connection, (new_ids[one] for one in verdicts.forgotten_among(connection, new_ids))
    )
    sessions.fold(connection, heirs)
    wanted: dict[str, StoredFailure | None] = {}
    for one in found:
        heir = heirs[one.session_id]
        key = findings.finding_id(heir, one.failure.call_id)
        wanted[key] = StoredFailure(replace(one.failure, id=key), one.project_id, heir, key)
        wanted[one.failure.id] = None
    intake.renew_failures(wanted)
