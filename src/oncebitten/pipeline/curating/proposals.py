"""Find the fixes on which no person has ruled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection

from oncebitten.model.confidence import recency
from oncebitten.model.correction import Correction
from oncebitten.model.failure import StoredFailure
from oncebitten.model.mark import Mark
from oncebitten.model.pattern import Pattern
from oncebitten.model.project import Project
from oncebitten.model.remedy import Remedy
from oncebitten.pipeline.curating.approving import Request
from oncebitten.pipeline.looking.browsing import own_failures
from oncebitten.recall.risks import risk_of
from oncebitten.recall.vetting import remedy_of, seal_of
from oncebitten.store.database import Database
from oncebitten.store.plain.projects import project_ids
from oncebitten.store.rows import analyses, failures, marks, merges, patterns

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
        """What approving it would be of."""
        return Request(self.stored, self.remedies)

    @property
    def sessions(self) -> int:
        return len({stored.session_id for stored, _ in self.cases})

    @property
    def name(self) -> tuple[str, ...]:
        """Equal for two readings of one proposal."""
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
        """Sessions that met the error, and calls that its repeats cost, fading with age."""
        pattern = self.pattern
        worth = (pattern.occurrences + pattern.wasted_calls) * recency(now - pattern.last_seen)
        is_unproven = not (self.is_solution or self.is_withheld or self.source == "agent")
        return round(worth * (_UNPROVEN_SHARE if is_unproven else 1), 4)

    @property
    def _shown(self) -> tuple[StoredFailure, Remedy]:
        served = (case for case in self.cases if case[1].advice == self.pattern.solution)
        return next(served, self.cases[0])


def waiting(database: Database, project: Project | None, now: float) -> list[Proposal]:
    """Those of one project, or of all, the most valuable first."""
    if not database.exists():
        return []
    found: list[Proposal] = []
    with database.read() as connection:
        groups, marked = merges.groups(connection), _marks(connection)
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
    """Those of its pattern as it now is, itself among them unless it has been ruled on."""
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
    """By pattern, with those of the fingerprints that are merged into it."""
    groups = merges.groups(connection)
    found: dict[tuple[int, str], list[Mark]] = defaultdict(list)
    for place, some in marks.by_pattern(connection).items():
        found[place[0], groups.get(place, place[1:])[0]] += some
    return found


def _written_by_llm(connection: Connection, project_id: int) -> dict[tuple[str, str], str]:
    """Solutions, by session and fingerprint."""
    found = analyses.of_project(connection, project_id).items()
    return {(place[0], place[2]): one.solution for place, one in found if one.solution}


def _undecided(
    pattern: Pattern,
    members: Sequence[StoredFailure],
    written: Mapping[tuple[str, str], str],
    marked: Sequence[Mark],
) -> list[Proposal]:
    """All that are withheld or an agent's, and the one that is advised, or else the likeliest."""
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
    """Of a safe fix, whose commands differ from session to session."""
    return any(seal_of(remedy) in stored.approved for stored, remedy in proposal.cases)


def _uncorrected(pattern: Pattern, members: Sequence[StoredFailure]) -> list[StoredFailure]:
    """A person's correction comes before any other fix, so it settles them all."""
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
