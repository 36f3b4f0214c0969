"""One request through each vendor's SDK, with no retry, redirect or tracing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import httpx2

from oncebitten import __version__
from oncebitten.llm.endpoint import Endpoint, Reply, Request

#: Given no key, an SDK would look for credentials of its own.
_NO_KEY = "none"
_MAX_CONNECT_S = 10.0
_CUT_SHORT = "it was cut short at llm.max_output_tokens"
_REFUSED = "the model refused"
#: By stop reason. One that is not listed is a flaw too.
_FLAWS = {
    # The last two are what some OpenAI-compatible servers say for "stop".
    **dict.fromkeys(("end_turn", "stop_sequence", "stop", "eos", "eos_token"), ""),
    "max_tokens": _CUT_SHORT,
    "length": _CUT_SHORT,
    "model_context_window_exceeded": "it was cut short at the model's context window",
    "pause_turn": "the model paused before its end",
    "refusal": _REFUSED,
    "content_filter": _REFUSED,
    "schema_enforcement_failed": "it does not fit the schema",
    **dict.fromkeys(("tool_use", "tool_calls", "function_call"), "the model called a tool"),
}
#: These refuse `max_tokens` for newer models. Many other servers ignore its successor.
_OPENAI_HOSTS = (".openai.com", ".openai.azure.com")


def _anthropic(endpoint: Endpoint, request: Request, sends_schema: bool) -> Reply:
    import anthropic

    # Its only public form is a header that the environment can override.
    from anthropic._constants import ANTHROPIC_API_VERSION

    more: dict[str, Any] = {}
    if sends_schema:
        # The API refuses limits on length, which this turns into descriptions.
        schema = anthropic.transform_schema(request.schema)
        more["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    options = _client_options(endpoint, {"Anthropic-Version": ANTHROPIC_API_VERSION})
    with anthropic.Anthropic(**options, open_telemetry=False) as sdk:
        message = sdk.messages.create(
            model=endpoint.model,
            max_tokens=endpoint.max_output_tokens,
            system=request.instructions,
            messages=[{"role": "user", "content": request.message}],
            **more,
        )
    return Reply(
        "".join(block.text for block in message.content or () if block.type == "text"),
        _usage(message.usage, "input_tokens", "output_tokens"),
        _flaw(message.stop_reason),
    )


def _openai(endpoint: Endpoint, request: Request, sends_schema: bool) -> Reply:
    import openai

    limit = "max_completion_tokens" if endpoint.host.endswith(_OPENAI_HOSTS) else "max_tokens"
    more: dict[str, Any] = {limit: endpoint.max_output_tokens}
    if sends_schema:
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        more["response_format"] = {"type": "json_schema", "json_schema": schema}
    with openai.OpenAI(**_client_options(endpoint, {})) as sdk:
        completion = sdk.chat.completions.create(
            model=endpoint.model,
            messages=[
                {"role": "system", "content": request.instructions},
                {"role": "user", "content": request.message},
            ],
            **more,
        )
    choice = completion.choices[0]
    content = choice.message.content
    return Reply(
        content if isinstance(content, str) else "",
        _usage(completion.usage, "prompt_tokens", "completion_tokens"),
        _REFUSED if choice.message.refusal else _flaw(choice.finish_reason),
    )


def _flaw(stop_reason: object) -> str:
    return _FLAWS.get(str(stop_reason), "it did not end for a reason that is known")


def _client_options(endpoint: Endpoint, headers: dict[str, str]) -> dict[str, Any]:
    """Options for an SDK's client.

    The URL and the key are always set, so that the environment can change neither. `headers` are
    those that this API needs besides the key.
    """
    key = endpoint.api_key or _NO_KEY
    headers = headers | {"Authorization": f"Bearer {key}"}
    hook = partial(_replace_headers, headers)
    connect_s = min(_MAX_CONNECT_S, endpoint.timeout_seconds / 2)
    return {
        "base_url": endpoint.base_url,
        "api_key": key,
        "max_retries": 0,
        "timeout": httpx2.Timeout(endpoint.timeout_seconds, connect=connect_s),
        # What is meant for this machine must not go through a proxy. Some versions of the
        # SDKs' own client use the environment's whatever they are told.
        "http_client": httpx2.Client(
            follow_redirects=False,
            trust_env=not endpoint.is_loopback,
            event_hooks={"request": [] if endpoint.sends_vendor_headers else [hook]},
        ),
    }


def _replace_headers(headers: dict[str, str], request: httpx2.Request) -> None:
    """Replace all of the SDK's headers, since it takes any name and value from the environment."""
    request.headers = httpx2.Headers(
        {
            "Host": request.url.netloc.decode(),
            "User-Agent": f"oncebitten/{__version__}",
            "Accept": "application/json",
            "Content-Type": "application/json",
            "Content-Length": str(len(request.read())),
            **headers,
        }
    )


def _usage(usage: object, *names: str) -> tuple[int, int] | None:
    """Input and output tokens, if valid: the SDKs check nothing, and some servers send zeros."""
    read, written = (getattr(usage, name, None) for name in names)
    if isinstance(read, int) and isinstance(written, int) and min(read, written) > 0:
        return read, written
    return None


PROVIDERS: dict[str, Callable[[Endpoint, Request, bool], Reply]] = {
    "anthropic": _anthropic,
    "openai": _openai,
}
