"""Turn a project's lessons and rules into the files that `share` would write.

A file holds only what anyone who learned the same lesson would write. Its name ends in a hash of
which lesson it is, and one of its text, so no two branches add one name with different text.
"""

from __future__ import annotations

import os
import re
import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oncebitten.causes.foresight import FORESIGHTS
from oncebitten.causes.match import named
from oncebitten.config.lesson_files import text_of, visible
from oncebitten.core.diagnosis import Problem
from oncebitten.core.digest import digest
from oncebitten.core.failure import Failure
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Pattern
from oncebitten.core.project import Project
from oncebitten.core.remedy import Remedy, known_remedy
from oncebitten.core.text import shorten
from oncebitten.diagnose.fit import FOR_COMMAND, UNPLACED
from oncebitten.diagnose.words import is_blamed
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.lessons import gate, patterns
from oncebitten.lessons.facts import fix_of, when_of
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import EVERYWHERE, Sources, is_silenced, rules_key
from oncebitten.lessons.publish.pages import LocalPaths, masked_error, without_ids
from oncebitten.lessons.standing import is_for_any_task
from oncebitten.lessons.synthesis import as_of, memory_of
from oncebitten.lessons.trigger_guesses import triggers_of
from oncebitten.lessons.triggers import CommandLine
from oncebitten.redact import Redactor
from oncebitten.store import failures, projects, verdicts
from oncebitten.store.database import Database
from oncebitten.store.touched import Scope

OF_MACHINE = "about one machine"
STALE = "stale"
GLOBAL_RULE = "a rule for all your projects"
_COMMENT = "A {} for coding agents, read by oncebitten. Edit it to change it; delete it to end it."
_NAME = re.compile(r"-([0-9a-f]{8})-[0-9a-f]{6}\.toml$")
_MAX_ERROR_CHARS = 400
#: A path outside the project. What starts as the exceptions do is a device, or a part of a URL.
_OUTSIDE = re.compile(
    r"""(?:^|[\s`'"=(]|:(?!//)|(?<!\w)-[A-Za-z])"""
    r"(?:~[/\\]|\$\{?HOME\b|[A-Za-z]:[/\\]|/(?!dev/|api/|v\d+/|repos/)[\w.-]+/)"
)
_HOME = re.compile(r"(?:^|/)(?:home|Users)/([\w.-]{3,})")
#: Accounts that name nobody, and are words of commands too.
_COMMON_ACCOUNTS = ("admin", "agent", "app", "dev", "node", "root", "runner", "test", "user")


@dataclass(frozen=True, slots=True)
class Draft:
    #: Of its pattern or rule.
    id: str
    #: What it is about: a fingerprint, a known cause or a rule's pattern.
    subject: str
    #: Equal for all who have this lesson, whatever its details.
    identity: str
    name: str
    text: str
    #: Why it is shared only if it is named, if that is so.
    reservation: str
    is_rule: bool


@dataclass(slots=True)
class Drafts:
    found: list[Draft] = field(default_factory=list)
    #: By a pattern's id, why its fix may not be shared.
    refused: dict[str, str] = field(default_factory=dict)


def identity_in(name: str) -> str:
    """Empty for a name that a person chose."""
    return found[1] if (found := _NAME.search(name)) else ""


