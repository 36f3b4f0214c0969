"""Find the fixes on which no person has ruled, and record a ruling so that it can be undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection

from oncebitten.browse.agent_answers import hint_for
from oncebitten.browse.subjects import find, own_failures
from oncebitten.config.origin import Origin
from oncebitten.core.failure import Correction, StoredFailure
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Mark, Pattern
from oncebitten.core.project import Project
from oncebitten.core.remedy import Remedy
from oncebitten.core.text import clean
from oncebitten.curation import approve, correct, invalidate
from oncebitten.curation.approve import Request
from oncebitten.fixes.approval import remedy_of, seal_of
from oncebitten.fixes.risks import risk_of
from oncebitten.lessons import llm_texts, patterns
from oncebitten.lessons.confidence import recency
from oncebitten.lessons.lesson import Hint as Hint
from oncebitten.lessons.memory import seals_of
from oncebitten.lessons.publish.files import republish
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import failures, projects, verdicts
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.verdicts import Verdict

Source = Literal["observed", "reported", "agent", "llm", "repository"]
#: A fix that the evidence has passed over is less likely to be worth a ruling.
_UNPROVEN_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Proposal:
    """One fix of one pattern."""

    pattern: Pattern
    source: Source
    #: Why it is unsafe to advise unasked, if it is.
    risk: str | None
    #: Each failure that it is said to have fixed, the latest first, with its wording there.
    cases: list[tuple[StoredFailure, Remedy]] = field(default_factory=list)

    @property
    def stored(self) -> StoredFailure:
        return self._shown[0]

    @property
    def advice(self) -> str:
        return self._shown[1].advice

    @property
    def remedies(self) -> list[Remedy]:
        return [remedy for _, remedy in self.cases]

    @property
    def request(self) -> Request:
        """The approval request for this fix."""
        return Request(self.stored, self.remedies)

    @property
    def sessions(self) -> int:
        return len({stored.session_id for stored, _ in self.cases})

    @property
    def name(self) -> tuple[str, ...]:
        """A key that identifies the proposal when it is read again."""
        command = self.stored.failure.command if self.pattern.weak else ""
        return self.pattern.id, self.source, self.risk or "", self.advice, command

    @property
    def is_withheld(self) -> bool:
        return bool(self.risk) or self.source == "repository"

    @property
    def is_solution(self) -> bool:
        return self.advice == self.pattern.solution and not self.is_withheld

    @property
    def is_learned(self) -> bool:
        return self.source in ("observed", "reported")

    def value(self, now: float) -> float:
        """Its rank: sessions that met the error plus wasted calls, decaying with age."""
        pattern = self.pattern
        worth = (pattern.occurrences + pattern.wasted_calls) * recency(now - pattern.last_seen)
        is_unproven = not (self.is_solution or self.is_withheld or self.source == "agent")
        return round(worth * (_UNPROVEN_SHARE if is_unproven else 1), 4)

    @property
    def _shown(self) -> tuple[StoredFailure, Remedy]:
        served = (case for case in self.cases if case[1].advice == self.pattern.solution)
        return next(served, self.cases[0])


def waiting(database: Database, project: Project | None, now: float) -> list[Proposal]:
    """The undecided fixes of one project, or of all, the most valuable first."""
    if not database.exists():
        return []
    found: list[Proposal] = []
    with database.read() as connection:
        groups, marked = verdicts.merged_groups(connection), _marks(connection)
        members = defaultdict(list)
        for stored in own_failures(connection, project):
            place = stored.project_id, stored.failure.problem.fingerprint
            members[place[0], groups.get(place, place[1:])[0]].append(stored)
        for project_id in project_ids(connection, project):
            written = _written_by_llm(connection, project_id)
            for pattern in patterns.of_projects(connection, [project_id], now):
                place = project_id, pattern.fingerprint
                found += _undecided(pattern, members[place], written, marked.get(place, ()))
    return sorted(found, key=lambda one: -one.value(now))


def waiting_beside(database: Database, proposal: Proposal, now: float) -> list[Proposal]:
    """The undecided fixes of this proposal's pattern, read afresh. They may include it."""
    place = proposal.stored.project_id, proposal.pattern.fingerprint
    with database.read() as connection:
        members = failures.of_pattern(connection, *place)
        written, marked = _written_by_llm(connection, place[0]), _marks(connection)
        return [
            one
            for _, pattern in patterns.with_prefix(connection, [place[0]], place[1], now)
            for one in _undecided(pattern, members, written, marked.get(place, ()))
        ]


