"""Tell a session each thing once, and keep a record of it. Light.

The record holds names, ids and times. No text of a prompt or of advice goes into it.
"""

from __future__ import annotations

import os

from oncebitten.core.text import MAX_NAME_CHARS, clean
from oncebitten.store.session_records import add_once, compactions, lines_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.config.origin import Origin
    from oncebitten.ingest.captures.live import Captured
    from oncebitten.lessons.briefings import Briefing

#: Set by an executor, which has put the briefing in the prompt already.
RUN_VARIABLE = "ONCEBITTEN_RUN_ID"


def note_start(origin: Origin, now: float) -> None:
    if origin.session_id:
        _add(origin, "start", now, **_who(origin))


def note_compaction(origin: Origin, now: float) -> None:
    count, is_briefed = compactions(origin.home, origin.session_id)
    if origin.session_id and is_briefed:
        _add(origin, f"compacted {count + 1}", now)


def brief_session(origin: Origin, task: str, now: float) -> str | None:
    """The briefing for a prompt, if it is the session's first or the first since a compaction."""
    note_start(origin, now)
    earlier = _briefed_ids(origin)
    if not _claim_briefing(origin, now) or _is_briefed_by_executor(origin):
        return None
    from oncebitten.lessons.briefings import brief, repeat

    briefing = brief(origin, task, now)
    if earlier:
        # "Go on" names no task, and the first prompt's still stands.
        briefing = repeat(origin, [*(one.id for one in briefing.lessons), *earlier], now)
    note_briefing(origin, briefing, now)
    return briefing.text or None


def brief_again(origin: Origin, now: float) -> str | None:
    """The lessons that a session lost in a compaction. With none, its next prompt is briefed."""
    earlier = _briefed_ids(origin)
    if not earlier or not _claim_briefing(origin, now):
        return None
    from oncebitten.lessons.briefings import repeat

    return repeat(origin, earlier, now).text or None


def note_briefing(origin: Origin, briefing: Briefing, now: float) -> None:
    if not (origin.session_id and origin.settings.enabled):
        return
    tokens = {pattern_id: str(count) for _, pattern_id, count in lessons_in(briefing)}
    for one in briefing.lessons:
        if one.fingerprint:
            name = f"briefing {one.fingerprint}"
            _add(origin, name, now, pattern_id=one.id, tokens=tokens[one.id], **_who(origin))
        else:  # a rule or a shared lesson has no pattern, and is noted only to be given again
            _add(origin, f"given {one.id}", now, pattern_id=one.id)


def lessons_in(briefing: Briefing) -> tuple[tuple[str, str, int], ...]:
    """Each lesson's fingerprint, pattern id and tokens. The first's include the heading.

    Rules and shared lessons are left out.
    """
    heading = briefing.tokens - sum(one.tokens for one in briefing.lessons)
    learned = (one for one in briefing.lessons if one.fingerprint)
    return tuple(
        (one.fingerprint, one.id, one.tokens + (0 if number else heading))
        for number, one in enumerate(learned)
    )


def tell_hint(origin: Origin, captured: Captured, now: float) -> str | None:
    """A capture's hint, unless its session has had one for this error, or this very advice."""
    if captured.hint is None:
        return None
    name, text = f"hint {captured.capture.fingerprint}", captured.hint.text
    if not origin.session_id:
        return text
    from oncebitten.core.digest import short_id
    from oncebitten.lessons.token_counts import estimate_tokens

    if name in lines_of(origin.home, origin.session_id):
        return None
    if not _add(origin, f"told {short_id(captured.hint.advice)}", now):
        return None
    is_first = _add(origin, name, now, tokens=str(estimate_tokens(text)), **_who(origin))
    return text if is_first else None


def tell_of_waiting(origin: Origin, now: float) -> str:
    """For the person, never the model. Nothing in it comes from the files: they are not trusted."""
    count = origin.settings.waiting
    if not (count and origin.session_id and _add(origin, "waiting", now)):
        return ""
    files = "1 file" if count == 1 else f"{count} files"
    return (
        f"oncebitten: {files} in .oncebitten/lessons {'is' if count == 1 else 'are'} new or "
        "changed, and not in use. Run `oncebitten trust` in a terminal to review and accept."
    )


def hooked_session(home: str, run_id: str) -> tuple[str, str] | None:
    """The client and the session that got an executor's prompt, as the hook recorded them."""
    fields = lines_of(home, run_id).get("prompted", {})
    return (fields.get("client", ""), fields["session"]) if "session" in fields else None


def claim_for_run(home: str, session_id: str) -> bool:
    """Claim a session for an executor's run. False if an earlier run has it."""
    try:
        return add_once(home, session_id, "dispatched", {})
    except OSError:
        return False


def _is_briefed_by_executor(origin: Origin) -> bool:
    """Whether this is an executor's run's first session, whose prompt holds a briefing.

    A script may go on to start other sessions, which have none.
    """
    run_id = os.environ.get(RUN_VARIABLE)
    return bool(run_id and add_once(origin.home, run_id, "prompted", _who(origin)))


def _claim_briefing(origin: Origin, now: float) -> bool:
    if not origin.session_id:  # it could not be told once only
        return False
    count, _ = compactions(origin.home, origin.session_id)
    is_first = _add(origin, f"briefed {count}", now)
    return is_first and origin.settings.options.get("briefing.enabled", True)


def _briefed_ids(origin: Origin) -> list[str]:
    lines = lines_of(origin.home, origin.session_id).values()
    return [fields["pattern_id"] for fields in lines if "pattern_id" in fields]


def _add(origin: Origin, name: str, now: float, **fields: str) -> bool:
    return add_once(origin.home, origin.session_id, name, {"at": f"{now:.3f}", **fields})


def _who(origin: Origin) -> dict[str, str]:
    return {
        "client": origin.client,
        "session": clean(origin.session_id)[:MAX_NAME_CHARS],
        "agent": origin.agent,
        "project": origin.project.key,
        "project_name": origin.project.name,
        "project_root": origin.project.root,
    }
