"""Store the corrections, marks, merges and approvals in an upload, as far as its token allows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from oncebitten.core.failure import MAX_CORRECTION_CHARS, StoredFailure
from oncebitten.core.pattern import kind_in, slot_of
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import remedy_of
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.ingest.deduplicate import withdraw
from oncebitten.ingest.uploads.checks import Admitted, Sender
from oncebitten.ingest.uploads.format import PatternPart, Received
from oncebitten.lessons.hints import ALL_ADVICE, MAX_HINT_CHARS
from oncebitten.lessons.learnings import rebuild_patterns_learnings
from oncebitten.store import failures
from oncebitten.store.verdicts import corrections, slots
from oncebitten.store.verdicts.slots import APPROVAL, CORRECTION, MARK, MERGE, Author, Slot, Values

_MAX_REASON_CHARS = 400
_ADMINS_MARKS = ("invalid", "rejected", "gone")


def replace_verdicts(
    connection: Connection,
    admitted: Admitted,
    project_ids: Mapping[str, int],
    sender: Sender,
    received: Received,
) -> None:
    """What the sender said before of these subjects, and says no longer, is taken back."""
    upload = admitted.upload
    patterns = {(project_ids[one.project], one.fingerprint): one for one in upload.patterns}
    seals = {(project_ids[one.project], one.seal): one.is_approved for one in upload.approvals}
    if not (subjects := {*patterns, *seals}):
        return
    wanted = dict(_corrections(connection, admitted, patterns, sender))
    for place, part in patterns.items():
        wanted |= _marks(admitted, place, part, sender)
        if part.merged_into:
            wanted[Slot(MERGE, *place)] = {"merged_into": part.merged_into}
    wanted |= {Slot(APPROVAL, *place): {} for place, is_approved in seals.items() if is_approved}
    allowed = _allowed(connection, wanted, patterns, sender)
    held = slots.about(connection, subjects)
    own = _own(connection, held, sender)
    signed = {
        slot: values
        for slot, values in allowed.items()
        if slot not in held or slot in own or _overrules(slot, values, held[slot])
    }
    # Unsigned, since whoever repeats an objection must not be able to take back another's.
    repeated = {
        slot: held[slot] | {"created_at": max(held[slot]["created_at"], values["created_at"])}
        for slot, values in allowed.items()
        if slot.kind == MARK and slot not in signed and values["advice"] == held[slot]["advice"]
    }
    gone = own - set(allowed)
    slots.remove(connection, gone)
    slots.save(connection, signed | repeated)
    who = sender.host, sender.agent or ""
    authors = {slot: Author(*who, slots.seal_of(values)) for slot, values in signed.items()}
    slots.save_authors(connection, authors)
    for slot in (*gone, *signed):
        if slot.kind == MERGE and held.get(slot) != signed.get(slot):
            rebuild_patterns_learnings(connection, slot.project_id, slot.subject)
    received.verdicts = len(signed) + len(repeated) + len(gone)
    received.dropped = len(wanted) - len(signed) - len(repeated)


def part_from_failures(
    connection: Connection, leaving: Sequence[StoredFailure], sender: Sender
) -> None:
    """Someone else's correction of a failure that is about to go passes to its pattern."""
    corrected = {
        Slot(CORRECTION, one.project_id, one.failure.problem.fingerprint, one.failure.id): one
        for one in leaving
        if one.correction
    }
    own = _own(connection, slots.about(connection, {s[1:3] for s in corrected}), sender)
    for slot, stored in corrected.items():
        # A claim must not take the place of what is said of the pattern.
        is_outranked = (
            stored.pattern_correction and stored.correction and stored.correction.by_agent
        )
        if slot not in own and not is_outranked:
            withdraw(connection, stored)