def _marks(connection: Connection) -> dict[tuple[int, str], list[Mark]]:
    """The marks of each pattern, including those of the fingerprints merged into it."""
    groups = verdicts.merged_groups(connection)
    found: dict[tuple[int, str], list[Mark]] = defaultdict(list)
    for place, some in verdicts.marks_by_pattern(connection).items():
        found[place[0], groups.get(place, place[1:])[0]] += some
    return found


def _written_by_llm(connection: Connection, project_id: int) -> dict[tuple[str, str], str]:
    """The LLM's solutions, by session and fingerprint."""
    found = llm_texts.analyses_of_project(connection, project_id).items()
    return {(place[0], place[2]): one.solution for place, one in found if one.solution}


def _undecided(
    pattern: Pattern,
    members: Sequence[StoredFailure],
    written: Mapping[tuple[str, str], str],
    marked: Sequence[Mark],
) -> list[Proposal]:
    """A pattern's fixes to review.

    These are all that are withheld or an agent's, and the one that is advised, or else the
    likeliest.
    """
    if any(mark.kind == "invalid" for mark in marked):
        return []
    gone = {mark.advice for mark in marked if mark.kind == "gone"}
    found: dict[tuple[object, ...], Proposal] = {}
    for stored in _uncorrected(pattern, members):
        said = written.get((stored.session_id, pattern.fingerprint))
        for source, remedy in _fixes(stored, said):
            if remedy.advice in stored.rejected or remedy.advice in gone:
                continue
            risk = risk_of(remedy)
            # A risky fix is approved to the letter, and a weak error's for one command.
            name = source, risk, remedy.advice if risk else remedy.key
            command = stored.failure.command if pattern.weak else ""
            proposal = found.setdefault((*name, command), Proposal(pattern, source, risk))
            if not (risk and seal_of(remedy) in stored.approved):
                proposal.cases.append((stored, remedy))
    standing = [one for one in found.values() if one.cases]
    asked = [one for one in standing if one.is_withheld or one.source == "agent"]
    others = [one for one in standing if not (one.is_withheld or one.source == "agent")]
    if pattern.solution:
        others = [one for one in others if one.is_solution]
    others = sorted(others, key=lambda one: (one.source == "llm", -one.sessions))[:1]
    return [one for one in others if not _is_approved(one)] + asked


def _is_approved(proposal: Proposal) -> bool:
    """Whether any case of a safe fix is approved: its commands differ between sessions."""
    return any(seals_of(remedy) & stored.approved for stored, remedy in proposal.cases)


def _uncorrected(pattern: Pattern, members: Sequence[StoredFailure]) -> list[StoredFailure]:
    """The failures that no person's correction covers. One takes precedence over all fixes."""
    given = (
        one for stored in members for one in (stored.served_correction, stored.pattern_correction)
    )
    settled = {one.command for one in given if one and not one.by_agent}
    if pattern.weak:
        return [stored for stored in members if stored.failure.command not in settled]
    return [] if pattern.origin == "person" else list(members)


def _fixes(stored: StoredFailure, written: str | None) -> Iterator[tuple[Source, Remedy]]:
    failure, note = stored.failure, stored.served_correction
    if stored.correction and stored.correction is not note:
        yield "repository", remedy_of(stored.correction)
    if note and note.by_agent and (note.command == failure.command or not failure.problem.weak):
        yield "agent", remedy_of(note)
    if not failure.fix and written and not failure.problem.weak:
        yield "llm", remedy_of(Correction("", written, failure.at))
    # What came after an error that has many causes is no advice.
    if (remedy := failure.fix and failure.fix.remedy) and (
        remedy.reported or not failure.problem.weak
    ):
        yield "reported" if remedy.reported else "observed", remedy


# Record a person's ruling on a proposed or withheld fix, in a way that can be taken back.


