"""Store the corrections, marks, merges and approvals in an upload, as far as its token allows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from oncebitten.core.digest import short_id
from oncebitten.core.failure import MAX_CORRECTION_CHARS, StoredFailure
from oncebitten.core.pattern import Mark
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import remedy_of
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.ingest.deduplicate import withdraw
from oncebitten.ingest.imports.records import correction_of
from oncebitten.ingest.uploads.checks import Admitted, Sender
from oncebitten.ingest.uploads.format import PatternPart, Received
from oncebitten.lessons.learnings import rebuild_patterns_learnings
from oncebitten.lessons.lesson import MAX_HINT_CHARS
from oncebitten.lessons.lookup import ALL_ADVICE
from oncebitten.store import failures, verdicts
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.fast.failures import Place
from oncebitten.store.schema import upload_authors
from oncebitten.store.verdicts import Verdict

_MAX_REASON_CHARS = 400
_ADMINS_MARKS = ("invalid", "rejected", "gone")
#: What an author's seal covers: not the time, which moves on when an objection is repeated. Seals
#: are stored, so these names and their order must stay.
_SEALED = {
    "correction": ("by_agent", "command", "is_from_file", "is_global", "text"),
    "mark": ("advice", "reason"),
    "merge": ("merged_into",),
    "approval": (),
}


def replace_verdicts(
    connection: Connection,
    admitted: Admitted,
    project_ids: Mapping[str, int],
    sender: Sender,
    received: Received,
) -> None:
    """Store the upload's verdicts, and remove the sender's earlier ones that it now omits."""
    upload = admitted.upload
    patterns = {(project_ids[one.project], one.fingerprint): one for one in upload.patterns}
    seals = {(project_ids[one.project], one.seal): one.is_approved for one in upload.approvals}
    if not (subjects := {*patterns, *seals}):
        return
    given = list(_corrections(connection, admitted, patterns, sender))
    for place, part in patterns.items():
        given += _marks(admitted, place, part, sender)
        if part.merged_into:
            given.append(Verdict("merge", *place, merged_into=part.merged_into))
    given += [Verdict("approval", *place) for place, is_approved in seals.items() if is_approved]
    wanted = {one.key: one for one in given}  # of two with one key, the last stands
    allowed = {one.key: one for one in _allowed(connection, wanted.values(), patterns, sender)}
    held = verdicts.about(connection, subjects)
    own = _removable_by(connection, held.values(), sender)
    signed, repeated = [], []
    for key, new in allowed.items():
        old = held.get(key)
        if old is None or old in own or _overrules(new, old):
            signed.append(new)
        elif new.kind == "mark" and new.advice == old.advice:
            # No author is recorded, or repeating an objection would let the sender take back
            # another's.
            repeated.append(old._replace(created_at=max(old.at, new.at)))
    gone = [one for one in own if one.key not in allowed]
    verdicts.remove(connection, gone)
    verdicts.save(connection, signed + repeated)
    _replace_authors(connection, gone, signed, sender)
    for one in gone + [new for new in signed if new != held.get(new.key)]:
        if one.kind == "merge":
            rebuild_patterns_learnings(connection, *one.place)
    received.verdicts = len(signed) + len(repeated) + len(gone)
    received.dropped = len(wanted) - len(signed) - len(repeated)


def part_from_failures(
    connection: Connection, leaving: Sequence[StoredFailure], sender: Sender
) -> None:
    """Before failures are removed, move others' corrections of them to their patterns."""
    corrected = {
        Verdict.of_correction(one.project_id, one.failure.id, one.correction): one
        for one in leaving
        if one.correction
    }
    own = _removable_by(connection, corrected, sender)
    for verdict, stored in corrected.items():
        # An agent's claim must not replace the pattern's correction.
        is_outranked = stored.pattern_correction and verdict.by_agent
        if verdict not in own and not is_outranked:
            withdraw(connection, stored)


