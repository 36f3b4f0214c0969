import sys

import pytest

from oncebitten.core.session import Tokens, Usage
from oncebitten.ingest.costs.prices import Prices
from tests.support.transcripts import START

SONNET = "claude-sonnet-4-5-20250929"


@pytest.mark.parametrize(
    ("usage", "cents"),
    [
        # $3, $0.30, $3.75 and $15 a million; $6 for a write that is kept an hour.
        (Usage(Tokens(10_000, 100_000, 20_000, 1000), SONNET), 3 + 3 + 7.5 + 1.5),
        (Usage(Tokens(0, 0, 20_000), SONNET, long_writes=10_000), 3.75 + 6),
        # A request of over 200,000 tokens costs double, and a sum of requests does not.
        (Usage(Tokens(200_000), SONNET), 60),
        (Usage(Tokens(300_000), SONNET), 180),
        (Usage(Tokens(300_000), f"anthropic/{SONNET}", is_total=True), 90),
        # $1.25, $0.125 and $10.
        (Usage(Tokens(8000, 80_000, 0, 1000), "gpt-5"), 1 + 1 + 1),
    ],
)
def test_each_kind_of_token_has_its_price(tmp_path, usage, cents):
    assert Prices(str(tmp_path)).cost_of(usage, START) == pytest.approx(cents / 100)


def test_rates_are_kept_so_that_the_table_is_not_loaded_again(tmp_path, monkeypatch):
    known, unknown = Usage(Tokens(10**5), SONNET), Usage(Tokens(10**5), "a-model")
    (tmp_path / "prices.json").write_text("damaged")
    first = Prices(str(tmp_path))
    assert (first.cost_of(known, START), first.cost_of(unknown, START)) == (0.3, None)
    first.keep()
    monkeypatch.delattr(sys.modules["genai_prices"], "calc_price")
    second = Prices(str(tmp_path))
    assert (second.cost_of(known, START), second.cost_of(unknown, START)) == (0.3, None)