class Scrubber:
    """Takes secrets, ids, and this machine's paths and user out of a text."""

    def __init__(self, roots: Iterable[str], redactor: Redactor) -> None:
        roots, home = [*filter(None, roots)], os.path.expanduser("~")
        #: The innermost first, since a worktree may lie in its main checkout.
        self.roots = sorted(roots, key=len, reverse=True)
        self._paths, self._redactor = LocalPaths(roots, home), redactor
        users = {name for path in (*roots, home) for name in _HOME.findall(path)}
        users = (users | {os.environ.get("USER", "")}).difference(_COMMON_ACCOUNTS)
        names = "|".join(re.escape(name) for name in sorted(users) if len(name) > 2) or "(?!)"
        host = (
            re.escape(name) if len(name := socket.gethostname().partition(".")[0]) > 5 else "(?!)"
        )
        self._host = re.compile(rf"(?i)(?<![\w.-])(?:{host}|\w+-[\w-]+\.local)(?![\w-]|\.\w)")
        self._user = re.compile(
            rf"(?<![^\W_])(?<![./-])(?:{names})(?![^\W_]|[./-])|((?<![\w.:/-])/(?:[\w.-]+/)*)(?:{names})\b"
        )

    def is_personal(self, text: str) -> bool:
        """Whether it names this machine, or any that is known only on its own network."""
        return bool(self._host.search(text))

    def redacted(self, text: str) -> str:
        # Again, since the project may have gained a pattern since this was stored.
        return redacted_advice(text, self._redactor, by_person=True)

    def advice(self, text: str) -> str:
        text = self._paths.relative(without_ids(self.redacted(visible(text))))
        # Outside backticks, a user's name may be any word.
        pieces = text.split("`")
        for at in range(len(pieces) > 1, len(pieces), 2):
            pieces[at] = self._user.sub(r"\1$USER", pieces[at])
        return "`".join(pieces)

    def error(self, text: str) -> str:
        text = masked_error(self._paths.hidden(self._redactor.text(visible(text))))
        return shorten(self._user.sub(r"\1<USER>", text), _MAX_ERROR_CHARS)

    def words(self, words: Sequence[str], advice: str) -> list[str]:
        """Some of a command's. One that the advice has lost is a secret only there."""
        kept = self.redacted(advice)
        found = (
            self.advice(word).removeprefix("./") if word[:1] == "/" else self.advice(word)
            for word in words
            if word in kept or word not in advice
        )
        return list(filter(None, found))


def drafts_of(database: Database, project: Project, scrub: Scrubber, now: float) -> Drafts:
    """The rules first, then the lessons, the most pressing first."""
    drafts = Drafts()
    with Sources(home_folder(), project) as (own, fleet):
        for place in (own.project, EVERYWHERE):
            for rule in own.get(rules_key(place)) or ():
                drafts.found.append(_of_rule(rule, scrub, is_global=place == EVERYWHERE))
        for pattern, failure, command, lesson in _lessons(database, project, now, drafts.refused):
            error = own, fleet, failure.problem.fingerprint
            if is_silenced(*error, lesson.remedy.advice, lesson.scope == "person"):
                drafts.refused[pattern.id] = "marked wrong"
                continue
            if lesson.remedy.kind != "known":
                draft = _of_lesson(pattern.id, failure, command, lesson, scrub)
            elif named(lesson.remedy.cause):
                draft = _of_cause(pattern.id, lesson.remedy)
            else:
                continue
            # Age alone does not make a fix wrong, and a person may only now have given it.
            is_old = pattern.reason and lesson.scope != "person"
            drafts.found.append(replace(draft, reservation=STALE) if is_old else draft)
    drafts.found.sort(key=lambda draft: draft.reservation == STALE)
    for draft in drafts.found:
        drafts.refused.pop(draft.id, None)
    return drafts


