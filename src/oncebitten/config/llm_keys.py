"""The keys of [llm]. A file that is not trusted may only turn it off."""

from __future__ import annotations

import re

from oncebitten.config.keys import BadValue, Key, amount, count, option, switch

_MAX_TIMEOUT_S = 3600


def _provider(value: object) -> str:
    if value not in ("anthropic", "openai"):
        raise BadValue('must be "anthropic", or "openai" for any OpenAI-compatible endpoint')
    return str(value)


def _model(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise BadValue("must be a model's name, in quotes")
    return value.strip()


def _url(value: object) -> str:
    shape = r"https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?(?:/[\w./~%:@+-]*)?"
    if not isinstance(value, str) or not re.fullmatch(shape, value, re.ASCII | re.IGNORECASE):
        raise BadValue('must be a URL with no password or query, as in "http://127.0.0.1:8080/v1"')
    return value


def _variable_name(value: object) -> str:
    # Upper case, since some vendors' keys would pass for a name in mixed case.
    if not isinstance(value, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value):
        raise BadValue('must name the variable that holds the key, as in "MY_LLM_KEY"')
    return value


def _seconds(value: object) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not 0 < amount(value) <= _MAX_TIMEOUT_S:
        raise BadValue(f"must be a number of seconds above 0 and up to {_MAX_TIMEOUT_S}")
    return amount(value)


LLM_KEYS: dict[str, Key] = {
    "llm.enabled": option(switch, is_harmless=lambda is_on: not is_on),
    "llm.provider": option(_provider),
    "llm.model": option(_model),
    "llm.base_url": option(_url),
    "llm.api_key_env": option(_variable_name),
    "llm.timeout_seconds": option(_seconds),
    "llm.max_output_tokens": option(count),
    "llm.session_cap": option(amount),
    "llm.cycle_cap": option(amount),
    "llm.input_price": option(amount),
    "llm.output_price": option(amount),
}
