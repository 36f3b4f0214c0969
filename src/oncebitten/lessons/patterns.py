"""Patterns: what the learnings of one error add up to, their status, and their rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Row, case, func, select

from oncebitten.core.pattern import (
    DAY_S,
    WINDOW_SECONDS,
    Mark,
    Pattern,
    PatternStatus,
    Tally,
    Windows,
)
from oncebitten.core.remedy import Remedy
from oncebitten.core.session import Thresholds
from oncebitten.fixes.setups import is_needed_again
from oncebitten.lessons import confidence
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import knowledge_patterns, projects, session_learnings
from oncebitten.store.touched import Scope

SAMPLE_SIZE = 12
_SYSTEM_WIDE_AGENTS = 3
_CROSS_AGENT_PRIORITY = 3
#: A fingerprint that stands for many causes is frequent without being one problem to solve.
_WEAK_PRIORITY = 0.1
RESOLVING_SESSIONS = 3
_UNMATCHED_DAYS = Thresholds().unmatched_days
_UNMATCHED = "nothing has matched it for over"
_FADED = "its confidence is under 0.3, and it has not been seen for over 30 days"

_BY_TAG = {"api:auth": "auth", "infra:permission": "access"}
_BY_WORDS = {
    "auth": r"unauthori[sz]ed|unauthenticated|authenticat|oauth|jwt|saml|oidc|publickey",
    "access": r"rbac|forbidden|access ?denied|selinux|apparmor|iam\b|cors\b|csrf",
    "tls": r"tls|ssl|x509|certificate|cert_",
    "secrets": r"secrets?\b|credential|api[ _-]?key|private key|keychain|vault\b|gitleaks",
    "signing": r"gpg|cosign|signature verification|checksum mismatch|eintegrity",
    "vulnerability": r"vulnerab|cve-\d|ghsa-|rustsec-|security advisor|injection\b|xss\b",
}
_PATTERNS = {name: re.compile(f"(?<![a-z])(?:{words})") for name, words in _BY_WORDS.items()}

_FEW_PATTERNS = 1000
#: So near a threshold, a pattern is scored each time.
_ROUNDING_S = 0.001
_NEVER = 1e18
_FIELDS = {
    name: "last_matched_at" if name == "last_matched" else name
    for name in Pattern.__dataclass_fields__
    if name not in ("project", "windows")
}


# Make a pattern of the learnings of one error, and say where it stands in its life.


@dataclass(frozen=True, slots=True)
class Standing:
    """What is known of a pattern besides its learnings."""

    remedy: Remedy | None = None
    origin: str | None = None
    worked: int = 0
    tried: int = 0
    withheld: str | None = None
    hit_count: int = 0
    #: When its advice was last followed.
    last_used: float = 0.0
    #: Sessions since its last occurrence in which the failing command worked unaided.
    unaided: int = 0
    #: Those that have not been overtaken by a correction, or by other advice.
    marks: Sequence[Mark] = ()


def pattern_of(
    names: tuple[str, str, str],
    tally: Tally,
    standing: Standing,
    now: float,
    unmatched_days: int = _UNMATCHED_DAYS,
) -> Pattern:
    """`names` are its id, its project's name and its fingerprint."""
    latest, last_matched = tally.sample[0], max(tally.last_seen, standing.last_used)
    status, reason = _retirement(standing, last_matched)
    symptom = Counter(one.symptom for one in tally.sample).most_common(1)[0][0]
    tags = list(dict.fromkeys(tag for one in reversed(tally.sample) for tag in one.tags[1:]))
    tags += [*security_tags(symptom, [latest.tags[0], *tags]), *_scope(tally.agents)]
    timeless = Pattern(
        *names,
        symptom=symptom,
        solution=standing.remedy.advice if standing.remedy else None,
        remedy=standing.remedy,
        category=latest.tags[0],
        tags=tuple(dict.fromkeys(tags)),
        status=status,
        confidence=0.0,
        occurrences=tally.occurrences,
        agents=tally.agents,
        resolution_rate=tally.resolved / tally.occurrences,
        priority=0.0,
        first_seen=tally.first_seen,
        last_seen=tally.last_seen,
        wasted_calls=tally.wasted_calls,
        weak=latest.weak,
        withheld=standing.withheld,
        last_matched=last_matched,
        hit_count=standing.hit_count,
        reason=reason,
        origin=standing.origin,
        worked=standing.worked,
        tried=standing.tried,
    )
    return scored_at(timeless, now, unmatched_days)