def _lessons(
    database: Database, project: Project, now: float, refused: dict[str, str]
) -> Iterator[tuple[Pattern, Failure, str, Lesson]]:
    """Each that a hint may serve, with a failure, and the command if it is for only one."""
    if not database.exists():
        return
    with database.read() as connection:
        project_id = projects.find(connection, project)
        if project_id is None:
            return
        stored = patterns.of_projects(connection, [project_id], now)
    scored = as_of(database, stored, now)
    refused |= {one.id: "withheld as risky" for one in stored if one.withheld}
    retired = {one.id for one in scored if one.reason and not patterns.is_stale_by_age(one)}
    for pattern in (one for one in scored if one.id in retired):
        if pattern.solution or pattern.status == "invalid":
            refused[pattern.id] = (
                "outgrown by the project" if pattern.status == "stale" else "marked wrong"
            )
    with database.read() as connection:
        groups = {
            one: verdicts.group_of(connection, project_id, one.fingerprint)
            for one in scored
            if one.id not in retired
        }
        memory = memory_of(connection, Scope(frozenset().union(*groups.values())))
        said: defaultdict[tuple[str, ...], list[tuple[str, Lesson]]] = defaultdict(list)
        for key, lessons in memory.all_lessons():
            place, author, fingerprint, *rest = key.split("\0")
            if rest and place in (str(project_id), EVERYWHERE):
                said[author, fingerprint] += [(rest[0], one) for one in lessons]
        # A known cause is served for a weak error too, which then has no lesson of its own.
        known = {
            fingerprint: Lesson(known_remedy(name, cause.advice), 1, 1, 0, "known")
            for place_id, fingerprint, name in memory.causes
            if place_id == project_id and (cause := named(name))
        }
        taught = {key.split("\0")[2] for key, _ in memory.all_lessons()} | known.keys()
        for pattern, group in groups.items():
            if taught.isdisjoint(group):
                continue
            most = None if len(group) > 1 else 1
            members = failures.of_pattern(connection, project_id, pattern.fingerprint, most)
            latest = {one.failure.problem.fingerprint: one.failure for one in reversed(members)}
            for fingerprint, failure in latest.items():
                persons, notes = (
                    [one for one in said[author, fingerprint] if bool(one[0]) == pattern.weak]
                    for author in ("person", "agent")
                )
                learned = [("", one) for one in memory.served_lessons(project_id, fingerprint)]
                if not learned and fingerprint in known:
                    learned = [("", known[fingerprint])]
                found = persons if persons and not pattern.weak else persons + learned + notes
                covered = set[object]()
                for command, lesson in found:
                    remedy = lesson.remedy
                    fit = command, remedy.needs, remedy.sign, remedy.kind == "known"
                    if lesson.scope == "agent" and not lesson.is_approved:
                        refused[pattern.id] = "an agent's unchecked note"
                    elif fit not in covered and remedy.sign != UNPLACED:
                        covered.add(fit)
                        yield pattern, failure, command, lesson


def _of_rule(rule: dict[str, str], scrub: Scrubber, *, is_global: bool) -> Draft:
    values = {key: scrub.advice(rule[key]) for key in ("pattern", "say")}
    values["pattern"] = re.sub(r"\[REDACTED:[a-z-]+\]|<ID>", "*", values["pattern"])
    reservation = GLOBAL_RULE if is_global else _reservation(values.values())
    pattern = values["pattern"]
    return _draft(rule["id"], pattern, pattern, f"rule {pattern}", values, reservation)


def _of_cause(pattern_id: str, remedy: Remedy) -> Draft:
    cause = named(remedy.cause)
    assert cause
    is_foreseen = cause.name in FORESIGHTS and not cause.is_of_machine
    values = {
        "fix": fix_of(remedy) or cause.advice,
        "cause": cause.name,
        "always": bool(fix_of(remedy)) and is_for_any_task(remedy, ""),
        "stop": {"cause": cause.name} if is_foreseen else {},
    }
    reservation = OF_MACHINE if cause.is_of_machine else ""
    return _draft(pattern_id, cause.name, cause.name, cause.name, values, reservation)


