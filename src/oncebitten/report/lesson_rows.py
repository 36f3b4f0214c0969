"""One row for each lesson, grouped as `suggest` groups them, with all that a person asks of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from oncebitten.browse import advice_effects
from oncebitten.browse.advice_effects import AdviceCounts
from oncebitten.browse.cures import AdvisedError, Curer, Repeat, Suggestion
from oncebitten.browse.json_shapes import Json, iso
from oncebitten.browse.pattern_rows import PatternRow, check_hints_in
from oncebitten.config.lesson_files import LessonFile
from oncebitten.core.digest import short_id
from oncebitten.core.pattern import Pattern
from oncebitten.core.remedy import known_remedy
from oncebitten.curation.share_drafts import Scrubber
from oncebitten.lessons.facts import fix_of
from oncebitten.lessons.served import approved_patterns
from oncebitten.lessons.standing import name_of
from oncebitten.redact import Redactor
from oncebitten.report import commands
from oncebitten.report.checkouts import LocalProject
from oncebitten.report.commands import Command
from oncebitten.report.pattern_rows import latest_command
from oncebitten.report.stops import Stops
from oncebitten.store import verdicts
from oncebitten.store.database import in_batches

#: A lesson's row names so many of its patterns.
MAX_PATTERNS = 12
#: Why a lesson has no cure, besides the reasons of `browse.cures`.
ONCE = "once"


class SharedFile(NamedTuple):
    #: From the top of the checkout.
    path: str
    is_trusted: bool
    #: False once somebody has edited the file, or corrected the lesson.
    has_same_fix: bool


@dataclass(frozen=True, slots=True)
class LessonRow:
    #: Those of the page's projects. The first stands for all.
    errors: list[AdvisedError]
    is_of_machine: bool
    #: As `suggest` counts them, but only in the page's projects.
    sessions: int
    wasted_calls: int
    last_seen: float
    #: Projects that have met it, and are not on the page.
    other_projects: int
    #: Its episode. Only a fix that a transcript showed, and that is no known cause's, has `worked`.
    failed: str
    worked: tuple[str, ...]
    #: The labels of the projects in which `sharing.approved_only` keeps it from agents.
    unapproved_in: list[str]
    #: Where the hook says other than its fix. `untold_id` holds for all the errors that it names.
    hint: PatternRow
    files: list[SharedFile]
    #: None where it is shared already, or can't or should not be.
    share: Command | None
    would_stop: bool
    stops: int
    #: Or why it has none.
    cure: Suggestion | str
    told: dict[str, AdviceCounts]

    @property
    def pattern(self) -> Pattern:
        return self.errors[0].pattern

    @property
    def patterns(self) -> list[Pattern]:
        return [one.pattern for one in self.errors]

    @property
    def project_ids(self) -> list[int]:
        return list(dict.fromkeys(one.project_id for one in self.errors))

    @property
    def suggestion(self) -> Suggestion | None:
        return None if isinstance(self.cure, str) else self.cure

    def as_plain(self) -> Json:
        cure = self.suggestion
        return {
            "id": self.pattern.id,
            "patterns": [one.id for one in self.patterns],
            "fix": self.pattern.solution,
            "is_hinted": not self.hint.untold_id
            and len(self.unapproved_in) < len(self.project_ids),
            "scope": "machine" if self.is_of_machine else "project",
            "sessions": self.sessions,
            "wasted_calls": self.wasted_calls,
            "last_seen": iso(self.last_seen),
            "failed": self.failed,
            "worked": list(self.worked),
            "shared": [one.path for one in self.files],
            "would_stop": self.would_stop,
            "stops": self.stops,
            "cure": cure and [change._asdict() for change in cure.changes],
        }


class Lessons(NamedTuple):
    #: The costliest first.
    rows: list[LessonRow]
    total: int


def lessons_of(
    connection: Connection,
    errors: Sequence[AdvisedError],
    curer: Curer,
    projects: Mapping[int, LocalProject],
    stops: Stops,
    limit: int,
) -> Lessons:
    """Those that the `projects` have met."""
    found = []
    for whole in curer.repeats(errors):
        if own := [one for one in whole.errors if one.project_id in projects]:
            found.append(
                (whole if len(own) == len(whole.errors) else Repeat(own, whole.cause), whole)
            )
    found.sort(key=lambda pair: _rank(pair[0]))
    maker = _RowMaker(connection, curer, projects, stops)
    hints = _hints_of(connection, [own for own, _ in found[:limit]])
    rows = [maker.row(*pair, hint) for pair, hint in zip(found[:limit], hints, strict=True)]
    return Lessons(rows, len(found))


def _hints_of(connection: Connection, lessons: Sequence[Repeat]) -> list[PatternRow]:
    """Of each one's first error. A lesson is told if any of its errors gets a hint."""
    rows = [[PatternRow(one.pattern) for one in own.errors[:MAX_PATTERNS]] for own in lessons]
    check_hints_in(connection, [first for first, *_ in rows])
    check_hints_in(connection, [one for first, *rest in rows if first.untold_id for one in rest])
    for first, *rest in rows:
        if not all(one.untold_id for one in rest):
            first.untold_id = None
    return [first for first, *_ in rows]


