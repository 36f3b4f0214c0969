"""List prices of tokens, from the table that comes with genai-prices.

Loading that takes a second, so the rates that were looked up are kept in the home folder.

A cost that is estimated from them is not what a subscription costs.
"""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import find_spec

import msgspec

from oncebitten.core.files import write_whole
from oncebitten.core.pattern import DAY_S
from oncebitten.core.session import Usage

#: Each rate, followed by its fallbacks for a model that lacks it.
_RATES = (
    ("input_mtok",),
    ("cache_read_mtok", "input_mtok"),
    ("cache_write_5m_mtok", "cache_write_mtok", "input_mtok"),
    ("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
    ("output_mtok",),
)
_MAX_KEPT = 500
#: Dollars for a million tokens, in a request of more than so many.
_Tiers = list[tuple[int, float]]


class _Kept(msgspec.Struct):
    edition: str
    #: By day and model. Empty for a model that has no price.
    rates: dict[str, list[_Tiers]]


class Prices:
    def __init__(self, home: str) -> None:
        self._path = os.path.join(home, "prices.json")
        self._kept: _Kept | None = None
        self._has_news = False

    def cost_of(self, usage: Usage, at: float) -> float | None:
        """In dollars, at the prices of that day. None if the model's are not known."""
        rates = self._rates(usage.model, int(at // DAY_S)) if usage.model else []
        if not rates:
            return None
        fresh, read, written, output = usage.tokens
        size = 0 if usage.is_total else fresh + read + written
        counts = fresh, read, written - usage.long_writes, usage.long_writes, output
        total = 0.0
        for count, tiers in zip(counts, rates, strict=True):
            for start, rate in reversed(tiers):
                if size > start:
                    total += count * rate
                    break
        return total / 1e6

    def keep(self) -> None:
        """Cache the rates on disk, so that the next process need not load the table."""
        if self._kept and self._has_news:
            latest = dict(list(self._kept.rates.items())[-_MAX_KEPT:])
            with suppress(OSError):
                write_whole(self._path, msgspec.json.encode(_Kept(self._kept.edition, latest)))

    def _rates(self, model: str, day: int) -> list[_Tiers]:
        self._kept = self._kept or self._read()
        key = f"{day} {model}"
        if key not in self._kept.rates:
            self._kept.rates[key], self._has_news = _look_up(model, day), True
        return self._kept.rates[key]

    def _read(self) -> _Kept:
        spec = find_spec("genai_prices")
        edition = str(os.stat(spec.origin).st_mtime_ns) if spec and spec.origin else ""
        with suppress(OSError, msgspec.DecodeError), open(self._path, "rb") as file:
            kept = msgspec.json.decode(file.read(), type=_Kept)
            if kept.edition == edition:
                return kept
        return _Kept(edition, {})


def _look_up(model: str, day: int) -> list[_Tiers]:
    import genai_prices
    from genai_prices.types import TieredPrices

    noon = datetime.fromtimestamp((day + 0.5) * DAY_S, UTC)
    try:
        # A gateway puts the maker's name in front.
        name = model.rpartition("/")[2]
        found = genai_prices.calc_price(genai_prices.Usage(), name, genai_request_timestamp=noon)
    except (LookupError, ValueError):
        return []
    rates = []
    for names in _RATES:
        prices = (getattr(found.model_price, name) for name in names)
        price = next((one for one in prices if one is not None), None)
        if price is None:
            return []
        if isinstance(price, TieredPrices):
            tiers = [(tier.start, float(tier.price)) for tier in price.tiers]
            rates.append([(-1, float(price.base)), *tiers])
        else:
            rates.append([(-1, float(price))])
    return rates
