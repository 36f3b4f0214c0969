"""One request through each vendor's SDK, with no retry, redirect or tracing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from oncebitten.llm.endpoint import Endpoint
from oncebitten.llm.exchange import Reply, Request

#: Given no key, an SDK would look for credentials of its own.
_NO_KEY = "none"
_MAX_CONNECT_S = 10.0
_CUT_SHORT = "it was cut short at llm.max_output_tokens"
_REFUSED = "the model refused"
_FLAWS = {
    "max_tokens": _CUT_SHORT,
    "length": _CUT_SHORT,
    "refusal": _REFUSED,
    "content_filter": _REFUSED,
}
#: These refuse `max_tokens` for newer models. Many other servers ignore its successor.
_OPENAI_HOSTS = (".openai.com", ".openai.azure.com")


def _anthropic(endpoint: Endpoint, request: Request, sends_schema: bool) -> Reply:
    import anthropic

    more: dict[str, Any] = {}
    if sends_schema:
        # The API refuses limits on length, which this turns into descriptions.
        schema = anthropic.transform_schema(request.schema)
        more["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    with anthropic.Anthropic(**_client_options(anthropic, endpoint), open_telemetry=False) as sdk:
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
        _FLAWS.get(message.stop_reason or "", ""),
    )


def _openai(endpoint: Endpoint, request: Request, sends_schema: bool) -> Reply:
    import openai

    limit = "max_completion_tokens" if endpoint.host.endswith(_OPENAI_HOSTS) else "max_tokens"
    more: dict[str, Any] = {limit: endpoint.max_output_tokens}
    if sends_schema:
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        more["response_format"] = {"type": "json_schema", "json_schema": schema}
    with openai.OpenAI(**_client_options(openai, endpoint)) as sdk:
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
        _REFUSED if choice.message.refusal else _FLAWS.get(choice.finish_reason, ""),
    )


def _client_options(sdk: Any, endpoint: Endpoint) -> dict[str, Any]:
    """The address and the key are always given, so that the environment can change neither."""
    connect_s = min(_MAX_CONNECT_S, endpoint.timeout_seconds / 2)
    return {
        "base_url": endpoint.base_url,
        "api_key": endpoint.api_key or _NO_KEY,
        "max_retries": 0,
        "timeout": sdk.Timeout(endpoint.timeout_seconds, connect=connect_s),
        # What is meant for this machine must not go through a proxy.
        "http_client": sdk.DefaultHttpxClient(
            follow_redirects=False, trust_env=not endpoint.is_loopback
        ),
    }


def _usage(usage: object, *names: str) -> tuple[int, int] | None:
    """The SDKs pass on whatever a server sent, and some servers send zeros."""
    read, written = (getattr(usage, name, None) for name in names)
    if isinstance(read, int) and isinstance(written, int) and min(read, written) > 0:
        return read, written
    return None


PROVIDERS: dict[str, Callable[[Endpoint, Request, bool], Reply]] = {
    "anthropic": _anthropic,
    "openai": _openai,
}
