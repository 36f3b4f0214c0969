"""Say a thing that keeps being so only now and then."""

from __future__ import annotations


class Hush:
    def __init__(self, quiet_s: float) -> None:
        self._quiet_s = quiet_s
        self._said: dict[str, float] = {}

    def may_say(self, message: str, now: float) -> bool:
        """If it may, it counts as said."""
        # A copy, since another thread may be adding to it.
        self._said = {one: at for one, at in self._said.copy().items() if now - at < self._quiet_s}
        if message in self._said:
            return False
        self._said[message] = now
        return True
