"""The answers, as OpenAPI describes them. Those that commands share are built in `pipeline`."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from oncebitten.model.pattern import PatternStatus, Windows
from oncebitten.model.token import Role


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
