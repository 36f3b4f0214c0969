"""The export format: JSON Lines, or the same records as one JSON array. Nothing here redacts.

Within a version, fields and kinds of record may be added, and never changed or removed.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from oncebitten.core.decoding import encoding_of
from oncebitten.core.documents import UnreadableError, moment
from oncebitten.core.failure import FixKind
from oncebitten.core.text import clean

FORMAT = "oncebitten-export"
VERSION = 1
MAX_RECORD_CHARS = 16 << 20
MARKS = "pattern_marks"

Id = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]
Fingerprint = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
Seal = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Count = Annotated[int, Meta(ge=0, lt=1 << 31)]
Large = Annotated[int, Meta(gt=-(1 << 62), lt=1 << 62)]


class Moment(float):
    """Unix seconds, which are written as ISO 8601."""


class Header(Struct, tag="header"):
    format: str
    version: int
    exported_at: Moment


class ProjectRecord(Struct, tag="project"):
    key: str
    name: str
    root: str = ""


class SessionRecord(Struct, tag="session"):
    id: Id
    project: str
    agent: str
    client: str
    client_session_id: str
    started_at: Moment
    ended_at: Moment
    transcript: str = ""
    parent_id: str | None = None
    cwd: str = ""
    task: str = ""
    model: str = ""
    turns: Count = 0
    input_tokens: Large | None = None
    cache_read_tokens: Large | None = None
    cache_write_tokens: Large | None = None
    output_tokens: Large | None = None
    cost_usd: float | None = None
    hit_turn_limit: bool = False
    tokens: Large | None = None
    is_cost_estimated: bool = False
    task_id: str = ""
    work_type: str = ""
    outcome: str = ""
    tools_used: tuple[str, ...] = ()
    files_modified: tuple[str, ...] = ()
    copied_turns: Count = 0
    #: The fields that its completion report gave. None if it has no report.
    reported: tuple[str, ...] | None = None
    is_report_only: bool = False


class RemedyRecord(Struct):
    key: str
    advice: str
    needs: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    portable: bool = False
    only_if_inside: bool = False
    tentative: bool = False
    sign: str = ""
    commands: tuple[str, ...] = ()
    reported: bool = False
    #: None from release 0.1.0, which has none of the fields below either.
    kind: str | None = None
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    folder: str = ""
    variables: tuple[str, ...] = ()
    failed: str = ""
    cause: str = ""
    worth: Annotated[float, Meta(ge=0, le=1)] | None = None


class FixRecord(Struct):
    kind: FixKind
    summary: str
    call_ids: tuple[str, ...] = ()
    verify_call_id: str = ""
    remedy: RemedyRecord | None = None
    at: Moment | None = None


class FailureRecord(Struct, tag="failure"):
    id: Id
    project: str
    session: Id
    captured_at: Moment
    command: str
    full_chain: str
    error: str
    fingerprint: Fingerprint
    failed_at: Count | None = None
    exit_code: Large | None = None
    masked: bool = False
    tool: str = "shell"
    working_dir: str = ""
    call_id: str = ""
    call_key: Id | None = None
    #: The kind of folder that its file was in. None if only a transcript showed it.
    folder: Literal["project", "global"] | None = None
    suggestion: str = ""
    fix: FixRecord | None = None
    tried: tuple[str, ...] = ()
    refuted: tuple[str, ...] = ()
    wasted_calls: Count = 1
    fingerprint_version: Count = 1


#: The fields that a record, a `Failure` and a `Capture` all have.
AS_IN_FAILURE = (
    "id",
    "command",
    "full_chain",
    "failed_at",
    "exit_code",
    "masked",
    "tool",
    "call_id",
)


class CorrectionRecord(Struct, tag="correction"):
    project: str
    fingerprint: Fingerprint
    text: str
    at: Moment
    #: None for a whole pattern's.
    failure: Id | None = None
    command: str = ""
    by_agent: bool = False
    is_global: bool = False


class ApprovalRecord(Struct, tag="approval"):
    project: str
    seal: Seal


class MergeRecord(Struct, tag="merge"):
    project: str
    #: The joined pattern's own comes first.
    fingerprints: list[Fingerprint]


class RuleRecord(Struct, tag="rule"):
    #: None for a global one.
    project: str | None
    pattern: str
    say: str
    at: Moment


class JoinRecord(Struct, tag="join"):
    #: The head first. Every other record names the project that it came from.
    projects: list[str]


class MarkRow(Struct):
    """Marks are written as the rows of a table, `MARKS`."""

    project: str
    fingerprint: Fingerprint
    #: See `slot_of`.
    kind: Annotated[str, Meta(pattern=r"^(?:invalid|rejected:[0-9a-f]{16}|disputed|stale|gone)\Z")]
    created_at: Moment
    reason: str
    advice: str


class RowsRecord(Struct, tag="rows"):
    """Rows of `MARKS`, or of one of `ledgers.LEDGERS`."""

    table: str
    rows: list[dict[str, Any]]


class Calls(Struct, tag="calls"):
    ids: list[Id]


class ForgottenIds(Struct, tag="forgotten"):
    ids: list[Id]


class End(Struct, tag="end"):
    """Shows that the file was not cut short."""


Record = (
    ProjectRecord
    | SessionRecord
    | FailureRecord
    | CorrectionRecord
    | ApprovalRecord
    | MergeRecord
    | RuleRecord
    | JoinRecord
    | RowsRecord
    | Calls
    | ForgottenIds
)
_KINDS = {kind.__struct_config__.tag: kind for kind in get_args(Record)}
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


def lines(records: Iterable[Record], now: float, *, as_array: bool = False) -> Iterator[str]:
    """Yield an export as ASCII, one record to a line."""
    opening, comma, closing = ("[", ",", "]") if as_array else ("", "", "")
    yield f"{opening}{encoded(Header(FORMAT, VERSION, Moment(now)))}{comma}\n"
    for record in records:
        yield f"{encoded(record)}{comma}\n"
    yield f"{encoded(End())}{closing}\n"


def read(chunks: Iterator[bytes]) -> Iterator[tuple[int, Record]]:
    """Yield each record with its line number, skipping kinds that a later version added.

    A truncated export raises only at its end.
    """
    line, is_open, start = 0, False, next(chunks, b"")
    texts = codecs.iterdecode(chain([start], chunks), encoding_of(start), "replace")
    for line, value in _values(texts):
        kind = value.get("type")
        if not is_open:
            _check_header(value, line)
        is_open = kind != "end"
        if not isinstance(kind, str):
            raise UnreadableError("the record has no `type`", line)
        if kind in _KINDS:
            try:
                yield line, converted(value, _KINDS[kind])
            except msgspec.ValidationError as error:
                where = re.sub("(Invalid enum value) .*( - at )", r"\1\2", str(error))
                raise UnreadableError(f"not a valid {kind} record: {where}", line) from None
    if is_open or not line:
        raise UnreadableError("the export is cut short after this line" if line else "empty", line)


def converted(value: object, kind: Any) -> Any:
    """Convert plain JSON to one of these types. Raises msgspec.ValidationError."""
    return msgspec.convert(value, kind, dec_hook=_moment)


def _check_header(value: dict[str, Any], line: int) -> None:
    if value.get("format") != FORMAT or not isinstance(value.get("version"), int):
        raise UnreadableError("not the start of an oncebitten export", line)
    if value["version"] > VERSION:
        raise UnreadableError("written by a newer oncebitten; upgrade to read it", line)


def _values(texts: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects in the text, however they are laid out."""
    decoder, text, start, end, line = json.JSONDecoder(object_hook=cleaned), "", 0, 0, 1
    while True:
        end = gap.end() if (gap := _BETWEEN.match(text, end)) else end
        line, start = line + text.count("\n", start, end), end
        if text[start : start + 1] not in ("{", ""):
            raise UnreadableError("not a record of an oncebitten export", line)
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            # The record may just continue in the text that is not yet read.
            rest = text[start:]
            is_too_long = len(rest) > MAX_RECORD_CHARS
            more = "" if is_too_long else _at_least(len(rest), texts)
            if rest and not more:
                reason = "the record that starts here is not valid JSON"
                if is_too_long:
                    reason += f", or has more than {MAX_RECORD_CHARS:,} characters"
                raise UnreadableError(reason, line) from None
            if not more:
                return
            text, start, end = rest + more, 0, 0
        else:
            yield line, value


def _at_least(length: int, texts: Iterator[str]) -> str:
    """Read over `length` more characters, so that a long record is reparsed only a few times."""
    more = ""
    while len(more) <= length and (text := next(texts, "")):
        more += text
    return more


def cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(k): v if isinstance(v, dict) else cleaned(v) for k, v in value.items()}
    if isinstance(value, list):
        return list(map(cleaned, value))
    return clean(value) if isinstance(value, str) else value


def encoded(record: Struct) -> str:
    return json.dumps(msgspec.to_builtins(record, enc_hook=_iso))


def _iso(at: Moment) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def _moment(_type: type, value: object) -> Moment:
    try:
        return Moment(moment(str(value), "the value", 0))
    except UnreadableError as error:
        raise ValueError(str(error)) from None
