import json

import pytest

from oncebitten.clients.meter import Meter
from oncebitten.clients.streams import StreamedOutput
from tests.support.executors import claude_reply, claude_result


def price(usage):
    """A dollar for each token of the one model that is known."""
    return float(sum(usage.tokens)) if usage.model == "known" else None


def metered(*records):
    meter, text = Meter(price), []
    lines = (one if isinstance(one, bytes) else json.dumps(one).encode() for one in records)
    list(StreamedOutput(meter, text.append).read(lines))
    meter.text = text
    return meter


def reply(number, tokens, **more):
    return claude_reply(number, tokens, model="known", **more)


def step(message_id, cost):
    part = {"type": "step-finish", "messageID": message_id, "cost": cost, "tokens": {"input": 4}}
    return {"type": "step_finish", "sessionID": "o-1", "part": part}


def test_a_reply_that_is_printed_in_pieces_counts_once():
    meter = metered(reply(1, 3), reply(1, 3), reply(2, 4))
    assert (meter.cost_usd, meter.tokens, meter.is_settled) == (7, 7, False)


def test_a_partial_message_gives_a_replys_output():
    event = {"type": "stream_event", "event": {"usage": {"output_tokens": 10}}}
    assert metered(reply(1, 3), event).cost_usd == 13


def test_a_result_replaces_the_estimate_of_its_own_session():
    first = reply(1, 3), claude_result(0.5), claude_result(0.75)
    meter = metered(*first)
    assert (meter.cost_usd, meter.tokens, meter.is_settled) == (0.75, 900, True)
    meter = metered(*first, reply(1, 2, session="s-2"))
    assert (meter.cost_usd, meter.session_id, meter.is_settled) == (2.75, "s-1", False)


def test_opencode_gives_each_steps_cost_or_zero_if_it_knows_none():
    assert metered(step("a", 0.25), step("b", 0.5)).cost_usd == 0.75
    assert metered(step("a", 0)).cost_usd is None


def test_a_model_without_a_price_has_tokens_and_no_cost():
    meter = metered(claude_reply(1, 3))
    assert (meter.cost_usd, meter.tokens) == (None, 3)


@pytest.mark.parametrize("odd", [-5, 10**30, "many", [1]])
def test_an_odd_figure_takes_nothing_off(odd):
    assert metered(reply(1, 3), reply(2, odd), claude_result(odd)).cost_usd >= 3


def test_lines_that_are_no_records_are_text():
    meter = metered(b"starting", {"level": "info"}, reply(1, 3), b"{broken", b"fatal")
    assert meter.text == [b"starting", b'{"level": "info"}', b"fatal"]
    assert meter.cost_usd == 3
