"""Make one call within its time, and put its faults into words."""

from __future__ import annotations

from concurrent.futures import Future
from importlib import import_module
from threading import Thread

from oncebitten.core.environment import how_to_add
from oncebitten.core.text import shorten
from oncebitten.llm.endpoint import KEY_VARIABLE, Endpoint, Reply, Request, Unavailable
from oncebitten.llm.providers import PROVIDERS
from oncebitten.redact import DEFAULT

_BAD_REQUEST = (400, 422)
#: With these the model may have run, although its answer was lost.
_LOST_ANSWER = (408, 500, 502, 504, 524)
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "ProxyError", "LocalProtocolError")
_LATER = "Nothing needs doing unless it lasts."
_NEXT_STEPS = {
    401: f"Check the key in {KEY_VARIABLE}, or in the variable that llm.api_key_env names.",
    403: "Check that the key may use llm.model.",
    429: "The rate limit or the quota is reached; a later run goes on from here.",
}


def call(endpoint: Endpoint, request: Request) -> Reply:
    """Make one call within the endpoint's timeout. Raises only Unavailable."""
    try:
        # Before the clock starts: on a busy machine this takes seconds.
        import_module(endpoint.provider)
    except ImportError:
        raise Unavailable(
            f"the {endpoint.provider} package can't be loaded. {how_to_add('llm')}"
        ) from None
    answer: Future[Reply] = Future()
    # An SDK's timeout starts again with each byte, and some servers send blanks while they work.
    Thread(target=_send, args=(endpoint, request, answer), daemon=True).start()
    try:
        return answer.result(endpoint.timeout_seconds)
    except Exception as error:
        raise _in_words(error, endpoint) from None


def _send(endpoint: Endpoint, request: Request, answer: Future[Reply]) -> None:
    send = PROVIDERS[endpoint.provider]
    try:
        try:
            answer.set_result(send(endpoint, request, True))
        except Exception as error:
            if getattr(error, "status_code", None) not in _BAD_REQUEST:
                raise
            # Not every server takes a schema. A request that it refused cost nothing.
            answer.set_result(send(endpoint, request, False))
    except Exception as error:
        answer.set_exception(error)


def _in_words(error: Exception, endpoint: Endpoint) -> Unavailable:
    """Describe an SDK's error by its name and attributes, which the two SDKs share."""
    place, kind = endpoint.base_url, type(error).__name__
    if status := getattr(error, "status_code", 0):
        step = _LATER if status >= 500 else _NEXT_STEPS.get(status)
        said = f". {step}" if step else f"{_reason(error, endpoint)}. Check [llm]'s model and URL."
        return Unavailable(f"{place} answered {status}{said}", may_be_billed=status in _LOST_ANSWER)
    if type(error.__cause__).__name__ in _NEVER_SENT:
        return Unavailable(f"{place} can't be reached. Check llm.base_url, and that it is up.")
    if kind in ("TimeoutError", "APITimeoutError"):
        message = (
            f"{place} did not answer within {endpoint.timeout_seconds:g} s. "
            "Raise llm.timeout_seconds if the model is slow."
        )
    elif kind == "APIConnectionError":
        message = f"{place} dropped the connection. {_LATER}"
    else:
        message = (
            f"{place} did not answer as the {endpoint.provider} API does ({kind}). "
            "Check llm.provider and llm.base_url."
        )
    return Unavailable(message, may_be_billed=True)


def _reason(error: Exception, endpoint: Endpoint) -> str:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else None
    text = body.get("message") if isinstance(body, dict) else body
    if not isinstance(text, str):
        return ""
    text = text.replace(endpoint.api_key, "…") if endpoint.api_key else text
    return f" ({shorten(DEFAULT.text(text[:4000]), 200)})"
