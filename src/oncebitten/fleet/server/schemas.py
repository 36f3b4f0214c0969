"""The requests and answers, as OpenAPI describes them."""

from __future__ import annotations

import json
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from oncebitten.core.pattern import PatternStatus, Windows
from oncebitten.core.text import clean
from oncebitten.core.token import Role
from oncebitten.ingest.uploads.format import Upload
from oncebitten.store.export_format import Moment

#: A project may be given by its remote or its folder.
_MAX_NAME_CHARS = 1000

_OWN_TYPES: dict[type, dict[str, str]] = {Moment: {"type": "string", "format": "date-time"}}
(_SCHEMA,), _COMPONENTS = msgspec.json.schema_components(
    [Upload], schema_hook=_OWN_TYPES.__getitem__, ref_template="#/components/schemas/{name}"
)
REQUEST_BODY = {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}
#: JSON Schema's expressions have no \Z.
COMPONENTS = json.loads(json.dumps(_COMPONENTS).replace(r'\\Z"', '$"'))


# The answers, as OpenAPI describes them. Those that commands share are built in `browse`.


class Problem(BaseModel):
    detail: str


class FieldProblem(BaseModel):
    loc: list[str | int] = Field(description="The path to the field")
    msg: str
    type: str


class Malformed(BaseModel):
    detail: list[FieldProblem]


class Liveness(BaseModel):
    ok: bool
    database: Literal["up", "down"]


class Notice(BaseModel):
    path: str = Field(description="The report's name")
    message: str


class Synced(BaseModel):
    ingested: int
    unchanged: int
    warnings: list[Notice]


class Lesson(BaseModel):
    id: str
    fingerprint: str
    confidence: float
    score: float
    advice: str


class Briefing(BaseModel):
    text: str
    tokens: int
    lessons: list[Lesson]


class Pattern(BaseModel):
    id: str
    project: str
    fingerprint: str
    symptom: str
    solution: str | None
    category: str
    tags: list[str]
    status: PatternStatus
    confidence: float
    occurrences: int
    agents: list[str]
    resolution_rate: float
    priority: float
    first_seen: datetime
    last_seen: datetime
    windows: Windows
    incident: bool


class Metric(BaseModel):
    value: float | None
    target: float
    ok: bool | None


class Health(BaseModel):
    project: str | None
    metrics: dict[str, Metric]
    alerts: list[str]


class Token(BaseModel):
    id: str
    role: Role
    agent: str | None
    note: str
    created_at: datetime
    revoked_at: datetime | None


class NewToken(Token):
    token: str = Field(description="The secret. It is never shown again")


# The kinds of text that a request holds. Each is cleaned on its way in.


def _cleaned(text: str) -> str:
    return clean(text.replace("\0", "")).strip()


def _without_lone_surrogates(value: object) -> object:
    """Replace lone surrogates. NULs stay: the report reader detects a binary file by them."""
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


Name = Annotated[
    str,
    Field(max_length=_MAX_NAME_CHARS),
    BeforeValidator(_without_lone_surrogates),
    AfterValidator(_cleaned),
]
Document = Annotated[str, BeforeValidator(_without_lone_surrogates)]
Prose = Annotated[Document, AfterValidator(_cleaned)]


class Body(BaseModel):
    """Fields that it does not know are passed over, so a newer client can use an older server."""

    model_config = ConfigDict(strict=True)


# An upload, as OpenAPI describes it. The worker reads it, so FastAPI does not know its shape.


# An export tells its records apart by a `type` tag. In an upload their position does that.
for _record in COMPONENTS.values():
    _record["required"] = [name for name in _record.get("required", ()) if name != "type"]
