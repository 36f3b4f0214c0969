"""Add the patterns of each lesson up, for what is said ahead of any failure.

One cause or one fix often has several fingerprints. Each pattern gives its part as an item of the
snapshot, and the parts under one key make a card for briefings, or a stop for the guard.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from oncebitten.causes.foresight import FORESIGHTS
from oncebitten.causes.match import named
from oncebitten.core.digest import short_id
from oncebitten.core.pattern import LearningSample
from oncebitten.core.programs import names
from oncebitten.core.remedy import Remedy, known_remedy
from oncebitten.lessons import confidence, injections
from oncebitten.lessons.briefings import MIN_CONFIDENCE, standing_key
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import EVERYWHERE
from oncebitten.lessons.stops import SESSIONS_KEPT, armed_key, stop_key, watched_key
from oncebitten.lessons.triggers import Trigger, cues_of, missing_in, trigger_id, triggers_of
from oncebitten.store.database import in_batches
from oncebitten.store.fast.failures import problem_in
from oncebitten.store.schema import failures
from oncebitten.store.touched import Scope

Card = dict[str, Any]
#: A fingerprint, a key of the snapshot, and a value for it.
_Item = tuple[str, str, Any]

#: A lesson that came up in so many tasks, which are not about it, is part of the project.
_UNRELATED_TASKS = 3
#: A command must have failed in so many sessions to be stopped, unless its cause is sure.
_PROOF_SESSIONS = 2
#: The hook reads all of a project's cards and armed triggers, so it gets only so many.
_MOST_CARDS, _MOST_ARMED, _MOST_WATCHED = 12, 60, 300
_MOST_ERRORS = 8
#: Of each pattern's failures, the latest so many are read.
_FAILURES_READ = 30
#: What builds, checks and runs a project. Nearly every task comes to use its own.
_RUNNERS = names(
    "bazel, biome, bun, bundle, cargo, cmake, composer, ctest, dart, deno, dotnet, eslint, flutter,"
    "go, golangci-lint, gradle, gradlew, hatch, jest, just, make, mise, mix, mvn, mvnw, mypy, nox,"
    "npm, pdm, phpunit, pnpm, poetry, pre-commit, prettier, pyright, pytest, python, python3, rake,"
    "rspec, ruff, sbt, swift, task, tox, tsc, turbo, uv, vitest, xcodebuild, yarn, zig"
)
#: Work that only some tasks ask for, though the runner does it.
_ERRANDS = ("bench", "deploy", "doc", "publish", "release", "upload")


_CHORES = ("build", "check", "lint", "test")


def is_for_any_task(remedy: Remedy, program: str, _samples: Sequence[LearningSample] = ()) -> bool:
    """Whether it is about the shell, the machine's everyday tools or the project's runner."""
    if (cause := named(remedy.cause)) and cause.is_for_any_task:
        return True
    tool, _, work = program.partition(" ")
    is_runner = tool in _RUNNERS or ("." in tool and any(map(tool.__contains__, _CHORES)))
    return is_runner and not (remedy.reported or any(map(work.__contains__, _ERRANDS)))


class Part(NamedTuple):
    """What one pattern gives to one lesson."""

    project: Hashable
    lesson: Lesson
    card: Card


def items_of(connection: Connection, scope: Scope, parts: Sequence[Part]) -> Iterator[_Item]:
    # A database that hosts share does not say on which machine a failure was.
    is_one_machine = connection.dialect.name == "sqlite"
    met = _latest_failures(connection, {part.card["fingerprint"] for part in parts})
    for project, lesson, card in parts:
        error, remedy = card["fingerprint"], lesson.remedy
        cause = named(remedy.cause) if remedy.kind == "known" else None
        is_of_machine = bool((known := named(remedy.cause)) and known.is_of_machine)
        rows = met.get((project, error), [])
        sessions = sorted({row.session_id[:8] for row in rows})
        places = [EVERYWHERE if cause and cause.is_for_any_task else project]
        if not is_one_machine or (cause and not is_of_machine):
            places = [project] if not is_one_machine else [project, *places]
        if is_one_machine or not is_of_machine:
            for place in dict.fromkeys(places):
                yield error, standing_key(place), card | {"sessions": sessions}
        for trigger, times in _triggers(remedy, rows):
            row = FORESIGHTS.get(trigger.get("cause", ""))
            if (is_of_machine or "runs" in trigger) and not is_one_machine:
                continue
            place = (
                EVERYWHERE
                if cause and row and is_one_machine and not row.is_of_project
                else project
            )
            least = 1 if row and not row.may_change else _PROOF_SESSIONS
            name, latest = trigger_id(trigger), max(times.values())
            yield error, watched_key(place), [latest, name, trigger]
            yield error, armed_key(place), [name, trigger, least, times]
            stop = {key: card[key] for key in ("id", "fingerprint", "when", "fix", "expires")}
            stop |= {"lesson": short_id(_name_of(card)), "advice": remedy.advice, "least": least}
            stop |= {
                "is_persons": lesson.scope == "person",
                "is_vouched_for": lesson.is_vouched_for,
            }
            yield error, stop_key(place, name), stop | {"times": times}
    for project, error, name, passed in injections.passes(connection, scope, SESSIONS_KEPT):
        yield from ((error, stop_key(at, name), {"passes": passed}) for at in (project, EVERYWHERE))


def of_cause(lesson: Lesson) -> Lesson | None:
    """The known cause for which a learned fix is one project's cure."""
    cause = named(lesson.remedy.cause) if lesson.remedy.kind != "known" else None
    if cause is None:
        return None
    remedy = known_remedy(cause.name, cause.advice)
    return Lesson(remedy, lesson.worked, lesson.worked, lesson.last_at, "error")