@dataclass(frozen=True, slots=True)
class Ruling:
    proposal: Proposal
    warnings: list[str]
    #: The verdicts that it stored, and those that it replaced or removed.
    stored: set[Verdict]
    replaced: set[Verdict]


class Review:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self.database, self.clock = database, clock
        self._folders = Folders()

    def told(self, proposal: Proposal) -> Hint | None:
        """What an agent that met its error now would be told."""
        return hint_for(proposal.stored.failure, self._origin(proposal), self.clock())

    def becomes_correction(self, proposal: Proposal) -> bool:
        """Whether approving it must store a correction, as nothing less would get it served.

        A correction is given for every command that meets the error, and no evidence changes it. A
        learned fix is better left with its conditions and its record, and a risky one where
        `approve --revoke` can reach it.
        """
        if proposal.risk:
            return proposal.source == "llm"
        return not (proposal.is_learned and proposal.is_solution)

    def risk_in(self, proposal: Proposal, text: str) -> str | None:
        """The risk in a correction that a person has typed. Raises if it can't be stored."""
        redactor = self._folders.redactor(self._origin(proposal).project.root)
        correct.storable(clean(text).strip(), redactor)
        return risk_of(remedy_of(Correction("", clean(text), 0)))

    def approve(self, proposal: Proposal) -> Ruling:
        if self.becomes_correction(proposal):
            return self.correct(proposal, proposal.advice)
        before = self._verdicts(proposal)
        is_served = approve.approve(self.database, proposal.request, self.clock())
        warnings = [] if is_served or not proposal.risk else [approve.TOO_THIN]
        return self._ruling(proposal, before, warnings)

    def correct(self, proposal: Proposal, text: str) -> Ruling:
        before, now = self._verdicts(proposal), self.clock()
        # A weak error's correction is for one command, so it goes with that command's failure.
        pattern = proposal.pattern
        subject = proposal.stored if pattern.weak else find(self.database, pattern.id, now)
        done = correct.correct(self.database, subject, text, now)
        return self._ruling(proposal, before, done.warnings)

    def reject(self, proposal: Proposal) -> Ruling:
        before, wordings = self._verdicts(proposal), {one.advice for one in proposal.remedies}
        invalidate.reject(self.database, proposal.stored, wordings, self.clock())
        return self._ruling(proposal, before, [])

    def undo(self, ruling: Ruling) -> None:
        stored, now = ruling.proposal.stored, self.clock()
        if any(one.detail == stored.failure.id for one in ruling.stored | ruling.replaced):
            self._restore_file(stored)
        with self.database.write() as connection:
            verdicts.remove(connection, ruling.stored)
            verdicts.save(connection, ruling.replaced)
        refresh(self.database, now)
        republish(self.database)

    def _restore_file(self, was: StoredFailure) -> None:
        """Put the earlier correction back in a capture's file, which overrides the database."""
        with self.database.read() as connection:
            found = failures.with_ids(connection, [was.failure.id])
        for stored in (one for one in found.values() if one.correction):
            correct.correct(self.database, stored, "", self.clock())
            if old := was.correction:
                authority = {"is_global": old.is_global, "by_agent": old.by_agent}
                correct.correct(self.database, was, old.text, old.at, **authority)

    def _ruling(self, proposal: Proposal, before: set[Verdict], warnings: list[str]) -> Ruling:
        after = self._verdicts(proposal)
        warnings = warnings + republish(self.database)
        return Ruling(proposal, warnings, after - before, before - after)

    def _verdicts(self, proposal: Proposal) -> set[Verdict]:
        project_id = proposal.stored.project_id
        with self.database.read() as connection:
            group = verdicts.group_of(connection, project_id, proposal.pattern.fingerprint)
            subjects = (*group, *(seal for one in proposal.remedies for seal in seals_of(one)))
            return set(verdicts.about(connection, {(project_id, one) for one in subjects}).values())

    def _origin(self, proposal: Proposal) -> Origin:
        with self.database.read() as connection:
            project = projects.all_projects(connection)[proposal.stored.project_id]
        return Origin(project, self._folders.settings(project.root), home_folder())
