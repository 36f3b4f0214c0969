"""The real SDKs, against a server on the loopback."""

import socket
from typing import get_args

import pytest
from anthropic.types import StopReason
from openai.types.chat.chat_completion import Choice

from oncebitten.llm.endpoint import Endpoint, Reply, Request, Unavailable, endpoint_of
from oncebitten.llm.timed_call import call
from tests.support.fakes import Fakes, leaks
from tests.support.llm_server import DRIBBLE, HANG_UP, PROVIDERS, Raw, Say, serving

REQUEST = Request("Be brief.", {"error": "ошибка"}, {"summary": {"type": "string", "maxLength": 9}})
KEY = Fakes().word()

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)


def ask(server, provider, *script, **options):
    server.script = list(script)
    return call(Endpoint(provider, "a-model", server.url(provider), KEY, **options), REQUEST)


def fault(server, provider, *script, **options):
    with pytest.raises(Unavailable) as caught:
        ask(server, provider, *script, **options)
    return caught.value


def test_a_request_carries_the_key_the_schema_and_the_limit(server, provider):
    assert ask(server, provider, Say("hello")) == Reply("hello", (1000, 200))
    (sent,) = server.requests
    assert (sent.body["max_tokens"], sent.data) == (600, {"error": "ошибка"})
    assert KEY in sent.headers.get("x-api-key", "") + sent.headers.get("authorization", "")
    if provider == "anthropic":
        assert (sent.path, sent.body["system"]) == ("/v1/messages", "Be brief.")
        schema = sent.body["output_config"]["format"]["schema"]
    else:
        assert sent.path == "/v1/chat/completions"
        schema = sent.body["response_format"]["json_schema"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["summary"], False)
    assert ("maxLength" in schema["properties"]["summary"]) == (provider == "openai")


@pytest.mark.parametrize(
    ("status", "may_be_billed"),
    [
        (401, False),
        (404, False),
        (429, False),
        (503, False),
        (529, False),
        (500, True),
        (504, True),
    ],
)
def test_an_error_is_never_retried(server, provider, status, may_be_billed):
    found = fault(server, provider, Raw(status, headers={"Retry-After": "0"}))
    assert f"answered {status}" in str(found)
    assert (found.may_be_billed, len(server.requests)) == (may_be_billed, 1)


def test_a_server_that_refuses_a_schema_is_asked_once_without(server, provider):
    assert ask(server, provider, Raw(400), Say("hello")).text == "hello"
    assert {"output_config", "response_format"}.isdisjoint(server.requests[1].body)


def test_a_servers_reason_is_given_without_the_key(server, provider):
    found = fault(server, provider, Raw(400, f'{{"error": {{"message": "no model for {KEY}"}}}}'))
    assert "no model for" in str(found)
    assert not leaks(KEY, str(found))
    assert len(server.requests) == 2


def test_a_reply_that_never_ends_times_out(server, provider):
    found = fault(server, provider, DRIBBLE, timeout_seconds=0.5)
    assert "did not answer within 0.5 s" in str(found)
    assert found.may_be_billed


@pytest.mark.parametrize(
    "answer", [HANG_UP, Raw(200, "<html>", {"Content-Type": "text/html"}), Raw(200, '{"a')]
)
def test_a_broken_answer_may_have_been_billed(server, provider, answer):
    assert fault(server, provider, answer).may_be_billed


def test_a_server_that_is_down_costs_nothing(provider):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(Unavailable, match="can't be reached") as caught:
            call(Endpoint(provider, "a-model", url), REQUEST)
    assert not caught.value.may_be_billed


@pytest.mark.parametrize("usage", [None, (0, 0), (-5, 3), ("many", None)])
def test_usage_that_makes_no_sense_is_unknown(server, provider, usage):
    assert ask(server, provider, Say("hello", usage=usage)).usage is None


def test_a_redirect_is_not_followed(server, provider):
    with serving() as other:
        found = fault(server, provider, Raw(307, headers={"Location": other.url(provider)}))
    assert "answered 307" in str(found)
    assert other.requests == []


def test_the_environment_neither_redirects_a_call_nor_lends_it_a_key(server, provider, monkeypatch):
    with serving() as other:
        for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url(provider))
        for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"):
            monkeypatch.setenv(name, KEY)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        section = {"provider": provider, "model": "a-model", "base_url": server.url(provider)}
        call(endpoint_of(section, {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}), REQUEST)
    assert other.requests == []
    assert KEY not in str(server.requests[0].headers)


def test_no_header_from_a_vendors_environment_goes_to_another_host(server, provider, monkeypatch):
    secret = Fakes().hex()
    names = ("X-Gateway-Key", "Authorization", "X-Api-Key", "User-Agent", "Anthropic-Version")
    for vendor in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "\n".join(f"{n}: {secret}" for n in names))
        for name in ("AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WORKSPACE_ID", "PROFILE"):
            monkeypatch.setenv(f"{vendor}_{name}", secret)
    ask(server, provider, Say("hello"))
    (sent,) = server.requests
    assert secret not in str(sent)
    assert KEY in str(sent.headers)


def test_the_headers_that_the_api_needs_are_as_its_sdk_sends_them(server, provider):
    ask(server, provider, Say("hello"))
    ask(server, provider, Say("hello"), sends_vendor_headers=True)
    ours, theirs = (one.headers for one in server.requests)
    assert [name for name in ours if ours[name] != theirs[name]] == ["user-agent"]


def test_only_a_natural_end_is_an_answer(server, provider):
    reasons = (
        StopReason if provider == "anthropic" else Choice.model_fields["finish_reason"].annotation
    )
    flaws = {
        stop: ask(server, provider, Say("hello", stop=stop)).flaw
        for stop in (*get_args(reasons), "a_new_reason", "", None)
    }
    answers = {"end_turn", "stop_sequence"} if provider == "anthropic" else {"stop"}
    assert {stop for stop, flaw in flaws.items() if not flaw} == answers
    assert {stop for stop in flaws if flaws[stop] == flaws[None]} == {"a_new_reason", "", None}
