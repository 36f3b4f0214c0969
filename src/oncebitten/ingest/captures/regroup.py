"""Give stored failures today's fingerprints, and move what people said of them along."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from oncebitten.core.failure import Correction, Failure, StoredFailure
from oncebitten.core.skipped import Skipped
from oncebitten.diagnose import fingerprint
from oncebitten.ingest.captures.edits import align_files
from oncebitten.ingest.captures.failures import as_it_is_known, reread
from oncebitten.ingest.intake import Intake, ingest
from oncebitten.ingest.joins import apart
from oncebitten.lessons.findings import is_finding
from oncebitten.store import failures, ledgers, verdicts
from oncebitten.store.database import Database
from oncebitten.store.fast.failures import has_older_than

#: A failure as it is stored, and as it reads now.
Rereading = tuple[StoredFailure, Failure]
#: A project's id and a fingerprint.
_Place = tuple[int, str]


@dataclass(slots=True)
class Regrouped:
    failures: int = 0
    #: How many have a different diagnosis, and how many of those a different fingerprint.
    changed: int = 0
    regrouped: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    @staticmethod
    def of(found: Sequence[Rereading]) -> Regrouped:
        return Regrouped(len(found), sum(map(_differs, found)), sum(map(_moves, found)))

    def add(self, other: Regrouped) -> None:
        """Count the changes of an earlier pass over the same failures."""
        self.changed += other.changed
        self.regrouped += other.regrouped
        self.skipped += other.skipped


def rereadings(found: Iterable[StoredFailure]) -> list[Rereading]:
    calls = (stored for stored in found if not is_finding(stored.failure))
    return [(stored, as_it_is_known(reread(stored.failure))) for stored in calls]


def upgrade(database: Database) -> Regrouped:
    """Regroup the failures whose fingerprints are of an older version, if there are any."""
    with database.read() as connection:
        if not has_older_than(connection, fingerprint.VERSION):
            return Regrouped()
    with database.write() as connection:
        outdated = failures.older_than(connection, fingerprint.VERSION)
        found = rereadings(outdated)
        findings = [(one, one.failure) for one in outdated if is_finding(one.failure)]
        affected = regroup(connection, found + findings)
    return replace(Regrouped.of(found), skipped=align_files(database, affected))


def regroup(connection: Connection, found: Sequence[Rereading]) -> set[str]:
    """Store the new readings. Gives the ids of the failures whose files now need aligning."""
    found = [*found, *_of_folded(connection, found)]
    # Apart, so that each joined project's own verdicts follow its own failures.
    moving = {pair[0].project_id for pair in found if _moves(pair)}
    with apart(connection, moving) as groups, ingest(connection, is_regrouped=True) as intake:
        if groups:
            own = failures.with_ids(connection, (stored.failure.id for stored, _ in found))
            found = [(own[stored.failure.id], new) for stored, new in found]
        return _regroup(intake, [(stored, as_it_is_known(new)) for stored, new in found])


def _of_folded(connection: Connection, found: Sequence[Rereading]) -> list[Rereading]:
    """Unfold the failures whose heirs read differently now, and have them read likewise."""
    heirs = {p[0].failure.id: replace(p[0], failure=p[1]) for p in found if _differs(p)}
    theirs = [one for one in failures.unfold(connection, "id", heirs) if one.folded_into in heirs]
    copies = failures.with_ids(connection, (one.failure_id for one in theirs))
    return [
        (copies[one.failure_id], one.copy_of(heirs[one.folded_into]).failure)
        for one in theirs
        if one.failure_id in copies
    ]


def _regroup(intake: Intake, found: Sequence[Rereading]) -> set[str]:
    connection = intake.connection
    moved = [pair for pair in found if _moves(pair)]
    before = _members_before(connection, moved)
    changed = [replace(pair[0], failure=pair[1]) for pair in found if _differs(pair)]
    intake.save_failures(changed)
    outdated = (s.failure.id for s, _ in found if s.fingerprint_version != fingerprint.VERSION)
    failures.update(connection, outdated, fingerprint_version=fingerprint.VERSION)
    verdicts.remove_corrections(connection, (stored.failure.id for stored, _ in moved))
    for stored, failure in moved:
        if stored.correction:
            own = replace(stored.correction, fingerprint=failure.problem.fingerprint)
            verdicts.save_correction(connection, stored.project_id, failure.id, own)
    current = failures.with_ids(connection, (one for ids in before.values() for one in ids))
    after = {place: [current[one] for one in ids] for place, ids in before.items()}
    for place, members in after.items():
        heirs = list(dict.fromkeys(one.failure.problem.fingerprint for one in members))
        if heirs and heirs != [place[1]]:
            _move_marks(connection, place, heirs)
            if place[1] not in heirs:
                ledgers.follow(connection, *place, heirs[0])
    rehomed = _move_pattern_corrections(connection, after)
    intake.touched |= _move_merges(connection, after)
    return rehomed | {failure.id for _, failure in moved}


def _moves(pair: Rereading) -> bool:
    return pair[0].failure.problem.fingerprint != pair[1].problem.fingerprint


def _differs(pair: Rereading) -> bool:
    old, new = pair[0].failure, pair[1]
    return vars(old.problem) != vars(new.problem) or replace(new, problem=old.problem) != old


def _members_before(connection: Connection, moved: Sequence[Rereading]) -> dict[_Place, list[str]]:
    """The ids of the failures, the latest first, under each fingerprint that loses or gains one."""
    places = {
        (stored.project_id, failure.problem.fingerprint)
        for stored, new in moved
        for failure in (stored.failure, new)
    }
    return {place: failures.ids_with_fingerprint(connection, *place) for place in sorted(places)}


def _move_marks(connection: Connection, place: _Place, heirs: Sequence[str]) -> None:
    """Each part of a pattern that splits keeps its marks."""
    marks = verdicts.marks_on(connection, place[0], [place[1]])
    verdicts.remove(connection, marks)
    moved = (mark._replace(target=heir) for mark in marks for heir in heirs)
    verdicts.save(connection, moved, overwrite=False)


def _move_pattern_corrections(
    connection: Connection, after: dict[_Place, list[StoredFailure]]
) -> set[str]:
    """Move patterns' corrections to the new fingerprints. Return the failures that got one.

    Each part of a pattern that splits keeps its correction. Where patterns join, a person's latest
    wins, and each of the others moves to one of its own failures.
    """
    claims: dict[_Place, list[tuple[Correction, list[StoredFailure]]]] = {}
    for place, correction in verdicts.pattern_corrections(connection).items():
        if place in after:
            verdicts.save_correction(
                connection, place[0], verdicts.WHOLE_PATTERN, replace(correction, text="")
            )
            for new in {stored.failure.problem.fingerprint for stored in after[place]}:
                heirs = [one for one in after[place] if one.failure.problem.fingerprint == new]
                claim = replace(correction, fingerprint=new), heirs
                claims.setdefault((place[0], new), []).append(claim)
    rehomed = set()
    for (project_id, _), rivals in claims.items():
        (standing, _), *others = sorted(rivals, key=lambda one: (one[0].by_agent, -one[0].at))
        verdicts.save_correction(connection, project_id, verdicts.WHOLE_PATTERN, standing)
        for correction, heirs in others:
            free = [stored for stored in heirs if not stored.correction]
            if free and correction.text != standing.text:
                heir = min(free, key=lambda stored: bool(stored.file)).failure
                own = replace(correction, command=heir.command)
                verdicts.save_correction(connection, project_id, heir.id, own)
                rehomed.add(heir.id)
    return rehomed


def _move_merges(connection: Connection, after: dict[_Place, list[StoredFailure]]) -> set[str]:
    """Move merges to the new fingerprints, and return the ids of the sessions affected."""
    groups = {
        (p[0], group) for p, group in verdicts.merged_groups(connection).items() if p in after
    }
    for project_id, group in groups:
        verdicts.unmerge(connection, project_id, group[0])
    members: list[_Place] = []
    for project_id, group in sorted(groups):
        heirs: list[str] = []
        for old in group:
            theirs = after.get((project_id, old), ())
            heirs += [stored.failure.problem.fingerprint for stored in theirs] or [old]
        verdicts.merge(connection, project_id, list(dict.fromkeys(heirs)))
        members.append((project_id, heirs[0]))
    return {one.session_id for place in members for one in failures.of_pattern(connection, *place)}
