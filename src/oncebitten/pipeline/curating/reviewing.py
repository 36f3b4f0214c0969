"""Record a person's ruling on a proposed or withheld fix, in a way that can be taken back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from oncebitten.model.correction import Correction
from oncebitten.model.failure import StoredFailure
from oncebitten.pipeline.advising.consulting import hint_for
from oncebitten.pipeline.capturing.folders import Folders
from oncebitten.pipeline.curating import approving, correcting, invalidating
from oncebitten.pipeline.curating.proposals import Proposal
from oncebitten.pipeline.lessons.publishing import republish
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.pipeline.looking.browsing import find
from oncebitten.pipeline.origin import Origin
from oncebitten.recall.hints import Hint as Hint
from oncebitten.recall.risks import risk_of
from oncebitten.recall.vetting import remedy_of, seal_of
from oncebitten.store.database import Database
from oncebitten.store.home import home_folder
from oncebitten.store.rows import failures, merges, projects, verdicts
from oncebitten.store.rows.verdicts import Slot, Values
from oncebitten.text.clean import clean


@dataclass(frozen=True, slots=True)
class Ruling:
    proposal: Proposal
    warnings: list[str]
    #: What each slot that it changed held before. None where it was empty.
    replaced: dict[Slot, Values | None]


class Review:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self.database, self.clock = database, clock
        self._folders = Folders()

    def told(self, proposal: Proposal) -> Hint | None:
        """What an agent that met its error now would be told."""
        return hint_for(proposal.stored.failure, self._origin(proposal), self.clock())

    def becomes_correction(self, proposal: Proposal) -> bool:
        """Whether approving it takes a person's own word, as nothing less would get it served.

        A correction is given for every command that meets the error, and no evidence moves it.
        A learned fix is better left with its conditions and its record, and a risky one where
        `approve --revoke` can reach it.
        """
        if proposal.risk:
            return proposal.source == "llm"
        return not (proposal.is_learned and proposal.is_solution)

    def risk_in(self, proposal: Proposal, text: str) -> str | None:
        """Of a text that a person has typed. One that can't be stored is refused."""
        redactor = self._folders.redactor(self._origin(proposal).project.root)
        correcting.storable(clean(text).strip(), redactor)
        return risk_of(remedy_of(Correction("", clean(text), 0)))

    def approve(self, proposal: Proposal) -> Ruling:
        if self.becomes_correction(proposal):
            return self.correct(proposal, proposal.advice)
        before = self._verdicts(proposal)
        is_served = approving.approve(self.database, proposal.request, self.clock())
        warnings = [] if is_served or not proposal.risk else [approving.TOO_THIN]
        return self._ruling(proposal, before, warnings)

    def correct(self, proposal: Proposal, text: str) -> Ruling:
        before, now = self._verdicts(proposal), self.clock()
        # A weak error's correction is for one command, so it goes with that command's failure.
        pattern = proposal.pattern
        subject = proposal.stored if pattern.weak else find(self.database, pattern.id, now)
        done = correcting.correct(self.database, subject, text, now)
        return self._ruling(proposal, before, done.warnings)

    def reject(self, proposal: Proposal) -> Ruling:
        before, wordings = self._verdicts(proposal), {one.advice for one in proposal.remedies}
        invalidating.reject(self.database, proposal.stored, wordings, self.clock())
        return self._ruling(proposal, before, [])

    def undo(self, ruling: Ruling) -> None:
        stored, now = ruling.proposal.stored, self.clock()
        if any(slot.detail == stored.failure.id for slot in ruling.replaced):
            self._restore_file(stored)
        with self.database.write() as connection:
            verdicts.remove(
                connection, [slot for slot, was in ruling.replaced.items() if was is None]
            )
            held = {slot: was for slot, was in ruling.replaced.items() if was is not None}
            verdicts.save(connection, held)
        synthesize(self.database, now)
        republish(self.database, now)

    def _restore_file(self, was: StoredFailure) -> None:
        """A capture's file is the truth about its own correction."""
        with self.database.read() as connection:
            found = failures.with_ids(connection, [was.failure.id])
        for stored in (one for one in found.values() if one.correction):
            correcting.correct(self.database, stored, "", self.clock())
            if old := was.correction:
                authority = {"is_global": old.is_global, "by_agent": old.by_agent}
                correcting.correct(self.database, was, old.text, old.at, **authority)

    def _ruling(
        self, proposal: Proposal, before: dict[Slot, Values], warnings: list[str]
    ) -> Ruling:
        after = self._verdicts(proposal)
        changed = (slot for slot in before | after if before.get(slot) != after.get(slot))
        warnings = warnings + republish(self.database, self.clock())
        return Ruling(proposal, warnings, {slot: before.get(slot) for slot in changed})

    def _verdicts(self, proposal: Proposal) -> dict[Slot, Values]:
        project_id = proposal.stored.project_id
        with self.database.read() as connection:
            group = merges.group_of(connection, project_id, proposal.pattern.fingerprint)
            subjects = (*group, *map(seal_of, proposal.remedies))
            return verdicts.about(connection, {(project_id, one) for one in subjects})

    def _origin(self, proposal: Proposal) -> Origin:
        with self.database.read() as connection:
            project = projects.all_projects(connection)[proposal.stored.project_id]
        return Origin(project, self._folders.settings(project.root), home_folder())
