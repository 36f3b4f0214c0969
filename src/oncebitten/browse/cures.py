"""The lasting cure for each repeat: a line of instructions, a setting or a package. Only reads."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from oncebitten.browse import instruction_files
from oncebitten.browse.instruction_files import text_of
from oncebitten.causes.cause import Cause
from oncebitten.causes.cures import Cure, cure_for, is_personal
from oncebitten.causes.match import cues_of, named
from oncebitten.clients.registry import CLIENTS
from oncebitten.clients.settings.protocol import Places
from oncebitten.config.origin import project_at
from oncebitten.core.pattern import Pattern
from oncebitten.core.project import Project
from oncebitten.core.remedy import Remedy
from oncebitten.lessons.facts import FILE, ONE_OFF, fix_of, when_of
from oncebitten.lessons.publish.pages import LocalPaths, prose
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import all_projects, find, project_ids
from oncebitten.store.pruned import every_failure, every_learning
from oncebitten.store.schema import knowledge_patterns, sessions

#: The target of a command that is to be run.
TERMINAL = "terminal"
#: Why a repeat that has a fix gets no cure.
IN_PLACE, STALE, UNPROVEN, UNFIT = "in_place", "stale", "unproven", "unfit"

#: A line is read in every session for years, so it must be likelier right than a hint need be.
_LEAST_CHANCE = 0.9
#: Of one session's fix that no model has judged.
_USUAL_WORTH = 0.7
#: Kinds of fix that mend a state, which one error or another may show. Any other changes the
#: command, and two different errors that it followed are no repeat.
_FOR_ANY_ERROR = ("step", "wrap", "variable")
#: Kinds of fix for what a person has added to their own client or shell.
_PERSONAL = ("unwrap", "shell")

_SPAN = re.compile(r"`([^`]+)`")
_LOCAL_PATH = re.compile(r"(?<![\w.~/…*}:-])(?:~/|[A-Za-z]:[/\\]|/(?!dev/)[\w.@-]+/)")


class Change(NamedTuple):
    #: A file as a person would name it, from the project's root or from `~`; or `TERMINAL`.
    target: str
    #: The lines to add, or the command to run.
    text: str
    is_new_file: bool = False


@dataclass(frozen=True, slots=True)
class Suggestion:
    #: Those that it ends. The first best stands for all.
    patterns: list[Pattern]
    #: "line", "setting" or "package".
    kind: str
    #: The project whose files it changes. None for a person's own machine.
    project: str | None
    changes: list[Change]
    #: What a person should know of it. May be empty.
    note: str
    #: The name of the known cause that it is for.
    cause: str | None
    sessions: int
    #: In every session but the first.
    wasted_calls: int
    last_seen: float
    projects: int


@dataclass(slots=True)
class Suggestions:
    #: The costliest first.
    found: list[Suggestion] = field(default_factory=list)
    #: How many repeats were left out, for each reason.
    left_out: Counter[str] = field(default_factory=Counter)


class _Meeting(NamedTuple):
    """One session's meeting with one error."""

    at: float
    last_at: float
    session: str
    client: str
    cwd: str
    wasted_calls: int


class AdvisedError(NamedTuple):
    """A pattern that has advice."""

    pattern: Pattern
    remedy: Remedy
    project_id: int
    program: str
    meetings: list[_Meeting]


class Repeat:
    """The errors that one lesson answers."""

    def __init__(self, errors: Sequence[AdvisedError], cause: Cause | None = None) -> None:
        self.cause = cause
        #: The one that best stands for all is first.
        self.errors = sorted(errors, key=self._rank)
        self.meetings = sorted(meeting for one in errors for meeting in one.meetings)
        self.sessions = len({one.session for one in self.meetings})
        self.clients = {one.client for one in self.meetings}
        self.last_seen = max((one.last_at for one in self.meetings), default=0.0)
        later = (one for one in self.meetings if one.session != self.meetings[0].session)
        self.wasted_calls = sum(one.wasted_calls for one in later)

    def _rank(self, error: AdvisedError) -> tuple[bool, bool, bool, int, str]:
        one = error.pattern
        # A call may print two errors, and be filed under the other.
        is_telling = self.cause and any(cue in one.symptom for cue in cues_of(self.cause.name))
        return one.status == "stale", not is_telling, one.weak, -one.wasted_calls, one.id

    def suggestion(
        self, kind: str, project: Project | None, changes: list[Change], note: str = ""
    ) -> Suggestion:
        return Suggestion(
            patterns=[one.pattern for one in self.errors],
            kind=kind,
            project=project.name if project else None,
            changes=changes,
            note=note,
            cause=self.cause.name if self.cause else None,
            sessions=self.sessions,
            wasted_calls=self.wasted_calls,
            last_seen=self.last_seen,
            projects=len({one.project_id for one in self.errors}),
        )


