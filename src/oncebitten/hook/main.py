"""`oncebitten hook CLIENT`: one event in, at most one reply out, and never any harm.

Most events are a call that worked, so all else is imported only when it is needed.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import sys

from oncebitten.errors import OncebittenError
from oncebitten.text import json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode")
_MAX_EVENT_BYTES = 32 << 20
#: Far above any real run. It ends a wait on stdin, or a user's pattern that never finishes.
_DEADLINE_S = 3


def main(arguments: list[str]) -> None:
    """Whatever goes wrong becomes one line on stderr. The caller always exits with status 0."""
    try:
        _signal.signal(_signal.SIGALRM, _give_up)
        _signal.alarm(_DEADLINE_S)
        reply = _answer(arguments, _say if "--debug" in arguments else _say_nothing)
        if reply:
            sys.stdout.write(reply + "\n")
            sys.stdout.flush()
    except BaseException as error:
        _say(_in_words(error))
    finally:
        _signal.alarm(0)


def _answer(arguments: list[str], debug: Callable[[str], None]) -> str:
    client = next((word for word in arguments if word in CLIENTS), None)
    if client is None:
        raise OncebittenError(f"the hook needs a client's name: {', '.join(CLIENTS)}.")
    events = __import__(f"oncebitten.clients.{client.replace('-', '_')}.events", fromlist=["*"])
    event = events.parse(_read_event())
    debug(f"event: {event.name[:40]!r} from {client}")
    verdict = None
    if event.kind == "tool":
        from oncebitten.diagnose.verdict import judge

        verdict = judge(event.step)
        debug(f"verdict: {'a' if verdict.failed else 'no'} failure, as {verdict.reason}")
    if event.kind != "end" and not (verdict and verdict.failed):
        return ""
    from oncebitten.hook.responding import respond

    hint = respond(client, event, verdict, arguments, debug)
    return json_text.dumps(events.reply(event, hint)) if hint else ""


def _read_event() -> dict[str, object]:
    data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    if len(data) > _MAX_EVENT_BYTES:
        while sys.stdin.buffer.read(1 << 20):
            pass  # a client may take a broken pipe for a failure of its own
        raise OncebittenError("the event on stdin is over 32 MiB, and was not captured.")
    try:
        payload = json_text.loads(data.decode(errors="replace"))
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise OncebittenError("stdin holds no JSON event. `oncebitten doctor` tests the hook.")
    return payload


def _in_words(error: BaseException) -> str:
    if isinstance(error, OncebittenError):
        return str(error)
    cause = f"a fault of its own ({type(error).__name__})"  # its message may quote a secret
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror} ({error.filename})" if error.filename else error.strerror
    return f"nothing was captured: {cause}. Run `oncebitten doctor`."


def _give_up(*_signal_and_frame: object) -> None:
    raise OncebittenError(f"the hook gave up after {_DEADLINE_S} s. Run `oncebitten doctor`.")


def _say(message: str) -> None:
    line = "".join(char if char.isprintable() else " " for char in message)
    try:
        sys.stderr.write(f"oncebitten: {line}\n")
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):
        pass  # stderr is closed


def _say_nothing(_message: str) -> None:
    pass
