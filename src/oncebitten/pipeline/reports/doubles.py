"""Count an error once where a session's report and its calls both tell of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from oncebitten.learn.findings import is_finding
from oncebitten.model.failure import Failure, StoredFailure
from oncebitten.model.session import REPORT_TOOL
from oncebitten.store.rows import corrections, failures

#: A shorter quotation may stand in the output of another error.
_MIN_QUOTED_CHARS = 16


def without_doubles(connection: Connection, found: Sequence[StoredFailure]) -> list[StoredFailure]:
    """Remove the reported errors that a call shows, and give the failures that are left.

    The call takes over the correction, and the solution if no fix was seen.
    """
    reported = [one for one in found if one.failure.tool == REPORT_TOOL]
    if not reported:
        return list(found)
    left = {one.failure.id: one for one in found}
    calls: dict[str, list[str]] = {}
    for one in found:
        if one.failure.tool != REPORT_TOOL and not is_finding(one.failure):
            calls.setdefault(one.session_id, []).append(one.failure.id)
    doubles, solved = [], []
    for claim in reported:
        twins = _twins(claim.failure, [left[one] for one in calls.get(claim.session_id, ())])
        if not twins:
            continue
        doubles.append(left.pop(claim.failure.id).failure.id)
        last = twins[-1]
        if claim.failure.fix and not any(one.failure.fix for one in twins):
            fix = claim.failure.fix
            is_other = last.failure.problem.fingerprint != claim.failure.problem.fingerprint
            if claim.is_ruled_out and is_other:  # the mark stays with its pattern
                fix = replace(fix, remedy=None)
            last = replace(last, failure=replace(last.failure, fix=fix))
            left[last.failure.id] = last
            solved.append(last)
        if given := claim.correction or claim.pattern_correction:
            given = replace(given, fingerprint=last.failure.problem.fingerprint)
            corrections.add_missing(connection, last.project_id, given)
    failures.remove(connection, doubles)
    failures.update_sequels(connection, [one.failure for one in solved])
    return list(left.values())


def _twins(claim: Failure, calls: Sequence[StoredFailure]) -> list[StoredFailure]:
    """A report may quote one line of an error, too little to give the same fingerprint."""
    quoted = " ".join(claim.output.split())
    return (
        [one for one in calls if one.failure.problem.fingerprint == claim.problem.fingerprint]
        or [one for one in calls if one.failure.problem.template == claim.problem.template]
        or [
            one
            for one in calls
            if len(quoted) >= _MIN_QUOTED_CHARS and quoted in " ".join(one.failure.output.split())
        ]
    )
