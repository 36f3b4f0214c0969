"""Add the patterns of each lesson up, for what is said ahead of any failure.

One cause or one fix often has several fingerprints. Each pattern gives its part as an item of the
snapshot, and the parts under one key make a card for briefings, or a stop for the guard.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from oncebitten.causes.foresight import FORESIGHTS
from oncebitten.causes.match import named
from oncebitten.core.digest import short_id
from oncebitten.core.programs import names, program
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import split
from oncebitten.lessons import confidence, injections
from oncebitten.lessons.briefings import MIN_CONFIDENCE, standing_key
from oncebitten.lessons.gate import FailedCall, why_not
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import EVERYWHERE
from oncebitten.lessons.stops import SESSIONS_KEPT, armed_key, shell_of, stop_key, watched_key
from oncebitten.lessons.trigger_guesses import is_generalised, is_of_missing_program, triggers_of
from oncebitten.lessons.triggers import CommandLine, Trigger, cues_of, top_of, trigger_id
from oncebitten.store.fast.failures import fix_in, problem_in
from oncebitten.store.listed import first_of_each, listed
from oncebitten.store.schema import failures, projects, sessions
from oncebitten.store.touched import Scope

Card = dict[str, Any]
#: A fingerprint, a key of the snapshot, and a value for it.
_Item = tuple[str, str, Any]

#: A lesson that came up in so many tasks, which are not about it, is part of the project.
_UNRELATED_TASKS = 3
#: A command must have failed in so many sessions to be stopped, unless its cause is sure.
_PROOF_SESSIONS = 2
#: The hook reads all of a project's cards and armed triggers, so it gets only so many.
_MOST_CARDS, MOST_ARMED, MOST_WATCHED = 12, 60, 300
#: The cards are chosen from so many, the costliest.
CARDS_HEARD = 100
_MOST_ERRORS = 8
#: In seconds, later than any date.
_AGES = 1e12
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


_REMOTE = names("adb, docker, docker-compose, kubectl, limactl, lxc, podman, ssh, vagrant, wsl")
_COMMAND_CHARS = 2000
_CHORES = ("build", "check", "lint", "test")


def is_for_any_task(remedy: Remedy, failed_program: str) -> bool:
    """Whether it is about the shell, the machine's everyday tools or the project's runner."""
    if (cause := named(remedy.cause)) and cause.is_for_any_task:
        return True
    tool, _, work = failed_program.partition(" ")
    is_runner = tool in _RUNNERS or ("." in tool and any(map(tool.__contains__, _CHORES)))
    return is_runner and not (remedy.reported or any(map(work.__contains__, _ERRANDS)))


class Part(NamedTuple):
    """What one pattern gives to one lesson."""

    project: Hashable
    lesson: Lesson
    card: Card
    #: The pattern is of many causes.
    is_weak: bool
    #: What sessions taught, where this is a person's correction.
    overruled: Sequence[Lesson]


def items_of(connection: Connection, scope: Scope, parts: Sequence[Part]) -> Iterator[_Item]:
    # A database that hosts share does not say on which machine a failure was.
    is_one_machine = connection.dialect.name == "sqlite"
    met = _latest_failures(connection, {(one.project, one.card["fingerprint"]) for one in parts})
    for part in parts:
        rows = met.get((part.project, part.card["fingerprint"]), [])
        counted = (
            part
            if part.lesson.tried or part.lesson.remedy.kind != "known"
            else _counted(part, rows)
        )
        yield from _card_items(counted, rows, is_one_machine=is_one_machine)
        yield from _stop_items(part, rows, is_one_machine=is_one_machine)
    for project, error, name, passed in injections.passes(connection, scope, SESSIONS_KEPT):
        yield from ((error, stop_key(at, name), {"passes": passed}) for at in (project, EVERYWHERE))


def _card_items(part: Part, rows: Sequence[Any], *, is_one_machine: bool) -> Iterator[_Item]:
    """A machine's lesson is filed where no other machine looks."""
    remedy = part.lesson.remedy
    cause = named(remedy.cause) if remedy.kind == "known" else None
    card: Card = {"sessions": _sessions_of(() if part.is_weak else rows)} | part.card
    card["is_of_machine"] = bool(cause and cause.is_of_machine)
    if card["is_of_machine"] and not (
        is_one_machine and 2 * sum(map(_is_remote, rows)) <= len(rows)
    ):
        return
    if remedy.kind == "text" and all(problem_in(row.problem).cause == "code" for row in rows):
        card |= {"is_for_any_task": False, "unrelated_tasks": []}  # a word on one bug
    is_anywhere = cause and cause.is_for_any_task and is_one_machine
    if is_anywhere:  # an approval holds in one project
        lesson = card["lesson"] | {"is_approved": False}
        yield card["fingerprint"], standing_key(EVERYWHERE), card | {"lesson": lesson}
    if not is_anywhere or part.lesson.is_approved:
        yield card["fingerprint"], standing_key(part.project), card


