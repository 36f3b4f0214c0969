"""Keep a damaged record's tokens and dollars out of the sums."""

from __future__ import annotations

from oncebitten.model.session import Tokens, Usage

#: More than any reply has used, and small enough that sums fit a database's integers.
_MAX_TOKENS = 10**12
_MAX_COST_USD = 10**9


def plausible_cost(dollars: float | None) -> float | None:
    return dollars if dollars is not None and 0 <= dollars < _MAX_COST_USD else None


def plausible(used: Usage) -> Usage:
    tokens, dollars = used.tokens, plausible_cost(used.cost_usd)
    if min(tokens) < 0 or max(tokens) >= _MAX_TOKENS:
        tokens = Tokens(*(count if 0 < count < _MAX_TOKENS else 0 for count in tokens))
    elif 0 <= used.long_writes <= tokens.cache_write and dollars is used.cost_usd:
        return used
    long_writes = max(0, min(used.long_writes, tokens.cache_write))
    return used._replace(tokens=tokens, long_writes=long_writes, cost_usd=dollars)
