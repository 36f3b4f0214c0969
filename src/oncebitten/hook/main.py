"""`oncebitten hook CLIENT`: one event in, at most one reply out, and never any harm.

Most events are a call that worked or a later prompt, so all else is imported only when needed.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import sys

from oncebitten.core import json_text
from oncebitten.core.decoding import decoded
from oncebitten.core.errors import OncebittenError, in_words
from oncebitten.core.step import CLIENTS
from oncebitten.hook import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from oncebitten.core.step import Event
    from oncebitten.diagnose.verdict import Verdict

_MAX_EVENT_BYTES = 32 << 20
#: Work is limited by CPU time, so that a crowded machine loses no capture. The clock ends a wait
#: on stdin, before the client's own timeout does.
_LIMITS_S = ((_signal.ITIMER_PROF, _signal.SIGPROF, 2), (_signal.ITIMER_REAL, _signal.SIGALRM, 9))


def main(arguments: list[str]) -> None:
    """Whatever goes wrong becomes one line on stderr. The caller always exits with status 0."""
    try:
        for timer, number, seconds in _LIMITS_S:
            _signal.signal(number, _give_up)
            _signal.setitimer(timer, seconds)
        reply = _answer(arguments, _say if "--debug" in arguments else _say_nothing)
        if reply:
            sys.stdout.write(reply + "\n")
            sys.stdout.flush()
    except BaseException as error:
        _say(_in_words(error))
    finally:
        for timer, _, _ in _LIMITS_S:
            _signal.setitimer(timer, 0)


def _answer(arguments: list[str], debug: Callable[[str], None]) -> str:
    client = next((word for word in arguments if word in CLIENTS), None)
    if client is None:
        raise OncebittenError(f"the hook needs a client's name: {', '.join(CLIENTS)}.")
    payload = _read_event()
    event: Event = _events_of(client).parse(payload)
    for other in CLIENTS if event.is_foreign else ():
        parse_borrowed = getattr(_events_of(other), "parse_borrowed", None)
        if borrowed := parse_borrowed and parse_borrowed(payload):
            client, event = other, borrowed
            break
    debug(f"event: {event.name[:40]!r} from {client}")
    try:
        return _reply_to(event, client, arguments, debug) or event.empty_reply
    except Exception as error:
        _say(_in_words(error))
        return event.empty_reply


def _events_of(client: str) -> Any:
    """It has `parse`, `reply` and `denial`.

    That of a client which runs another's hooks has `parse_borrowed` too, which gives None for an
    event that is not its own.
    """
    return __import__(f"oncebitten.clients.{client.replace('-', '_')}.events", fromlist=["*"])


def _reply_to(event: Event, client: str, arguments: list[str], debug: Callable[[str], None]) -> str:
    events = _events_of(client)
    if event.kind == "before":
        reason = _reason_to_stop(event, arguments, debug)
        return json_text.dumps(events.denial(reason)) if reason else ""
    verdict = None
    if event.kind == "tool" and event.step:
        from oncebitten.diagnose.verdict import judge

        verdict = judge(event.step)
        debug(f"verdict: {'a' if verdict.failed else 'no'} failure, as {verdict.reason}")
    if event.look_for_compaction:
        from oncebitten.hook.bookmarks import is_compacted

        event.is_compacted = is_compacted(_home(), event.transcripts[0], event.look_for_compaction)
    if not (verdict and verdict.failed):
        _note_no_failure(event, verdict)
        if not _is_news(event):
            return ""
    from oncebitten.hook.events import respond

    text, notice = respond(client, event, verdict, arguments, debug)
    reply = events.reply(event, text) if text else {}
    lines = [reply]
    if notice and event.notice_line:
        lines.insert(0, event.notice_line(notice))
    elif notice:
        reply["systemMessage"] = notice  # shown to the person, and kept from the model
    return "\n".join(json_text.dumps(line) for line in lines if line)


def _reason_to_stop(event: Event, arguments: list[str], debug: Callable[[str], None]) -> str:
    if not (event.step and event.step.command):
        return ""
    from oncebitten.hook.guard import reason_to_stop

    if reason := reason_to_stop(event, arguments, debug):
        marks.add(marks.STOPS, event.session_id)
    return reason


def _note_no_failure(event: Event, verdict: Verdict | None) -> None:
    if marks.exists(marks.TRIES, event.session_id):
        from oncebitten.hook.loops import note_other

        note_other(event)
    step = event.step
    has_worked = step and verdict and step.command and (step.status == "ok" or verdict.is_success)
    if has_worked and marks.exists(marks.STOPS, event.session_id):
        from oncebitten.hook.guard import note_success

        note_success(event)


def _is_news(event: Event) -> bool:
    if event.kind == "end":
        return True
    if not event.session_id:
        return False
    if (event.kind == "prompt" or event.stands_for_prompt) and not event.is_compacted:
        from oncebitten.store.session_records import is_briefing_due

        return is_briefing_due(_home(), event.session_id)
    return event.is_compacted or event.kind in ("start", "request")


def _home() -> str:
    from oncebitten.core.files import home_folder

    return home_folder()


def _read_event() -> dict[str, object]:
    data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    if len(data) > _MAX_EVENT_BYTES:
        while sys.stdin.buffer.read(1 << 20):
            pass  # a client may take a broken pipe for a failure of its own
        raise OncebittenError(
            f"the event on stdin is over {_MAX_EVENT_BYTES >> 20} MiB, and was passed over."
        )
    try:
        payload = json_text.loads(decoded(data))
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise OncebittenError("stdin holds no JSON event. `oncebitten doctor` tests the hook.")
    return payload


def _in_words(error: BaseException) -> str:
    if isinstance(error, OncebittenError):
        return str(error)
    return f"the hook could not do its work: {in_words(error)} Run `oncebitten doctor`."


def _give_up(*_signal_and_frame: object) -> None:
    raise OncebittenError("the hook took too long, and gave up. Run `oncebitten doctor`.")


def _say(message: str) -> None:
    line = "".join(char if char.isprintable() else " " for char in message)
    try:
        sys.stderr.write(f"oncebitten: {line}\n")
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):
        pass  # stderr is closed


def _say_nothing(_message: str) -> None:
    pass
