"""The JSON that scripts rely on. Fields may be added, and never renamed or removed."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

from oncebitten.browse.fast_list import offered_fix, withheld_because
from oncebitten.browse.json_shapes import Json, iso, of_pattern
from oncebitten.core.failure import Fix, StoredFailure
from oncebitten.core.variables import without_placeholders

if TYPE_CHECKING:
    from oncebitten.browse.subjects import Subject
    from oncebitten.core.capture import Capture
    from oncebitten.core.diagnosis import Diagnosis
    from oncebitten.core.pattern import Learning


def print_json(value: object) -> None:
    # ASCII, so that it is the same JSON whatever the terminal's encoding.
    sys.stdout.write(json.dumps(value) + "\n")


def of_diagnosis(diagnosis: Diagnosis) -> Json:
    problem = diagnosis.problem
    return {
        "failure": problem is not None,
        "command": diagnosis.command,
        "output": diagnosis.output,
        "failed_command": diagnosis.failed_command,
        "position": diagnosis.position,
        "headline": problem and problem.headline,
        "fingerprint": problem and problem.fingerprint,
        "category": problem and problem.category,
        "tags": problem.tags if problem else (),
        "reason": diagnosis.reason,
        "masked": diagnosis.masked,
        "weak": problem and problem.weak,
    }


def of_fix(fix: Fix | None) -> Json:
    return {
        "fix_call_ids": fix.call_ids if fix else (),
        "verify_call_id": (fix and fix.verify_call_id) or None,
        "reusable": bool(fix and fix.remedy),
        "fix_kind": fix and fix.kind,
        "solution": fix and fix.summary,
    }


def of_failure(stored: StoredFailure) -> Json:
    failure, fix = stored.failure, offered_fix(stored)
    return {
        "id": failure.id,
        "command": failure.command,
        "full_chain": failure.full_chain,
        "failed_at": failure.failed_at,
        "error": failure.output,
        "exit_code": failure.exit_code,
        "fingerprint": failure.problem.fingerprint,
        "correction": stored.advice and without_placeholders(stored.advice),
        "source": stored.source,
        "captured_at": iso(failure.at),
        "path": stored.path,
        "project": stored.project,
        "agent": stored.agent,
        "call_id": failure.call_id,
        "headline": failure.problem.headline,
        "category": failure.problem.category,
        "masked": failure.masked,
        "tried": failure.tried,
        "corrected_by": stored.advised_by,
        "trusted": stored.is_trusted,
        "withheld": withheld_because(stored),
        **of_fix(failure.fix),
        "solution": fix and fix.summary,
    }


def of_capture(capture: Capture, path: str, source: str) -> Json:
    """A capture that was just written, as `list` will give it."""
    from oncebitten.ingest.captures.failures import as_stored

    return of_failure(as_stored(capture, path, source))


def of_learning(learning: Learning) -> Json:
    names = ("symptom", "context", "tried", "failed_because", "solution", "confidence", "tags")
    return {name: getattr(learning, name) for name in (*names, "fingerprint", "agent")} | {
        "created_at": iso(learning.at)
    }


def of_subject(found: Subject) -> Json:
    """One failure or pattern in full."""
    if isinstance(found, StoredFailure):
        return of_failure(found)
    return of_pattern(found.pattern) | {
        "learnings": [of_learning(learning) for learning in found.learnings],
        "told": {kind: asdict(told) for kind, told in found.told.items()},
        "fingerprints": found.fingerprints,
        "failure_ids": [stored.failure.id for stored in found.failures],
    }