def suggest(
    database: Database,
    patterns: Sequence[Pattern],
    project: Project | None,
    places: Places,
    now: float,
) -> Suggestions:
    """For what one project has met, or any. `patterns` are those of all projects, as served."""
    result = Suggestions()
    if not patterns:
        return result
    with database.read() as connection:
        wanted = set(project_ids(connection, project))
        errors = advised_errors(connection, patterns, wanted)
        here = find(connection, project_at(str(places.project)))
        curer = Curer(all_projects(connection), here, places, now)
    for repeat in curer.repeats(errors):
        if repeat.sessions > 1 and any(one.project_id in wanted for one in repeat.errors):
            cure = curer.cure(repeat, wanted)
            if isinstance(cure, str):
                result.left_out[cure] += 1
            else:
                result.found.append(cure)
    result.found.sort(key=lambda one: (-one.wasted_calls, -one.sessions, one.patterns[0].id))
    return result


def advised_errors(
    connection: Connection, patterns: Sequence[Pattern], wanted: set[int]
) -> list[AdvisedError]:
    """Those of the wanted projects, and any other's that have a known cause."""
    learnings, failures = every_learning(connection), every_failure(connection)
    stored, learning = knowledge_patterns.c, learnings.c
    advising = {one.id: one for one in patterns if one.solution and one.status != "invalid"}
    of_pattern = (learning.project_id == stored.project_id) & (
        learning.fingerprint == stored.fingerprint
    )
    times = learning.created_at, learning.last_seen_at
    query = (
        select(stored.id, stored.project_id, *times, sessions.c.id, sessions.c.client)
        .add_columns(sessions.c.cwd, learning.wasted_calls)
        .join_from(knowledge_patterns, learnings, of_pattern)
        .join(sessions, sessions.c.id == learning.session_id)
        .where(stored.solution.is_not(None))
        # A general error has many causes, and only those that this fix cleared count.
        .where(~stored.weak | (learning.solution == stored.solution) | (stored.origin == "person"))
    )
    met: defaultdict[tuple[str, int], list[_Meeting]] = defaultdict(list)
    for pattern_id, project_id, *meeting in connection.execute(query):
        met[pattern_id, project_id].append(_Meeting(*meeting))
    place = failures.c.project_id, failures.c.fingerprint, failures.c.program
    by_count = select(*place).where(place[0].in_(wanted)).group_by(*place)
    rows = connection.execute(by_count.order_by(func.count(), place[2]))
    programs = {(row[0], row[1]): row[2] for row in rows}
    return [
        AdvisedError(one, one.remedy, number, programs.get((number, one.fingerprint), ""), meetings)
        for (pattern_id, number), meetings in met.items()
        if (one := advising.get(pattern_id)) and one.remedy
        if number in wanted or one.remedy.cause
    ]