def _corrections(
    connection: Connection,
    admitted: Admitted,
    patterns: Mapping[tuple[int, str], PatternPart],
    sender: Sender,
) -> Iterator[tuple[Slot, Values]]:
    """Of two for one slot, the one that is to stand comes last."""
    given = [(place, one) for place, part in patterns.items() for one in part.corrections]
    stored = failures.with_ids(connection, (one.failure for _, one in given if one.failure))
    for place, one in sorted(given, key=lambda pair: (not pair[1].by_agent, pair[1].at)):
        owner, failure_id = stored.get(one.failure or ""), corrections.WHOLE_PATTERN
        is_its = owner and (owner.project_id, owner.failure.problem.fingerprint) == place
        if owner and is_its and sender.agent in (None, owner.agent):
            failure_id = owner.failure.id
        yield (
            Slot(CORRECTION, *place, failure_id),
            {
                "text": redacted_advice(one.text, admitted.redactor, by_person=not one.by_agent),
                "command": admitted.redactor.command(one.command),
                "created_at": round(min(one.at, admitted.horizon), 3),
                "by_agent": one.by_agent or not sender.is_admin,
                "is_global": one.is_global,
                "is_from_file": False,
            },
        )


def _marks(
    admitted: Admitted, place: tuple[int, str], part: PatternPart, sender: Sender
) -> dict[Slot, Values]:
    found = {}
    for mark in sorted(part.marks, key=lambda mark: mark.at):
        kind, reason = mark.kind, redacted_advice(mark.reason, admitted.redactor, by_person=False)
        if kind in _ADMINS_MARKS and not sender.is_admin:
            kind, reason = "disputed", f"a host objects: {reason}"
        advice = admitted.redactor.for_advice(by_person=True).text(mark.advice)
        advice = shorten(advice, MAX_HINT_CHARS)
        found[Slot(MARK, *place, slot_of(kind, advice))] = {
            "created_at": round(min(mark.at, admitted.horizon), 3),
            "reason": shorten(reason, _MAX_REASON_CHARS),
            "advice": advice,
        }
    return found


def _allowed(
    connection: Connection,
    wanted: Mapping[Slot, Values],
    patterns: Collection[tuple[int, str]],
    sender: Sender,
) -> dict[Slot, Values]:
    """Nothing is kept of a pattern without a failure, where nobody could see it."""
    seen = slots.with_failures(connection, patterns)
    beyond_dispute = {"", ALL_ADVICE}
    if any(slot.detail == "disputed" for slot in wanted):
        given = (one for _, one in corrections.all_corrections(connection) if not one.by_agent)
        beyond_dispute |= {remedy_of(one).advice for one in given}
    return {
        slot: values
        for slot, values in wanted.items()
        if (sender.is_admin or not _needs_admin(slot, values))
        and (slot.kind == APPROVAL or slot[1:3] in seen)
        and (slot.kind != CORRECTION or 0 < len(values["text"]) <= MAX_CORRECTION_CHARS)
        and (slot.detail != "disputed" or values["advice"] not in beyond_dispute)
    }


def _own(connection: Connection, held: Mapping[Slot, Values], sender: Sender) -> set[Slot]:
    authors = slots.authors(connection, {slot[1:3] for slot in held})
    return {
        slot
        for slot, values in held.items()
        if (author := authors.get(slot))
        and (author.host, author.seal) == (sender.host, slots.seal_of(values))
        and sender.agent in (None, author.agent)
        and (sender.is_admin or not _needs_admin(slot, values))
    }


def _overrules(slot: Slot, new: Values, held: Values) -> bool:
    """A person's word takes the place of an agent's, and of an earlier person's."""
    is_later = new.get("created_at", 0) > held.get("created_at", 0)
    return _needs_admin(slot, new) and (is_later or not _needs_admin(slot, held))


def _needs_admin(slot: Slot, values: Values) -> bool:
    if slot.kind == CORRECTION:
        return not values["by_agent"]
    return slot.kind != MARK or kind_in(slot.detail) in _ADMINS_MARKS
