"""The model that [llm] names, and how to reach it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from oncebitten.llm.exchange import Unavailable
from oncebitten.text.addresses import is_loopback

_DEFAULT_MODELS = {"anthropic": "claude-haiku-4-5"}
#: Each provider's own address and key variable. Its name is also that of its SDK.
_VENDORS = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}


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

    @property
    def host(self) -> str:
        return _host(self.base_url)

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)


def endpoint_of(section: Mapping[str, Any], environ: Mapping[str, str]) -> Endpoint | None:
    """None unless the section turns the LLM on. Raises Unavailable if it can't work as given."""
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
        raise Unavailable(f"the {provider} package is not installed. Install oncebitten[llm].")
    own_url, own_variable = _VENDORS[provider]
    # A vendor's key goes to another host only if the user names it.
    is_vendor = _host(given.setdefault("base_url", own_url)) == _host(own_url)
    variable = given.pop("api_key_env", own_variable if is_vendor else "")
    key = environ.get(variable, "").strip()
    if variable and not key:
        # Any other name is not repeated: it may be a key that was pasted in its place.
        name = variable if variable == own_variable else "the variable that llm.api_key_env names"
        raise Unavailable(f"{name} is not set. Put the API key in it.")
    return Endpoint(**given, api_key=key)


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        raise Unavailable("llm.base_url has no valid address. Correct it.") from None