class Curer:
    def __init__(
        self, projects: dict[int, Project], here: int | None, places: Places, now: float
    ) -> None:
        self._projects, self._places, self._now = projects, places, now
        self._folders = Folders()
        self.checkouts = {
            number: Path(one.root) for number, one in projects.items() if os.path.isdir(one.root)
        }
        # The clone or the worktree that the person is in, whichever was stored.
        if here is not None:
            is_checkout = os.path.exists(places.project / ".git")
            root = Path(project_at(str(places.project)).root)
            self.checkouts[here] = places.project if is_checkout else root

    def repeats(self, errors: Sequence[AdvisedError]) -> Iterator[Repeat]:
        """One for each fix in a project, and for each known cause that none of those answers."""
        by_fix, by_cause = defaultdict(list), defaultdict(list)
        for error in errors:
            by_fix[error.project_id, error.remedy.key].append(error)
        for (project_id, _), some in by_fix.items():
            repeat = Repeat(some)
            # How a project starts or prepares its tools says more than the cause does.
            if (
                some[0].remedy.kind in ("wrap", "step")
                and _is_proven(repeat)
                and self._line(repeat)
            ):
                yield repeat
                continue
            for error in some:
                if cause := named(error.remedy.cause):
                    by_cause[cause, None if is_personal(cause) else project_id].append(error)
            yield Repeat([one for one in some if not named(one.remedy.cause)])
        yield from (Repeat(some, cause) for (cause, _), some in by_cause.items())

    def cure(self, repeat: Repeat, wanted: set[int]) -> Suggestion | str:
        """Or why it has none."""
        repeat.errors.sort(
            key=lambda one: (one.pattern.status == "stale", one.project_id not in wanted)
        )
        first, cause = repeat.errors[0], repeat.cause
        project = self._projects[first.project_id]
        if first.pattern.status == "stale":
            return STALE
        if cause:
            if not cause.fact:
                return UNFIT
            removal = self._removal(repeat, cause)
            return removal or self._instruction(repeat, cause.fact, is_personal(cause))
        if not _is_proven(repeat):
            return UNPROVEN
        if not (line := self._line(repeat)):
            return UNFIT
        if _is_personal(first.remedy, line):
            return self._instruction(repeat, f"In the project `{project.name}`: {line}", True)
        return self._instruction(repeat, line, False)

    def is_of_machine(self, repeat: Repeat) -> bool:
        """Whether it is about a person's machine or client, and so is not for their team."""
        if repeat.cause:
            return is_personal(repeat.cause)
        first = repeat.errors[0]
        paths = LocalPaths([self._projects[first.project_id].root], str(self._places.user_home))
        return _is_personal(first.remedy, paths.relative(fix_of(first.remedy)))

    # A line for the files that agents read.

    def _line(self, repeat: Repeat) -> str:
        """A learned lesson as a fact. Empty if it names a secret or a file that does not last."""
        first = repeat.errors[0]
        remedy, root = first.remedy, self._projects[first.project_id].root
        relative = LocalPaths([root], str(self._places.user_home)).relative
        fix = relative(fix_of(remedy))
        symptom = "" if first.pattern.weak else first.pattern.symptom
        line = f"{relative(when_of(first.remedy, first.program, symptom))} {fix}"
        redactor = self._folders.redactor(root).for_advice(by_person=True)
        if "REDACTED" in line or redactor.text(line) != line:
            return ""
        is_persons = first.pattern.origin == "person"
        return line.strip() if is_persons or self._names_what_lasts(first) else ""

    def _names_what_lasts(self, error: AdvisedError) -> bool:
        remedy, checkout = error.remedy, self.checkouts.get(error.project_id)
        if ONE_OFF.search(remedy.advice):
            return False
        is_path = remedy.kind == "replace" and FILE.fullmatch(remedy.new[0] if remedy.new else "")
        paths = [remedy.folder, *(remedy.new if is_path else ())]
        return checkout is None or all(os.path.exists(checkout / path) for path in paths)

    def _instruction(self, repeat: Repeat, line: str, is_for_user: bool) -> Suggestion | str:
        first, places = repeat.errors[0], self._places
        project, checkout = self._projects[first.project_id], self.checkouts.get(first.project_id)
        clients = sorted(repeat.clients)
        if is_for_user:  # a capture by hand names no client
            present = (one for one in CLIENTS if os.path.isdir(self._folder_of(one)))
            clients = [one for one in clients if one in CLIENTS] or [*present] or [*CLIENTS][:1]
        # With no checkout here, a folder in which nothing can be.
        root = checkout or Path(os.devnull)
        changes = []
        for client in clients:
            teams = instruction_files.in_project(client, root, places)
            own = instruction_files.for_user(client, places) if client in CLIENTS else teams
            if not (_says(own.text, repeat) or _says(teams.text, repeat)):
                file = own.file if is_for_user else teams.file
                name = self._shown(file) if is_for_user else str(file.relative_to(root))
                is_new = bool(is_for_user or checkout) and not os.path.exists(file)
                changes.append(Change(name, f"- {prose(line)}", is_new))
        if not changes:
            return IN_PLACE
        note = "" if is_for_user or checkout else "No checkout is here, so its files were not read."
        changes = list(dict.fromkeys(changes))
        return repeat.suggestion("line", None if is_for_user else project, changes, note)

    # A setting or a package.

    def _removal(self, repeat: Repeat, cause: Cause) -> Suggestion | str | None:
        """None where only a line will do."""
        system, environ = _system(max(repeat.errors[0].meetings).cwd), self._places.environ
        has_apt = shutil.which("apt", path=environ.get("PATH"))
        installer = {"darwin": "brew", "win32": "winget"}.get(system, "apt" if has_apt else "")
        temporary = environ.get("TMPDIR", "").rstrip("/") or "/tmp"
        is_usable = system != "win32" and re.fullmatch(r"/[\w./+-]+", temporary)
        cure = cure_for(cause.name, installer, repeat.clients, temporary if is_usable else "")
        if cure is None or (cure.file == ".zprofile" and "zsh" not in environ.get("SHELL", "zsh")):
            return None
        changes = [Change(TERMINAL, cure.command)] if cure.command else []
        if cure.program and system == sys.platform and (at := self._installed_at(cure.program)):
            if at <= repeat.last_seen:
                return None  # it was there, and not on the agent's PATH
            if at <= self._now:
                return IN_PLACE
        if cure.file:
            file = self._file_of(cure)
            if re.search(rf"(?im)^[^#\n]*{cure.mark}", text_of(file)):
                return IN_PLACE
            changes.append(Change(self._shown(file), cure.lines, not os.path.exists(file)))
        kind = "package" if cure.command else "setting"
        return repeat.suggestion(kind, None, changes, cure.effect)

    def _installed_at(self, program: str) -> float:
        """Zero if it is not. A virtual environment that the person has active does not count."""
        folders = self._places.environ.get("PATH", "").split(os.pathsep)
        lasting = [one for one in folders if not os.path.exists(f"{one}/../pyvenv.cfg")]
        found = shutil.which(program, path=os.pathsep.join(lasting))
        return os.lstat(found).st_ctime if found else 0.0

    def _file_of(self, cure: Cure) -> Path:
        if cure.tool in CLIENTS:
            return self._folder_of(cure.tool) / cure.file
        moved = self._places.environ.get("ZDOTDIR") if cure.tool == "zsh" else None
        return Path(moved or self._places.user_home, cure.file)

    def _folder_of(self, client: str) -> Path:
        return self._places.locate(CLIENTS[client].settings.user_folder)

    def _shown(self, file: Path) -> str:
        home = self._places.user_home
        return f"~/{file.relative_to(home)}" if file.is_relative_to(home) else str(file)