def _is_remote(row: Any) -> bool:
    """Whether the error may be another machine's, or a container's."""
    stages = (stage for part in split(row.command[:_COMMAND_CHARS]) for stage in part.leaves())
    return any(program(stage).partition(" ")[0] in _REMOTE for stage in stages)


def _stop_items(part: Part, rows: Sequence[Any], *, is_one_machine: bool) -> Iterator[_Item]:
    lesson, card = part.lesson, part.card
    error, is_known = card["fingerprint"], lesson.remedy.kind == "known"
    for trigger, times in _triggers([lesson, *part.overruled], rows):
        row, cause = (
            FORESIGHTS.get(trigger.get("cause", "")),
            named(trigger.get("cause", lesson.remedy.cause)),
        )
        is_of_machine = bool(cause and cause.is_of_machine) or is_of_missing_program(trigger)
        if is_of_machine and not is_one_machine:
            continue
        is_anywhere = is_known and row and not row.is_of_project and is_one_machine
        places: list[Hashable] = [EVERYWHERE] if is_anywhere else []
        places += [part.project] * (not is_anywhere or lesson.is_approved)
        name, least = trigger_id(trigger), 1 if row and not row.may_change else _PROOF_SESSIONS
        stop = {key: card[key] for key in ("id", "fingerprint", "when", "fix", "expires")}
        stop |= {"lesson": short_id(name_of(card)), "advice": lesson.remedy.advice}
        stop |= {"is_persons": lesson.scope == "person", "is_of_machine": is_of_machine}
        stop |= {"is_known": is_known, "least": least, "times": times}
        for place in places:
            yield error, watched_key(place), [card["last_matched"], name, trigger]
            if times:
                is_vouched_for = lesson.is_vouched_for and place != EVERYWHERE
                yield error, armed_key(place), [max(times.values()), name, trigger, least, times]
                yield error, stop_key(place, name), stop | {"is_vouched_for": is_vouched_for}


def _counted(part: Part, rows: Sequence[Any]) -> Part:
    """A known cause's part, with the sessions that got past it among the pattern's latest."""
    fixes = ((row, fix_in(row.fix)) for row in rows)
    cause = part.lesson.remedy.cause
    theirs = [row for row, fix in fixes if fix and fix.remedy and fix.remedy.cause == cause]
    count = len({row.session_id for row in theirs}) or 1
    card = part.card | {"lesson": part.card["lesson"] | {"worked": count, "tried": count}}
    if part.is_weak:
        card |= {"occurrences": count, "resolution": 1.0, "sessions": _sessions_of(theirs)}
        card["wasted_calls"] = max(sum(row.wasted_calls for row in theirs) - 1, 0)
    return part._replace(card=card)


def _sessions_of(rows: Sequence[Any]) -> list[str]:
    return sorted({row.session_id[:8] for row in rows})


def _latest_failures(
    connection: Connection, places: set[tuple[Hashable, str]]
) -> dict[tuple[Hashable, str], list[Any]]:
    """Of each pattern, the latest first."""
    if not places:
        return {}
    asked = listed(connection, (failures.c.project_id, failures.c.fingerprint), places)
    source, failure = first_of_each(
        connection, asked, failures, lambda c: (c.captured_at.desc(), c.id), _FAILURES_READ
    )
    wanted = ["project_id", "fingerprint", "id", "session_id", "captured_at", "tool", "program"]
    wanted += ["command", "full_chain", "cwd", "problem", "fix", "wasted_calls"]
    around = sessions.c.client, sessions.c.cwd.label("started_in"), projects.c.root
    query = select(*(failure[name] for name in wanted), *around).select_from(
        source.join(sessions, sessions.c.id == failure.session_id).join(
            projects, projects.c.id == failure.project_id
        )
    )
    found = defaultdict(list)
    for row in sorted(connection.execute(query), key=lambda one: (-one.captured_at, one.id)):
        found[row[0], row[1]].append(row)
    return dict(found)


def _triggers(
    lessons: Sequence[Lesson], rows: Sequence[Any]
) -> Iterator[tuple[Trigger, dict[str, float]]]:
    """Each with the time at which each session last failed by it."""
    times: defaultdict[str, dict[str, float]] = defaultdict(dict)
    commands: defaultdict[str, set[str]] = defaultdict(set)
    found: dict[str, Trigger] = {}
    known: dict[tuple[str, ...], list[tuple[str, Trigger]]] = {}
    for row in rows:
        top, shell = top_of(row.started_in or "", row.root or ""), shell_of(row.client, row.tool)
        if (texts := (row.command, row.full_chain, row.cwd, top, shell)) not in known:
            call = FailedCall(problem_in(row.problem), row.program, *texts[:2], "", row.cwd)
            failed = CommandLine(*texts[1:]), row.command, row.program, call.problem
            theirs = (one.remedy for one in lessons if _is_for(one, call))
            guessed = (one for remedy in theirs for one in triggers_of(remedy, *failed))
            known[texts] = [(trigger_id(one), one) for one in guessed]
        for name, trigger in known[texts]:
            session = row.session_id[:8]
            found[name] = trigger
            commands[name].add(row.command.partition(" 2>")[0].partition(" |")[0])
            times[name][session] = max(row.captured_at, times[name].get(session, 0))
    for name, trigger in found.items():
        is_borne_out = len(commands[name]) > 1 or not is_generalised(trigger)
        yield trigger, times[name] if is_borne_out else {}


