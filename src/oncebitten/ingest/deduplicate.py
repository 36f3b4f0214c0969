"""Count a call once, whether the hook or a transcript saw it first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from oncebitten.core import identity
from oncebitten.core.capture import Capture
from oncebitten.core.digest import short_id
from oncebitten.core.failure import Failure, StoredFailure
from oncebitten.core.session import Session
from oncebitten.fixes.approval import seal_of
from oncebitten.redact.placeholders import holds_placeholder, is_redaction_of
from oncebitten.store import failures, verdicts
from oncebitten.store.pruned import is_copy

#: A failure as a transcript has it: its session, itself, and the keys of its call.
Call = tuple[Session, Failure, Sequence[str]]


def call_key(capture: Capture) -> str:
    if capture.call_id:
        return identity.call_id(Session(capture.client, capture.session_id), capture.call_id)
    if capture.session_id:
        return _loose_key(capture.client, capture.session_id, capture.full_chain)
    return ""


class StoredCalls:
    """What is already stored of some failed calls."""

    def __init__(self, connection: Connection, calls: Sequence[Call]) -> None:
        self._connection = connection
        keys = [key for call in calls for key in _all_keys(*call)]
        self._forgotten = verdicts.forgotten_among(connection, keys)
        self._stored: defaultdict[str, list[StoredFailure]] = defaultdict(list)
        for stored in failures.of_calls(connection, keys):
            for key in {stored.call_key, stored.failure.id}:
                self._stored[key].append(stored)
        self._forgotten_failures = [
            call[1]
            for call in calls
            if self.is_forgotten(*call) and not any(self._stored[key] for key in _all_keys(*call))
        ]

    def claim(
        self, session: Session, failure: Failure, keys: Sequence[str]
    ) -> StoredFailure | None:
        """The stored failure that this one is. Ask in the order in which the calls were made."""
        parts = [stored for key in keys for stored in self._stored[key]]
        if not parts and self._forgotten.isdisjoint(keys):
            parts = self._claim_by_command(session, failure, keys[0])
        if not self._forgotten.isdisjoint(keys):
            # What is left of a chain must not inherit the fix of the part that was removed.
            parts = [stored for stored in parts if _likeness(stored.failure, failure)[0]]
        return best_match(parts, failure) if parts else None

    def is_forgotten(self, session: Session, failure: Failure, keys: Sequence[str]) -> bool:
        return not self._forgotten.isdisjoint(_all_keys(session, failure, keys))

    def without_forgotten_attempts(self, failure: Failure) -> Failure:
        return without_attempts(failure, self._forgotten_failures)

    def _claim_by_command(
        self, session: Session, failure: Failure, key: str
    ) -> list[StoredFailure]:
        for loose_key in _all_keys(session, failure, ()):
            if parts := _take_first_call(self._stored[loose_key]):
                failures.update(self._connection, [part.failure.id for part in parts], call_key=key)
                return parts
        return []


def absorb_transcripts(
    connection: Connection, new: Sequence[tuple[Capture, StoredFailure]]
) -> set[str]:
    """Let captures that were just stored take the place of their calls' failures in transcripts.

    Gives the sessions that lost one.
    """
    waiting: defaultdict[str, list[StoredFailure]] = defaultdict(list)
    for _, stored in sorted(new, key=lambda pair: pair[1].failure.at):
        if stored.call_key:
            waiting[stored.call_key].append(stored)
    own = {stored.failure.id for _, stored in new}
    pairs = [
        (seen, waiting.pop(seen.call_key, []) or waiting.pop(seen.failure.id, []))
        for seen in failures.of_calls(connection, list(waiting))
        if not seen.file and seen.failure.id not in own
    ]
    nameless = {(c.client, c.session_id) for c, _ in new if c.session_id and not c.call_id}
    for client, session_id in nameless:
        for seen in failures.without_file(connection, session_id):
            if seen.failure.id not in own:
                loose_key = _loose_key(client, session_id, seen.failure.full_chain)
                pairs.append((seen, _take_first_call(waiting[loose_key])))
    for seen, parts in pairs:
        if parts:
            add_outcome(connection, best_match(parts, seen.failure), seen.failure)
            failures.update(connection, [part.failure.id for part in parts], call_key=seen.call_key)
            withdraw(connection, seen)
    return {seen.session_id for seen, parts in pairs if parts}


def add_outcome(
    connection: Connection,
    stored: StoredFailure,
    failure: Failure,
    calls: Container[str] | None = None,
) -> bool:
    """Store what came after a failure, if this sighting knows more of that. Say whether it did.

    With the `calls` of its own session's longest transcript, that also overrules a fix that a
    shorter one showed: the agent may since have come back to the command.
    """
    known = stored.failure
    is_seen_fixed = known.fix is not None and known.fix.kind != "reported"
    if _was_redacted_since(known, failure):
        if is_seen_fixed or not failure.fix:
            return False
        failure = replace(failure, tried=known.tried, refuted=known.refuted)
    if is_copy(known):  # its text is still another's, and must stay marked so
        failure = replace(failure, tried=known.tried)
    if calls is not None and _outcome(failure) != _outcome(known):
        is_own = known.fix is None or (is_seen_fixed and known.fix.verify_call_id in calls)
        # A copy's fix names the calls of the failure that it was folded into.
        is_own = is_own or (is_copy(known) and failure.fix is not None)
        if is_own and not _is_ruled_on(connection, stored):
            failures.update_outcome(connection, known.id, failure)
            return True
    is_news = failure.fix not in (None, known.fix) or len(failure.tried) > len(known.tried)
    if not is_news or (is_seen_fixed and not _has_better_advice(connection, stored, failure)):
        return False
    failure = replace(failure, fix=failure.fix or known.fix)
    failures.update_outcome(connection, known.id, failure)
    return True


def _outcome(failure: Failure) -> tuple[object, ...]:
    return failure.fix, failure.tried, failure.refuted, failure.wasted_calls


def _was_redacted_since(known: Failure, failure: Failure) -> bool:
    """`redact --stored` removes what a transcript still holds, and today's rules may not find."""
    old, new = _outcome_texts(known), _outcome_texts(failure)
    redacted = filter(holds_placeholder, old - new)
    return any(is_redaction_of(one, text) for one in redacted for text in new - old)