def _is_personal(remedy: Remedy, text: str) -> bool:
    return remedy.kind in _PERSONAL or bool(_LOCAL_PATH.search(text))


def _is_proven(repeat: Repeat) -> bool:
    """Whether a person gave the fix, or transcripts show it working often enough."""
    patterns, remedy = [one.pattern for one in repeat.errors], repeat.errors[0].remedy
    if any(one.origin == "person" for one in patterns):
        return True
    if remedy.kind not in _FOR_ANY_ERROR and all(len(one.meetings) < 2 for one in repeat.errors):
        return False
    worked = sum(one.worked for one in patterns if one.origin == "observed")
    worth = max(one.remedy.worth or _USUAL_WORTH for one in repeat.errors)
    return 1 - (1 - worth) ** min(worked, repeat.sessions) > _LEAST_CHANCE


def _says(text: str, repeat: Repeat) -> bool:
    """Whether a text has the fix: word for word, or in one paragraph or item all that it names."""
    first = repeat.errors[0]
    remedy = first.remedy
    fix = repeat.cause.fact if repeat.cause else fix_of(remedy)
    if _plain(fix) in _plain(text):
        return True
    if repeat.cause:
        # Some of what a fact names are examples, which a person's own words would leave out.
        names = [one for one in _SPAN.findall(fix) if len(one) > 1]
        least = max(2, len(names) * 2 / 3)
    else:
        names = [*remedy.new, *remedy.variables, *filter(None, [remedy.folder.strip(".")])]
        if names and remedy.kind in ("flag", "folder", "variable"):
            names += first.program.split()[:1]
        least = max(1, len(names))
    names = [_plain(re.split(" …| FILES", name)[0]) for name in names]
    named_so = [re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w:-])") for name in names]
    parts = map(_plain, re.split(r"\n\s*\n|\n(?=\s*(?:[-*+|]|\d+\.) )", text))
    return any(sum(bool(one.search(part)) for one in named_so) >= least for part in parts)


def _plain(text: str) -> str:
    return " ".join(text.replace("`", "").lower().split()).rstrip(".")


def _system(cwd: str) -> str:
    """On which a session ran, as `sys.platform` names it. A history may be copied to another."""
    if cwd[1:2] == ":":
        return "win32"
    return {"Users": "darwin", "home": "linux"}.get(cwd[1:].partition("/")[0], sys.platform)