def scored_at(pattern: Pattern, now: float, unmatched_days: int = _UNMATCHED_DAYS) -> Pattern:
    """With all that depends on the clock worked out for this moment."""
    age_s, resolution = now - pattern.last_matched, pattern.resolution_rate
    evidence = pattern.occurrences, len(pattern.agents), resolution, age_s
    score = confidence.earned(*evidence)
    status, reason = pattern.status, pattern.reason
    if not reason or reason.startswith((_UNMATCHED, _FADED)):
        reason = _FADED if confidence.has_faded(score, age_s) else None
        if age_s > unmatched_days * DAY_S:
            reason = f"{_UNMATCHED} {unmatched_days} days"
        status = "stale" if reason else _earned_status(pattern.occurrences, score, resolution)
    if reason:
        score = confidence.STALE_CONFIDENCE if status == "stale" else 0.0
    else:
        score = confidence.with_floor(score, is_corrected=pattern.origin == "person")
    priority = pattern.occurrences * confidence.recency(now - pattern.last_seen)
    priority *= _CROSS_AGENT_PRIORITY if len(pattern.agents) > 1 else 1
    return replace(
        pattern,
        status=status,
        reason=reason,
        confidence=score,
        confidence_terms=confidence.factors(*evidence),
        priority=round(priority * (_WEAK_PRIORITY if pattern.weak else 1), 4),
    )


def is_stale_by_age(pattern: Pattern) -> bool:
    return pattern.status == "stale" and (pattern.reason or "").startswith((_UNMATCHED, _FADED))


def _retirement(standing: Standing, last_matched: float) -> tuple[PatternStatus, str | None]:
    """Why it is out of use whatever the time, if it is."""
    marks = {mark.kind: mark for mark in standing.marks}
    if mark := marks.get("invalid") or marks.get("rejected") or marks.get("disputed"):
        return "invalid", mark.reason
    if "gone" in marks:
        return "stale", marks["gone"].reason
    if "stale" in marks and marks["stale"].at >= last_matched:
        return "stale", marks["stale"].reason
    if standing.remedy and standing.unaided >= RESOLVING_SESSIONS and not _recurs(standing.remedy):
        return "stale", "it is resolved: the command has since worked unaided in three sessions"
    return "candidate", None


def _recurs(remedy: Remedy) -> bool:
    """Whether it is a step that is needed only at times, as a formatter or a migration is.

    Most sessions do without it, which is no sign that its cause has gone.
    """
    return remedy.kind in ("step", "text") and not remedy.old and is_needed_again(remedy)


def _earned_status(occurrences: int, score: float, resolution: float) -> PatternStatus:
    if occurrences < confidence.ACTIVE_OCCURRENCES:
        return "candidate"
    return "validated" if score >= 0.8 and resolution >= 0.7 else "active"


def _scope(agents: Sequence[str]) -> tuple[str, ...]:
    if len(agents) >= _SYSTEM_WIDE_AGENTS:
        return ("scope:system",)
    return (f"scope:agent:{agents[0]}",) if len(agents) == 1 else ()


# The security domains that an error touches, for which a security audit is briefed first.


def security_tags(symptom: str, tags: Collection[str]) -> list[str]:
    domains = [domain for tag, domain in _BY_TAG.items() if tag in tags]
    domains += [domain for domain, words in _PATTERNS.items() if words.search(symptom.lower())]
    return [f"security:{domain}" for domain in dict.fromkeys(domains)]


# Patterns, as rows.


def save(
    connection: Connection,
    patterns: Sequence[tuple[int, Pattern]],
    scope: Scope,
    now: float,
    unmatched_days: Callable[[int], int],
) -> None:
    """Make these all the stored patterns in the scope, each under its project's id."""
    kept = {pattern.id for _, pattern in patterns}
    stored = select(knowledge_patterns.c.id).where(scope.holds(knowledge_patterns))
    for gone in set(connection.scalars(stored)) - kept:
        connection.execute(knowledge_patterns.delete().where(knowledge_patterns.c.id == gone))
    rows = [_row(number, one, now, unmatched_days(number)) for number, one in patterns]
    upsert(connection, knowledge_patterns, rows)


def has_any(connection: Connection) -> bool:
    return connection.scalar(select(knowledge_patterns.c.id).limit(1)) is not None


def has_outdated(connection: Connection, now: float) -> bool:
    return connection.scalar(_outdated(now).limit(1)) is not None


def rescore_outdated(
    connection: Connection, now: float, unmatched_days: Callable[[int], int]
) -> None:
    """Those whose age has crossed a threshold since they were scored."""
    for ids in in_batches(connection.scalars(_outdated(now))):
        rows = []
        for project_id, pattern in without_windows(connection, knowledge_patterns.c.id.in_(ids)):
            days = unmatched_days(project_id)
            rows.append(_row(project_id, scored_at(pattern, now, days), now, days))
        upsert(connection, knowledge_patterns, rows)


def _outdated(now: float) -> CompoundSelect[str]:
    """Not with OR, for which a database would rather read every row than use both indexes."""
    ids, pattern = select(knowledge_patterns.c.id), knowledge_patterns.c
    return ids.where(pattern.steady_until < now).union_all(ids.where(pattern.steady_from > now))