def _of_lesson(
    pattern_id: str, failure: Failure, command: str, lesson: Lesson, scrub: Scrubber
) -> Draft:
    problem, remedy = failure.problem, lesson.remedy
    met = lesson.met
    if met and met["fingerprint"] != problem.fingerprint:  # a person has merged the two
        met = met | gate.signature_of(problem, failure.program)
    program, fix = scrub.advice(met.get("program", failure.program)), scrub.advice(fix_of(remedy))
    error = scrub.error(f"{problem.error_class}: {problem.template}")
    match: dict[str, Any] = {"fingerprint": problem.fingerprint}
    if met:
        # Any other subject is one session's: a path or a branch, say, that the error masks.
        subjects = [one for one in met["subjects"] if one in f"{gate.BELOW_ROOT} {error} {fix}"]
        match |= {"kind": remedy.kind, "shape": scrub.error(met["shape"]), "port": met["port"]}
        match |= {"folder": scrub.advice(remedy.folder), "subjects": subjects}
        match |= {"tied_to": scrub.words(met["tied_to"], remedy.advice)}
        match |= {"old": scrub.words(remedy.old, remedy.advice)}
    match |= {n: scrub.words(getattr(remedy, n), remedy.advice) for n in ("needs", "lacks")}
    match["sign"] = "" if remedy.sign.startswith(FOR_COMMAND) else remedy.sign
    command = scrub.advice(command)
    cause = named(remedy.cause) if met else None
    # A launcher or a step of the project's own may cure what the machine lacks, for everyone.
    is_local = bool(cause and cause.is_of_machine)
    reservation = OF_MACHINE if is_local and remedy.kind not in ("wrap", "step") else ""
    reservation = reservation or _reservation([fix, error, command, program, *match["needs"]])
    reservation = reservation or OF_MACHINE * scrub.is_personal(f"{fix} {error} {command}")
    if fix.count("./") > remedy.advice.count("./"):
        fix = f"{fix.rstrip('.')}. Such a path is from the project's root."
    is_classed = f"{problem.error_class}: " in problem.headline
    symptom = error if is_classed else scrub.error(problem.template)
    values = {
        "when": when_of(remedy.but(advice=fix, failed=""), program, symptom),
        "fix": fix,
        "error": error,
        "command": command,
        "program": program,
        "cause": cause.name if cause else "",
        "always": not (reservation or command) and is_for_any_task(remedy, program),
        "match": match,
        "stop": {} if reservation or is_local else _stop(remedy, failure, program, scrub),
    }
    which = "\n".join((problem.fingerprint, command, scrub.advice(remedy.key), *match["needs"]))
    return _draft(pattern_id, problem.fingerprint, which, program or "lesson", values, reservation)


def _stop(remedy: Remedy, failure: Failure, program: str, scrub: Scrubber) -> dict[str, Any]:
    """The widest trigger that the error itself bears out, since a file has no sessions to."""
    failed = remedy.failed or failure.command
    chain = failure.full_chain if failed == failure.command else failed
    top = next((one for one in scrub.roots if f"{failure.cwd}/".startswith(f"{one}/")), failure.cwd)
    line = CommandLine(chain, failure.cwd, top)
    triggers = triggers_of(remedy, line, failed, program, failure.problem)
    for trigger in [] if remedy.reported else triggers:
        said = " ".join(one if isinstance(one, str) else " ".join(one) for one in trigger.values())
        is_portable = scrub.advice(said) == said and not _reservation([said])
        if is_portable and _is_borne_out(trigger, remedy, failure.problem):
            return trigger
    return {}


def _is_borne_out(trigger: dict[str, Any], remedy: Remedy, problem: Problem) -> bool:
    """Whether the error names what the command has wrong, or lacks."""
    if "has" in trigger:
        return True
    if "unset" in trigger:
        is_named = any(name in problem.template for name in trigger["unset"])
        return "words" in trigger and (is_named or problem.cause == "setup")
    if remedy.kind == "text":  # a person's word, but code is mended and the network comes back
        return problem.cause in ("setup", "usage")
    if remedy.kind == "flag":
        return not remedy.old and any(is_blamed(word, problem) for word in remedy.lacks)
    started = trigger.get("runs") or trigger["words"][0]
    is_missing = "missing-command" in problem.tags and started in problem.subjects
    is_misrun = "words" in trigger and problem.cause in ("setup", "usage")
    is_misrun = is_misrun and not any("/" in word[1:] for word in trigger["words"][2:])
    return is_missing or is_misrun or (remedy.kind == "wrap" and "missing-module" in problem.tags)


def _reservation(texts: Iterable[str]) -> str:
    is_local = any(_OUTSIDE.search(one) or "$USER" in one or "<USER>" in one for one in texts)
    return OF_MACHINE if is_local else ""


def _draft(
    own_id: str, subject: str, which: str, title: str, values: dict[str, Any], reservation: str
) -> Draft:
    text = text_of(values, _COMMENT.format("rule" if "say" in values else "lesson"))
    slug = "-".join(re.findall("[a-z0-9]+", title.lower()))[:40].strip("-") or "lesson"
    identity = digest(which)[:8]
    name = f"{slug}-{identity}-{digest(text)[:6]}.toml"
    return Draft(own_id, subject, identity, name, text, reservation, "say" in values)