def _latest_failures(
    connection: Connection, fingerprints: set[str]
) -> dict[tuple[Hashable, str], list[Any]]:
    failure, found = failures.c, defaultdict(list)
    place = failure.project_id, failure.fingerprint
    rank = func.row_number().over(
        partition_by=place, order_by=(failure.captured_at.desc(), failure.id)
    )
    wanted = "session_id", "captured_at", "program", "command", "full_chain", "problem"
    for batch in in_batches(sorted(fingerprints)):
        ranked = (
            select(failure.id, rank.label("rank")).where(failure.fingerprint.in_(batch)).subquery()
        )
        query = select(*place, *(failure[name] for name in wanted)).join(
            ranked, ranked.c.id == failure.id
        )
        for row in connection.execute(query.where(ranked.c.rank <= _FAILURES_READ)):
            found[row[0], row[1]].append(row)
    return dict(found)


def _triggers(remedy: Remedy, rows: Sequence[Any]) -> list[tuple[Trigger, dict[str, float]]]:
    """Each with the time at which each session last failed by it."""
    found: dict[str, tuple[Trigger, dict[str, float]]] = {}
    known: dict[tuple[str, str], list[Trigger]] = {}
    for row in rows:
        if (call := (row.command, row.full_chain)) not in known:
            missing = missing_in(problem_in(row.problem))
            known[call] = triggers_of(remedy, row.program, *call, missing)
        for trigger in known[call]:
            times = found.setdefault(repr(trigger), (trigger, {}))[1]
            session = row.session_id[:8]
            times[session] = max(row.captured_at, times.get(session, 0))
    return list(found.values())


# What the items under one key add up to. Their order does not matter.


def cards_of(parts: list[Card]) -> list[Card]:
    """Those that a briefing may give, the costliest first."""
    lessons = defaultdict(list)
    for part in parts:
        lessons[_name_of(part)].append(part)
    cards = (_card_of(some) for some in lessons.values())
    found = [card for card in cards if _is_trusted(card)]
    found.sort(key=lambda card: (-card["wasted_calls"], -card["occurrences"], card["id"]))
    standing = [card for card in found if card["is_for_any_task"]][:_MOST_CARDS]
    # One pattern's card is in the index of words already.
    others = [card for card in found if len(card["fingerprints"]) > 1 and card not in standing]
    return standing + others[:_MOST_CARDS]


def _name_of(card: Card) -> str:
    """Equal for the parts of one lesson."""
    remedy = card["lesson"]["remedy"]
    is_general = remedy.get("kind") in ("known", "wrap", "step")
    return str(
        remedy["key"] if is_general else f"{card['program'].partition(' ')[0]} {remedy['key']}"
    )