def _is_for(lesson: Lesson, call: FailedCall) -> bool:
    if call.problem.weak and lesson.met and lesson.met["program"] != call.program:
        return False
    return lesson.remedy.kind == "known" or not why_not(lesson, call)


# What the items under one key add up to. Their order does not matter.


def cards_of(found: list[Card]) -> list[Card]:
    """Those that a briefing may give, the costliest first."""
    found.sort(key=lambda card: (-card["wasted_calls"], -card["occurrences"], card["id"]))
    standing = [card for card in found if card["is_for_any_task"]][:_MOST_CARDS]
    others = [card for card in found if not (card["is_indexed"] or card in standing)]
    return standing + others[:_MOST_CARDS]


def name_of(card: Card) -> str:
    """Equal for the parts of one lesson."""
    remedy = card["lesson"]["remedy"]
    is_general = remedy.get("kind") in ("known", "wrap", "step")
    return str(
        remedy["key"] if is_general else f"{card['program'].partition(' ')[0]} {remedy['key']}"
    )


def card_of(parts: list[Card]) -> Card | None:
    """A whole lesson's. None if it is not trusted, or is found by its words and only by them."""
    parts = sorted(
        parts, key=lambda one: (-one["occurrences"], -one["last_matched"], one["id"], one["when"])
    )
    first, occurrences = parts[0], sum(one["occurrences"] for one in parts)
    # A session that met it in three wordings is one witness.
    overlap = sum(len(one["sessions"]) for one in parts) - len(
        {n for p in parts for n in p["sessions"]}
    )
    witnesses = max(occurrences - overlap, first["occurrences"])
    lessons = [one["lesson"] for one in parts]
    worked, tried = (sum(one[name] for one in lessons) for name in ("worked", "tried"))
    vain, worked = tried - worked, min(worked, witnesses)
    if first["lesson"]["scope"] == "person" or len(parts) == 1:
        worked, vain = lessons[0]["worked"], lessons[0]["tried"] - lessons[0]["worked"]
    is_general = len({task for one in parts for task in one["unrelated_tasks"]}) >= _UNRELATED_TASKS
    is_general = is_general or any(one["is_for_any_task"] for one in parts)
    # With no failure at hand, no gate can tell a fix from one session's chance.
    is_proven = worked >= _PROOF_SESSIONS or not lessons[0]["remedy"].get("worth")
    is_proven = is_proven or lessons[0].get("is_approved", False)
    last_at = max(one["last_at"] for one in lessons)
    card = {
        name: value for name, value in first.items() if name not in ("sessions", "unrelated_tasks")
    }
    card |= {
        "lesson": first["lesson"] | {"worked": worked, "tried": worked + vain, "last_at": last_at},
        "fingerprints": list(dict.fromkeys(one["fingerprint"] for one in parts))[:_MOST_ERRORS],
        "occurrences": witnesses,
        "agents": sorted({agent for one in parts for agent in one["agents"]}),
        "resolution": sum(one["resolution"] * one["occurrences"] for one in parts) / occurrences,
        "last_matched": max(one["last_matched"] for one in parts),
        "expires": max(one["expires"] for one in parts),
        # Each pattern leaves out the cost of its own first occurrence.
        "wasted_calls": sum(one["wasted_calls"] + 1 for one in parts) - 1,
        "is_for_any_task": is_general and is_proven,
        "is_indexed": not is_proven or (len(parts) == 1 and first["is_indexed"]),
    }
    return (
        card if _is_trusted(card) and (card["is_for_any_task"] or not card["is_indexed"]) else None
    )


def _is_trusted(card: Card) -> bool:
    """On the day that it was last matched. A briefing allows for age itself."""
    earned = confidence.earned(card["occurrences"], len(card["agents"]), card["resolution"], 0)
    return earned >= MIN_CONFIDENCE or card["lesson"]["scope"] == "person"


def proven_of(parts: list[list[Any]]) -> list[Any] | None:
    """The time, id and fields of a trigger, if enough sessions have failed by it."""
    failed = {session for *_, times in parts for session in times}
    is_proven = any(len(failed) >= least for *_, least, _ in parts)
    return max(parts, key=lambda one: one[0])[:3] if is_proven else None


def armed_of(proven: list[list[Any]]) -> list[list[Any]]:
    latest = sorted(proven, key=lambda one: (-one[0], one[1]))
    return [[cues_of(trigger), trigger, name] for _, name, trigger in latest]


def watched_of(found: list[list[Any]]) -> list[Trigger]:
    return [trigger for *_, trigger in sorted(found, key=lambda one: one[:2], reverse=True)]


def stop_rank(item: Card) -> float:
    """What speaks against a stop is always heard, then a person's word, then the latest."""
    if "passes" in item:
        return 4 * _AGES
    return float((2 * item["is_persons"] + item["is_vouched_for"]) * _AGES + item["expires"])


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