def _rank(lesson: Repeat) -> tuple[int, int, float, str]:
    return -lesson.wasted_calls, -lesson.sessions, -lesson.last_seen, lesson.errors[0].pattern.id


class _RowMaker:
    def __init__(
        self,
        connection: Connection,
        curer: Curer,
        projects: Mapping[int, LocalProject],
        stops: Stops,
    ) -> None:
        self._connection, self._curer, self._projects = connection, curer, projects
        self._in_force, self._unclaimed = stops.in_force, Counter(stops.recorded)
        self._merged = verdicts.merged_groups(connection)

    def row(self, own: Repeat, whole: Repeat, hint: PatternRow) -> LessonRow:
        """`whole` is the same lesson in every project."""
        errors = list(own.errors)
        first, is_of_machine = errors[0], self._curer.is_of_machine(own)
        local = self._projects[first.project_id]
        files = self._files_of(own)
        names, would_stop = self._guard_of(own, [file for file, _ in files])
        episode = next((one.remedy for one in errors if _is_episode(one, first)), None)
        failed = episode.failed if episode else self._latest_command(first)
        shareable = [one.pattern for one in errors if _may_be_shared(one.pattern)][:MAX_PATTERNS]
        can_share = local.checkout and local.settings and shareable and not (files or is_of_machine)
        can_share = can_share and not hint.untold_id
        return LessonRow(
            errors=errors,
            is_of_machine=is_of_machine,
            sessions=own.sessions,
            wasted_calls=own.wasted_calls,
            last_seen=own.last_seen,
            other_projects=len({one.project_id for one in whole.errors} - self._projects.keys()),
            failed=failed,
            worked=episode.commands if episode else (),
            unapproved_in=[] if any(one.is_trusted for _, one in files) else self._gated(errors),
            hint=hint,
            files=[one for _, one in files],
            share=commands.about("share", *shareable, folder=local.checkout) if can_share else None,
            would_stop=would_stop,
            stops=self._claim_stops(own, names, is_anywhere=bool(own.cause) and is_of_machine),
            cure=self._curer.cure(whole, set(self._projects)) if whole.sessions > 1 else ONCE,
            told=self._told(errors),
        )

    def _gated(self, errors: Sequence[AdvisedError]) -> list[str]:
        firsts = {one.project_id: one.pattern for one in reversed(errors)}
        return [
            local.label
            for number, pattern in firsts.items()
            if (local := self._projects[number]).settings and local.settings.approved_only
            if not approved_patterns(local.project, [pattern])[0].solution
        ]

    def _fingerprints(self, error: AdvisedError) -> Sequence[str]:
        own = error.pattern.fingerprint
        return self._merged.get((error.project_id, own), (own,))

    def _latest_command(self, error: AdvisedError) -> str:
        return latest_command(self._connection, error.project_id, self._fingerprints(error))

    def _told(self, errors: Sequence[AdvisedError]) -> dict[str, AdviceCounts]:
        sums: dict[str, Counter[str]] = {}
        for project_id in dict.fromkeys(one.project_id for one in errors):
            theirs = (one for one in errors if one.project_id == project_id)
            prints = [each for one in theirs for each in self._fingerprints(one)]
            for batch in in_batches(prints):
                told = advice_effects.told_in(self._connection, [project_id], batch)
                for kind, counts in told.items():
                    sums.setdefault(kind, Counter()).update(asdict(counts))
        return {kind: AdviceCounts(**counts) for kind, counts in sums.items()}

    def _files_of(self, lesson: Repeat) -> list[tuple[LessonFile, SharedFile]]:
        found = []
        for project_id in dict.fromkeys(one.project_id for one in lesson.errors):
            local = self._projects[project_id]
            theirs = [one for one in lesson.errors if one.project_id == project_id]
            by_print = {each: one for one in theirs for each in self._fingerprints(one)}
            for file, is_trusted in (one for one in local.files if not one[0].is_rule):
                entry = file.entry
                cause = "" if entry["match"] else entry["cause"]
                is_of_cause = lesson.cause and cause == lesson.cause.name
                if is_of_cause or entry["fingerprint"] in by_print:
                    is_same = is_of_cause or _has_fix(file, by_print[entry["fingerprint"]], local)
                    found.append((file, SharedFile(entry["path"], is_trusted, bool(is_same))))
        return found

    def _guard_of(self, lesson: Repeat, files: Sequence[LessonFile]) -> tuple[set[str], bool]:
        """The names under which its stops are noted, and whether it would stop a command now."""
        remedies = {(one.remedy.key, one.program): one.remedy for one in lesson.errors}
        if lesson.cause:
            remedies["", ""] = known_remedy(lesson.cause.name, "")
        names = {file.entry["id"] for file in files} | {
            short_id(name_of({"lesson": {"remedy": vars(remedy)}, "program": program}))
            for (_, program), remedy in remedies.items()
        }
        # A general error has many causes, so a stop for it may be another lesson's.
        errors = {
            (e.project_id, e.pattern.fingerprint) for e in lesson.errors if not e.pattern.weak
        }
        in_force = {
            name
            for project_id in {one.project_id for one in lesson.errors}
            for name, prints in self._in_force.get(project_id, ())
            if name in names or any((project_id, one) in errors for one in prints)
        }
        return names | in_force, bool(in_force)

    def _claim_stops(self, lesson: Repeat, names: set[str], *, is_anywhere: bool) -> int:
        """Each stop counts for one row. Two projects' lessons may have one name."""
        projects = {one.project_id for one in lesson.errors}
        theirs = [
            one
            for one in self._unclaimed
            if one.name in names and (is_anywhere or one.project_id in projects)
        ]
        return sum(map(self._unclaimed.pop, theirs))


def _is_episode(error: AdvisedError, first: AdvisedError) -> bool:
    """Whether a transcript showed the row's own fix working for this error."""
    remedy = error.remedy
    is_seen = error.pattern.origin == "observed" and bool(remedy.failed and remedy.commands)
    return is_seen and remedy.key == first.remedy.key


def _may_be_shared(pattern: Pattern) -> bool:
    """`share` refuses what is stale, and some of what an agent or a report merely claims."""
    return not pattern.reason and pattern.origin in ("observed", "person")


def _has_fix(file: LessonFile, error: AdvisedError, local: LocalProject) -> bool:
    redactor = Redactor.of(local.settings) if local.settings else Redactor()
    scrub = Scrubber((local.project.root, str(local.checkout)), redactor)
    said: str = file.entry["fix"]
    return said.startswith(scrub.advice(fix_of(error.remedy)).rstrip("."))