def _card_of(parts: list[Card]) -> Card:
    parts = sorted(
        parts, key=lambda one: (-one["occurrences"], -one["last_matched"], one["id"], one["when"])
    )
    first, occurrences = parts[0], sum(one["occurrences"] for one in parts)
    # A session that met it in three wordings is one witness.
    overlap = sum(len(one["sessions"]) for one in parts) - len(
        {n for p in parts for n in p["sessions"]}
    )
    sessions = max(occurrences - overlap, first["occurrences"])
    lessons = [one["lesson"] for one in parts]
    worked, tried = (sum(one[name] for one in lessons) for name in ("worked", "tried"))
    vain, worked = tried - worked, min(worked, sessions)
    if first["lesson"]["scope"] == "person" or len(parts) == 1:
        worked, vain = lessons[0]["worked"], lessons[0]["tried"] - lessons[0]["worked"]
    tasks = {task for one in parts for task in one["unrelated_tasks"]}
    last_at = max(one["last_at"] for one in lessons)
    card = {
        name: value for name, value in first.items() if name not in ("sessions", "unrelated_tasks")
    }
    return card | {
        "lesson": first["lesson"] | {"worked": worked, "tried": worked + vain, "last_at": last_at},
        "fingerprints": list(dict.fromkeys(one["fingerprint"] for one in parts))[:_MOST_ERRORS],
        "occurrences": sessions,
        "agents": sorted({agent for one in parts for agent in one["agents"]}),
        "resolution": sum(one["resolution"] * one["occurrences"] for one in parts) / occurrences,
        "last_matched": max(one["last_matched"] for one in parts),
        "expires": max(one["expires"] for one in parts),
        # Each pattern leaves out the cost of its own first occurrence.
        "wasted_calls": sum(one["wasted_calls"] + 1 for one in parts) - 1,
        "is_for_any_task": len(tasks) >= _UNRELATED_TASKS
        or any(one["is_for_any_task"] for one in parts),
    }


def _is_trusted(card: Card) -> bool:
    """On the day that it was last matched. A briefing allows for age itself."""
    earned = confidence.earned(card["occurrences"], len(card["agents"]), card["resolution"], 0)
    return earned >= MIN_CONFIDENCE or card["lesson"]["scope"] == "person"


def armed_of(items: list[list[Any]]) -> list[list[Any]]:
    sessions: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for name, _, _, times in items:
        for session, at in times.items():
            sessions[name][session] = max(at, sessions[name].get(session, 0))
    proven = {name: trigger for name, trigger, least, _ in items if len(sessions[name]) >= least}
    latest = sorted(proven, key=lambda name: (-max(sessions[name].values()), name))[:_MOST_ARMED]
    return [[cues_of(proven[name]), proven[name], name] for name in latest]


def watched_of(items: list[list[Any]]) -> list[Trigger]:
    latest = {
        name: trigger for _, name, trigger in sorted(items, key=lambda one: one[:2], reverse=True)
    }
    return list(latest.values())[:_MOST_WATCHED]


def stop_of(items: list[Card]) -> Card:
    """A person's word, else the lesson that most sessions bear out, speaks for them all."""
    passes = sorted(at for one in items for at in one.get("passes", ()))[-SESSIONS_KEPT:]
    parts = [one for one in items if "times" in one]
    if not parts:
        return {"passes": passes}
    parts.sort(
        key=lambda one: (
            not one["is_persons"],
            not one["is_vouched_for"],
            -len(one["times"]),
            -one["expires"],
            one["id"],
            one["advice"],
        )
    )
    times = dict(sorted(pair for one in parts for pair in one["times"].items()))
    return {name: value for name, value in parts[0].items() if name != "times"} | {
        "errors": list(dict.fromkeys(one["fingerprint"] for one in parts))[:_MOST_ERRORS],
        "expires": max(one["expires"] for one in parts),
        "sessions": len(times),
        "failures": sorted(times.values())[-SESSIONS_KEPT:],
        "passes": passes,
    }
