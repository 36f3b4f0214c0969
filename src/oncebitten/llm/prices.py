"""What a call costs."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime

from oncebitten.llm.endpoint import Endpoint
from oncebitten.llm.exchange import Unavailable


def cost_of(endpoint: Endpoint, input_tokens: int, output_tokens: int, now: float) -> float:
    """In dollars. Raises Unavailable where that can't be known, since no cap could then hold."""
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