def _corrections(
    connection: Connection,
    admitted: Admitted,
    patterns: Mapping[Place, PatternPart],
    sender: Sender,
) -> Iterator[Verdict]:
    """Yield the upload's corrections: agents' before persons', and each oldest first."""
    given = [(place, one) for place, part in patterns.items() for one in part.corrections]
    stored = failures.with_ids(connection, (one.failure for _, one in given if one.failure))
    for place, one in sorted(given, key=lambda pair: (not pair[1].by_agent, pair[1].at)):
        owner, failure_id = stored.get(one.failure or ""), verdicts.WHOLE_PATTERN
        is_its = owner and (owner.project_id, owner.failure.problem.fingerprint) == place
        if owner and is_its and sender.agent in (None, owner.agent):
            failure_id = owner.failure.id
        correction = replace(
            correction_of(one, admitted.redactor),
            fingerprint=place[1],
            at=round(min(one.at, admitted.horizon), 3),
            by_agent=one.by_agent or not sender.is_admin,
        )
        yield Verdict.of_correction(place[0], failure_id, correction)


def _marks(
    admitted: Admitted, place: Place, part: PatternPart, sender: Sender
) -> Iterator[Verdict]:
    """Yield a pattern's marks, oldest first. A non-admin's are at most disputes."""
    for mark in sorted(part.marks, key=lambda mark: mark.at):
        kind, reason = mark.kind, redacted_advice(mark.reason, admitted.redactor, by_person=False)
        if kind in _ADMINS_MARKS and not sender.is_admin:
            kind, reason = "disputed", f"a host objects: {reason}"
        advice = admitted.redactor.for_advice(by_person=True).text(mark.advice)
        texts = shorten(reason, _MAX_REASON_CHARS), shorten(advice, MAX_HINT_CHARS)
        yield Verdict.of_mark(*place, Mark(kind, round(min(mark.at, admitted.horizon), 3), *texts))


def _allowed(
    connection: Connection, wanted: Collection[Verdict], patterns: Collection[Place], sender: Sender
) -> list[Verdict]:
    """The verdicts that the sender may store.

    A pattern with no failure gets none: nobody could see them.
    """
    seen = failures.places_among(connection, patterns)
    beyond_dispute = {"", ALL_ADVICE}
    if any(one.detail == "disputed" for one in wanted):
        given = (one for _, one in verdicts.served_corrections(connection) if not one.by_agent)
        beyond_dispute |= {remedy_of(one).advice for one in given}
    return [
        one
        for one in wanted
        if (sender.is_admin or not _needs_admin(one))
        and (one.kind == "approval" or one.place in seen)
        and (one.kind != "correction" or 0 < len(one.text) <= MAX_CORRECTION_CHARS)
        and (one.detail != "disputed" or one.advice not in beyond_dispute)
    ]


def _overrules(new: Verdict, held: Verdict) -> bool:
    """Whether `new` replaces `held`: a person's replaces an agent's, or an earlier person's."""
    return _needs_admin(new) and (new.at > held.at or not _needs_admin(held))


def _needs_admin(verdict: Verdict) -> bool:
    if verdict.kind == "correction":
        return not verdict.by_agent
    return verdict.kind != "mark" or verdict.mark.kind in _ADMINS_MARKS


# Who sent each verdict, and so may take it back.


def _removable_by(
    connection: Connection, held: Collection[Verdict], sender: Sender
) -> set[Verdict]:
    """The verdicts in `held` that the sender may take back."""
    sent = select(upload_authors).filter_by(host=sender.host)
    seals: dict[tuple[object, ...], str] = {
        (row.subject, row.project_id, row.slot): row.seal
        for batch in in_batches(one.target for one in held)
        for row in connection.execute(sent.where(upload_authors.c.subject.in_(batch)))
        if sender.agent in (None, row.agent_name)
    }
    return {
        one
        for one in held
        if seals.get(tuple(_author_key(one).values())) == _seal_of(one)
        and (sender.is_admin or not _needs_admin(one))
    }


def _replace_authors(
    connection: Connection, gone: Iterable[Verdict], signed: Iterable[Verdict], sender: Sender
) -> None:
    for one in gone:
        connection.execute(upload_authors.delete().filter_by(**_author_key(one)))
    author = {"host": sender.host, "agent_name": sender.agent or ""}
    rows = [_author_key(one) | author | {"seal": _seal_of(one)} for one in signed]
    upsert(connection, upload_authors, rows)


def _author_key(one: Verdict) -> dict[str, object]:
    return {"subject": one.target, "project_id": one.project_id, "slot": f"{one.kind}:{one.detail}"}


def _seal_of(verdict: Verdict) -> str:
    return short_id(ascii([(name, getattr(verdict, name)) for name in _SEALED[verdict.kind]]))
