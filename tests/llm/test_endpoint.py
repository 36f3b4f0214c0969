import sys
import warnings
from typing import get_args

import pytest
from anthropic.types import Model

from oncebitten.core.errors import InputError
from oncebitten.llm.endpoint import (
    KEY_VARIABLE,
    Endpoint,
    Request,
    Unavailable,
    cost_of,
    endpoint_of,
)
from oncebitten.llm.timed_call import call
from tests.support.fakes import Fakes, leaks
from tests.support.projects import Checkout
from tests.support.stories import NOW

KEYS = {"ANTHROPIC_API_KEY": "one", "OPENAI_API_KEY": "two"}


def test_a_key_alone_turns_nothing_on():
    assert endpoint_of({}, KEYS) is None
    assert endpoint_of({"provider": "anthropic", "enabled": False}, KEYS) is None


def test_the_defaults_are_haiku_and_the_specs_caps():
    found = endpoint_of({"provider": "anthropic"}, KEYS)
    assert (found.model, found.api_key) == ("claude-haiku-4-5", "one")
    assert (found.session_cap, found.cycle_cap) == (0.05, 0.10)
    assert cost_of(found, 10_000, 1000, NOW) == pytest.approx(0.01 + 0.005)
    assert "'one'" not in repr(found)


@pytest.mark.parametrize(
    ("section", "next_step"),
    [
        ({"enabled": True}, "Set llm.provider"),
        ({"provider": "openai"}, "Set llm.model"),
        ({"provider": "anthropic"}, "^ONCEBITTEN_LLM_API_KEY is not set"),
        ({"provider": "anthropic", "api_key_env": "MINE"}, "llm.api_key_env names is not set"),
        ({"provider": "anthropic", "input_price": 1.0}, "llm.output_price"),
        ({"provider": "anthropic", "base_url": "http://[1:2]"}, "no valid address"),
    ],
)
def test_half_a_section_says_what_is_missing(section, next_step):
    with pytest.raises(Unavailable, match=next_step):
        endpoint_of(section, {})


def test_the_sdk_lists_the_default_model_and_has_not_deprecated_it(server):
    model = endpoint_of({"provider": "anthropic"}, KEYS).model
    assert model in get_args(get_args(Model)[0])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*model.* is deprecated")
        call(Endpoint("anthropic", model, server.url("anthropic")), Request("", {}, {}))


@pytest.mark.parametrize("url", ["https://api.anthropic.com", "https://llm.example"])
def test_our_own_variable_comes_before_the_vendors_and_after_one_that_is_named(url):
    section, environ = {"provider": "anthropic", "base_url": url}, KEYS | {KEY_VARIABLE: "ours"}
    assert endpoint_of(section, environ).api_key == "ours"
    assert endpoint_of(section | {"api_key_env": "OPENAI_API_KEY"}, environ).api_key == "two"


@pytest.mark.parametrize(
    "url",
    ["http://api.anthropic.com", "https://api.anthropic.com.example", "https://api.openai.com"],
)
def test_only_the_vendors_own_address_gets_its_key_and_headers(url):
    found = endpoint_of({"provider": "anthropic", "base_url": url}, KEYS)
    assert (found.api_key, found.sends_vendor_headers) == ("", False)
    assert endpoint_of({"provider": "anthropic"}, KEYS).sends_vendor_headers


def test_a_gateways_headers_do_not_go_to_the_vendor():
    environ = KEYS | {"ANTHROPIC_BASE_URL": "https://gateway.example"}
    assert not endpoint_of({"provider": "anthropic"}, environ).sends_vendor_headers


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(Unavailable, match="To add the llm extra"):
        endpoint_of({"provider": "anthropic"}, KEYS)


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost", "[::1]:1"])
def test_an_unknown_model_on_this_machine_is_free(host):
    assert cost_of(Endpoint("openai", "mine", f"http://{host}/v1"), 1000, 1000, NOW) == 0


@pytest.mark.parametrize("host", ["llm.example", "localhost.example", "127.0.0.1.example"])
def test_an_unknown_model_elsewhere_needs_prices(host):
    with pytest.raises(Unavailable, match="caps can't be enforced"):
        cost_of(Endpoint("openai", "mine", f"https://{host}/v1"), 1000, 1000, NOW)
    priced = Endpoint("openai", "mine", f"https://{host}/v1", input_price=2, output_price=10)
    assert cost_of(priced, 1000, 100, NOW) == 0.003


def test_a_paid_model_behind_a_local_gateway_is_not_free():
    gateway = Endpoint("openai", "claude-haiku-4-5", "http://127.0.0.1:4000")
    assert cost_of(gateway, 1000, 1000, NOW) == pytest.approx(0.006)


def test_each_byte_is_allowed_a_token():
    short, long = (Request("", {"output": text}, {}) for text in ("", "🙂" * 100))
    assert long.most_tokens - short.most_tokens == 400


@pytest.mark.parametrize(
    "line",
    [
        'provider = "{}"',
        'api_key_env = "{}"',
        'api_key = "{}"',
        'base_url = "https://me:{}@llm.example"',
        'base_url = "https://llm.example/?key={}"',
        "timeout_seconds = 0",
        "session_cap = -1",
        "cycle_cap = nan",
    ],
)
def test_a_bad_value_is_refused_and_not_repeated(line, tmp_path, home):
    secret, checkout = Fakes().github_token(), Checkout(tmp_path, home)
    checkout.configure_globally("[llm]\n" + line.format(secret))
    with pytest.raises(InputError, match=line.split()[0]) as caught:
        checkout.load()
    assert not leaks(secret, str(caught.value))
