"""Price a run's tokens. A client's default model is often newer than the table of prices."""

from __future__ import annotations

import re
from collections.abc import Iterator

from oncebitten.model.session import Usage
from oncebitten.store.prices import Prices
from oncebitten.text.clean import MAX_NAME_CHARS

_VERSIONED = re.compile(r"(.*?-)([0-9]{1,2})(?:([-.])([0-9]{1,2}))?(?![0-9])(.*)")
_DATE = re.compile(r"[-@][0-9]{8}.*|\[.*")


class Pricing:
    def __init__(self, home: str, given_model: str, at: float) -> None:
        self.prices, self._given, self._at = Prices(home), given_model, at
        #: For each model that was met, the one whose prices hold. Empty if there is none.
        self.stand_ins: dict[str, str] = {}

    def cost_of(self, usage: Usage) -> float | None:
        model = usage.model[:MAX_NAME_CHARS]
        if not any(usage.tokens):
            return None
        if model not in self.stand_ins:
            names = model, self._given, *earlier_versions(model), *earlier_versions(self._given)
            priced = (name for name in names if self._as(name, usage) is not None)
            self.stand_ins[model] = next(priced, "")
        return self._as(self.stand_ins[model], usage)

    def _as(self, model: str, usage: Usage) -> float | None:
        return self.prices.cost_of(usage._replace(model=model), self._at)


def earlier_versions(model: str) -> Iterator[str]:
    """The latest first, as far back as the major version before."""
    if found := _VERSIONED.fullmatch(_DATE.sub("", model)):
        family, major, separator, minor, kind = found.groups()
        separator = separator or ("-" if family.startswith("claude") else ".")
        for number, minors in ((int(major), int(minor or 0)), (int(major) - 1, 10)):
            for part in reversed(range(minors)):
                yield f"{family}{number}{f'{separator}{part}' if part else ''}{kind}"
