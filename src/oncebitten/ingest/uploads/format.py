"""What a host sends to its server, made of the export's records. Nothing here redacts.

Each part is all that the host knows of one thing, and takes the place of what it sent before.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from oncebitten.core.errors import InputError
from oncebitten.core.pattern import MarkKind
from oncebitten.store import export_format
from oncebitten.store.export_format import Fingerprint, Id, Moment

PATH = "/api/learnings"
MAX_BYTES = 8 << 20
MAX_PARTS = 500
#: Failures, rows, corrections and the like, in all.
MAX_RECORDS = 20_000
#: The ledgers whose rows go with their session.
LEDGERS = ("reports", "spending", "session_starts", "injections", "uses")
_Name = Annotated[str, Meta(min_length=1, max_length=200)]


class SessionPart(Struct):
    id: Id
    #: None if nothing is left of it.
    agent: _Name | None = None
    #: None if it was only seen to start, or nothing is left of it.
    session: export_format.SessionRecord | None = None
    failures: list[export_format.FailureRecord] = []
    rows: list[export_format.RowsRecord] = []
    #: Failures that the host sent before and has since pruned. The server keeps them.
    pruned: list[Id] = []


class MarkRecord(Struct):
    kind: MarkKind
    at: Moment
    reason: str = ""
    advice: str = ""


class PatternPart(Struct):
    project: str
    fingerprint: Fingerprint
    corrections: list[export_format.CorrectionRecord] = []
    marks: list[MarkRecord] = []
    merged_into: Fingerprint | None = None


class ApprovalPart(Struct):
    project: str
    seal: export_format.Seal
    is_approved: bool = True


Part = SessionPart | PatternPart | ApprovalPart


class Upload(Struct):
    version: Literal[1]
    host: Id
    #: See `store.schema.outbox_link`.
    probe: str = ""
    projects: Annotated[list[export_format.ProjectRecord], Meta(max_length=MAX_PARTS)] = []
    sessions: Annotated[list[SessionPart], Meta(max_length=MAX_PARTS)] = []
    patterns: Annotated[list[PatternPart], Meta(max_length=MAX_PARTS)] = []
    approvals: Annotated[list[ApprovalPart], Meta(max_length=MAX_PARTS)] = []


@dataclass(slots=True)
class Received:
    """The server's answer."""

    sessions: int = 0
    failures: int = 0
    #: Corrections, marks, merges and approvals: how many were stored or removed, and were dropped.
    verdicts: int = 0
    dropped: int = 0
    #: How many of this host's uploads the server has stored.
    uploads: int = 0
    #: The only agent as which the token writes, if there is one.
    agent: str | None = None
    #: The host's store is the server's own, so nothing was stored again.
    is_same_store: bool = False


def size_of(part: Part) -> int:
    """How many records the part holds."""
    if isinstance(part, SessionPart):
        return 1 + len(part.failures) + sum(1 + len(one.rows) for one in part.rows)
    return 1 + (len(part.corrections) + len(part.marks) if isinstance(part, PatternPart) else 0)


def read(body: bytes) -> Upload:
    """Parse an upload. Raises InputError, which names the field and quotes no value."""
    if len(body) > MAX_BYTES:
        raise InputError(f"the upload is larger than {MAX_BYTES >> 20} MB.")
    try:
        upload: Upload = export_format.converted(
            json.loads(body, object_hook=export_format.cleaned), Upload
        )
    except msgspec.ValidationError as error:
        raise invalid(error) from None
    except (ValueError, RecursionError):
        raise InputError("the body is not valid JSON.") from None
    parts: list[Part] = [*upload.sessions, *upload.patterns, *upload.approvals]
    if sum(map(size_of, parts)) > MAX_RECORDS:
        raise InputError(f"`sessions` and `patterns` hold more than {MAX_RECORDS:,} records.")
    return upload


def invalid(error: msgspec.ValidationError, within: str = "$") -> InputError:
    said = re.sub(r"(Invalid (?:enum )?value) .*( - at )", r"\1\2", str(error), flags=re.DOTALL)
    return InputError(f"not a valid upload: {said.replace('`$', f'`{within}')}.")