def _row(project_id: int, pattern: Pattern, now: float, unmatched_days: int) -> dict[str, Any]:
    steps = [pattern.last_matched + unmatched_days * DAY_S]
    for days, _ in confidence.RECENCY:
        steps += [pattern.last_matched + days * DAY_S, pattern.last_seen + days * DAY_S]
    return {column: getattr(pattern, name) for name, column in _FIELDS.items()} | {
        "project_id": project_id,
        "remedy": pattern.remedy and vars(pattern.remedy),
        "steady_from": max((at + _ROUNDING_S for at in steps if at <= now), default=-_NEVER),
        "steady_until": min((at - _ROUNDING_S for at in steps if at > now), default=_NEVER),
    }


def of_projects(
    connection: Connection,
    project_ids: Sequence[int],
    now: float,
    *,
    status: str = "",
    limit: int | None = None,
    offset: int = 0,
) -> list[Pattern]:
    """The most pressing first."""
    where: ColumnElement[bool] = knowledge_patterns.c.project_id.in_(project_ids)
    if status:
        where &= knowledge_patterns.c.status == status
    return [pattern for _, pattern in _select(connection, where, now, limit, offset)]


def with_prefix(
    connection: Connection, project_ids: Sequence[int], prefix: str, now: float
) -> list[tuple[int, Pattern]]:
    """The patterns whose id or fingerprint starts so, each with its project's id."""
    column = knowledge_patterns.c["fingerprint" if prefix.startswith("sha256:") else "id"]
    starts_so = column.startswith(prefix, autoescape=True)
    return _select(connection, knowledge_patterns.c.project_id.in_(project_ids) & starts_so, now)


def with_ids(connection: Connection, ids: Sequence[str], now: float) -> list[tuple[int, Pattern]]:
    """Each with its project's id."""
    return _select(connection, knowledge_patterns.c.id.in_(ids), now)


def without_windows(
    connection: Connection, where: ColumnElement[bool]
) -> list[tuple[int, Pattern]]:
    """Each with its project's id, in no order. No learning is read."""
    query = select(knowledge_patterns, projects.c.name).join(projects)
    rows = connection.execute(query.where(where))
    return [(row.project_id, _pattern(row, {})) for row in rows]


def _select(
    connection: Connection,
    where: ColumnElement[bool],
    now: float,
    limit: int | None = None,
    offset: int = 0,
) -> list[tuple[int, Pattern]]:
    query = (
        select(knowledge_patterns, projects.c.name)
        .join(projects)
        .where(where)
        .order_by(
            knowledge_patterns.c.priority.desc(),
            knowledge_patterns.c.wasted_calls.desc(),
            knowledge_patterns.c.last_matched_at.desc(),
            knowledge_patterns.c.id,
        )
    )
    rows = connection.execute(query.limit(limit).offset(offset or None)).all()
    windows = _windows(connection, rows, now)
    return [(row.project_id, _pattern(row, windows)) for row in rows]


def _windows(
    connection: Connection, rows: Sequence[Row[Any]], now: float
) -> dict[tuple[int, str], Windows]:
    at = session_learnings.c.created_at
    group = (session_learnings.c.project_id, session_learnings.c.fingerprint)
    query = (
        select(*group, *(func.count().filter(at > now - span) for span in WINDOW_SECONDS))
        .where(at > now - max(WINDOW_SECONDS), at <= now)
        .where(group[0].in_({row.project_id for row in rows}))
        .group_by(*group)
    )
    if len(rows) <= _FEW_PATTERNS:
        query = query.where(group[1].in_({row.fingerprint for row in rows}))
    return {(row[0], row[1]): Windows(*row[2:]) for row in connection.execute(query)}


def _pattern(row: Row[Any], windows: Mapping[tuple[int, str], Windows]) -> Pattern:
    values = {name: getattr(row, column) for name, column in _FIELDS.items()}
    values.update(
        tags=tuple(row.tags), agents=tuple(row.agents), remedy=row.remedy and Remedy(**row.remedy)
    )
    return Pattern(
        **values,
        project=row.name,
        windows=windows.get((row.project_id, row.fingerprint), Windows()),
    )


# Find who gives a piece of advice.


def giver_of(connection: Connection, project_id: int, solution: str, first: str) -> str | None:
    """The id of a pattern with this solution: fingerprint `first`'s, else the most trusted."""
    columns = knowledge_patterns.c
    query = select(columns.id).filter_by(project_id=project_id, solution=solution)
    order = case((columns.fingerprint == first, 0), else_=1), columns.confidence.desc(), columns.id
    found: str | None = connection.scalar(query.order_by(*order).limit(1))
    return found
