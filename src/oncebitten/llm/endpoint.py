"""The model that [llm] names, a request to it, and what that costs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from oncebitten.core.addresses import is_loopback
from oncebitten.core.environment import how_to_add

#: Not a vendor's variable: a coding client that finds one of those bills its own work to that key.
KEY_VARIABLE = "ONCEBITTEN_LLM_API_KEY"
_DEFAULT_MODELS = {"anthropic": "claude-haiku-4-5"}
#: Each provider's own address and key variable. Its name is also that of its SDK.
_VENDORS = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}

#: For what a provider puts around a request: roles, and its own words about the schema.
_FRAMING_TOKENS = 500


# The model that [llm] names, and how to reach it.


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: str
    model: str
    base_url: str
    #: Empty where the endpoint needs none.
    api_key: str = field(default="", repr=False)
    timeout_seconds: float = 60.0
    max_output_tokens: int = 600
    #: In dollars.
    session_cap: float = 0.05
    cycle_cap: float = 0.10
    #: In dollars for a million tokens. None where they are to be looked up.
    input_price: float | None = None
    output_price: float | None = None
    #: Whether the headers that the SDK takes from the environment are meant for this address.
    sends_vendor_headers: bool = False

    @property
    def host(self) -> str:
        return _host(self.base_url)

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)


def endpoint_of(section: Mapping[str, Any], environ: Mapping[str, str]) -> Endpoint | None:
    """Build the endpoint from [llm]. None if it is off; raises Unavailable if it can't work."""
    given = dict(section)
    if not given or not given.pop("enabled", True):
        return None
    if "provider" not in given:
        raise Unavailable('[llm] names no provider. Set llm.provider to "anthropic" or "openai".')
    provider = given["provider"]
    if not given.setdefault("model", _DEFAULT_MODELS.get(provider)):
        raise Unavailable("an OpenAI-compatible endpoint has no default model. Set llm.model.")
    if ("input_price" in given) != ("output_price" in given):
        raise Unavailable("only one price is given. Set llm.input_price and llm.output_price.")
    if find_spec(provider) is None:
        raise Unavailable(f"the {provider} package is not installed. {how_to_add('llm')}")
    own_url, own_variable = _VENDORS[provider]
    is_vendor = _is_at(given.setdefault("base_url", own_url), own_url)
    key = _api_key(environ, given.pop("api_key_env", ""), own_variable if is_vendor else "")
    # An environment that points the vendor's SDK at a gateway holds that gateway's headers.
    has_gateway = not (environ.get(f"{provider.upper()}_BASE_URL") or own_url).startswith(own_url)
    return Endpoint(**given, api_key=key, sends_vendor_headers=is_vendor and not has_gateway)


def _api_key(environ: Mapping[str, str], named: str, vendor_variable: str) -> str:
    """Find the API key. `vendor_variable` is empty for other hosts, which may need no key."""
    variables = (named,) if named else (KEY_VARIABLE, vendor_variable)
    key = next(filter(None, (environ.get(name, "").strip() for name in variables)), "")
    if not key and (named or vendor_variable):
        # The name is not repeated: it may be a key that was pasted in its place.
        name = "the variable that llm.api_key_env names" if named else KEY_VARIABLE
        raise Unavailable(f"{name} is not set. Put the API key in it.")
    return key


def _is_at(url: str, vendor_url: str) -> bool:
    return _host(url) == _host(vendor_url) and url.lower().startswith("https:")


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        raise Unavailable("llm.base_url has no valid address. Correct it.") from None


# What a call costs.


def cost_of(endpoint: Endpoint, input_tokens: int, output_tokens: int, now: float) -> float:
    """A call's cost in dollars. Raises Unavailable if unknown, since no cap could then hold."""
    if endpoint.input_price is not None and endpoint.output_price is not None:
        return (input_tokens * endpoint.input_price + output_tokens * endpoint.output_price) / 1e6
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    at = datetime.fromtimestamp(now, UTC)
    # A gateway, on this machine too, is taken to charge what the model's maker does.
    for url in (endpoint.base_url, None):
        with suppress(LookupError, ValueError):
            found = calc_price(
                usage, endpoint.model, provider_api_url=url, genai_request_timestamp=at
            )
            # The table lists some models with no price.
            if found.input_price and found.output_price:
                return float(found.total_price)
    if endpoint.is_loopback:
        return 0.0
    raise Unavailable(
        f"the price of {endpoint.model} at {endpoint.host} is not known, so the caps can't be "
        "enforced. Set llm.input_price and llm.output_price, in dollars for a million tokens."
    )


# A request to a model, its reply, and the ways in which it fails.


@dataclass(frozen=True, slots=True)
class Request:
    instructions: str
    #: Redacted. It is sent as JSON, so no text in it can pass for more than a field's value.
    data: dict[str, Any]
    #: The JSON schema of each field of the reply.
    fields: dict[str, Any]

    @property
    def message(self) -> str:
        return json.dumps(self.data, ensure_ascii=False)

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": self.fields,
            "required": list(self.fields),
            "additionalProperties": False,
        }

    @property
    def most_tokens(self) -> int:
        """An upper bound on its tokens: no tokenizer makes more than one token of a byte."""
        text = self.instructions + self.message + json.dumps(self.schema)
        return len(text.encode()) + _FRAMING_TOKENS


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    #: Input and output tokens. None if the endpoint did not say.
    usage: tuple[int, int] | None
    #: Why its text is not a whole answer, if it is not.
    flaw: str = ""


class BadReply(Exception):
    """The model answered, and was paid, but the answer is of no use."""


class Unavailable(Exception):
    """No answer can be had for now. The message says why, and what to do."""

    def __init__(self, message: str, *, may_be_billed: bool = False) -> None:
        super().__init__(message)
        self.may_be_billed = may_be_billed