def _outcome_texts(failure: Failure) -> set[str]:
    values: list[object] = [*failure.tried, *failure.refuted]
    if fix := failure.fix:
        for value in (fix.summary, *(vars(fix.remedy).values() if fix.remedy else ())):
            values += value if isinstance(value, tuple) else [value]
    return {value for value in values if isinstance(value, str)}


def _has_better_advice(connection: Connection, stored: StoredFailure, failure: Failure) -> bool:
    """A session that resumed its own may, or a later release."""
    old, new = (one.fix and one.fix.remedy for one in (stored.failure, failure))
    if not new or not old:
        return bool(new)
    is_better = (new.worth or 0) > (old.worth or 0) or new.cause not in ("", old.cause)
    return is_better and not _is_ruled_on(connection, stored)


def _is_ruled_on(connection: Connection, stored: StoredFailure) -> bool:
    """Advice that somebody has ruled on stays as it is."""
    if not (old := stored.failure.fix and stored.failure.fix.remedy):
        return False
    if seal_of(old) in stored.approved or old.advice in stored.rejected:
        return True
    marks = verdicts.marks_on(connection, stored.project_id, [stored.failure.problem.fingerprint])
    return any(one.mark.advice == old.advice for one in marks)


def withdraw(connection: Connection, stored: StoredFailure) -> None:
    """Remove a failure that a better sighting replaces. Its correction passes to its pattern."""
    own, other = stored.correction, stored.pattern_correction
    if own and not (other and other.at > own.at):
        verdicts.save_correction(connection, stored.project_id, verdicts.WHOLE_PATTERN, own)
    failures.remove(connection, [stored.failure.id])


def without_attempts(failure: Failure, gone: Sequence[Failure]) -> Failure:
    """The failure without any mention, among what was tried, of these commands."""
    commands = [one.full_chain for one in gone]

    def is_mention(attempt: str) -> bool:
        # An attempt quotes a command with its paths shortened, and "…" for some of its words.
        words = attempt.partition("Ran `")[2].removesuffix("`").replace("…", " ").split()
        return bool(words) and any(all(word in one for word in words) for one in commands)

    def is_made_of(key: str) -> bool:
        return any(all(word in one for word in key.split()[1:]) for one in commands)

    tried = tuple(attempt for attempt in failure.tried if not is_mention(attempt))
    if not gone:
        return failure
    # A call that got past this error may have met another, and so be a failure itself.
    fix = failure.fix
    if fix and any(one.call_id in fix.call_ids for one in gone):
        failure = replace(failure, fix=None)
    refuted = tuple(key for key in failure.refuted if not is_made_of(key))
    return replace(failure, tried=tried, refuted=refuted)


def _loose_key(client: str, session_id: str, command: str) -> str:
    """Stands in for a call's key until its transcript is read, where the hook is given no id."""
    return short_id(client, session_id, "command", command.strip())


def _all_keys(session: Session, failure: Failure, keys: Sequence[str]) -> list[str]:
    # Gemini CLI tells the hook of a sub-agent's call under the parent's session.
    names = filter(None, (session.id, session.parent_id))
    return [*keys, *(_loose_key(session.client, name, failure.full_chain) for name in names)]


def _take_first_call(waiting: list[StoredFailure]) -> list[StoredFailure]:
    """Take out the earliest call's captures: one for each part of a chain that failed."""
    parts: dict[int | None, StoredFailure] = {}
    for stored in waiting:
        if stored.failure.at == waiting[0].failure.at:
            parts.setdefault(stored.failure.failed_at, stored)
    for stored in parts.values():
        waiting.remove(stored)
    return list(parts.values())


def best_match(parts: Sequence[StoredFailure], failure: Failure) -> StoredFailure:
    """Which of one call's captures is the failure that its transcript shows."""
    return max(parts, key=lambda stored: _likeness(stored.failure, failure))


def _likeness(one: Failure, other: Failure) -> tuple[bool, bool]:
    return one.problem.fingerprint == other.problem.fingerprint, one.failed_at == other.failed_at
