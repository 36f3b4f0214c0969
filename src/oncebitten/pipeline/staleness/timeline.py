"""The commits that show a checkout as a lesson knew it. Without git there are none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from oncebitten.learn.outgrowing import SETTLING_S
from oncebitten.store.checkout.git_history import Entry, History

_COMMITS_UNDER_WAY = 8


class Timeline:
    def __init__(self, history: History | None, now: float) -> None:
        self._history, self._now = history, now
        self._settled: dict[float, list[str]] = {}
        self.head = [history.head] if history and history.head else []

    def settled(self, at: float) -> list[str]:
        """Those that may hold the code of that moment, with the work that was then in hand."""
        if at not in self._settled:
            end, found = min(at + SETTLING_S, self._now), []
            if self._history and (last := self._history.commit_at(end)):
                # The session may have been on a branch that was merged only later.
                found = [last, *self._history.under_way(at - SETTLING_S, end)[-_COMMITS_UNDER_WAY:]]
            self._settled[at] = found
        return self._settled[at]

    def is_settling(self, at: float) -> bool:
        return self._now <= at + SETTLING_S

    def witnesses(self, at: float) -> list[str]:
        """A file that is in any of these was there at that moment."""
        first = self._history and self._history.commit_at(min(at, self._now))
        return [*([first] if first else []), *self.settled(at)]

    def falls_short_of(self, at: float) -> bool:
        """Whether git's history stops before it gets back to then, as a shallow clone's does."""
        return self._history is not None and not self.settled(at)

    def look_up(self, wanted: Iterable[tuple[str, str]]) -> None:
        if self._history:
            self._history.look_up(wanted)

    def entries(self, commits: Iterable[str], path: str) -> list[Entry]:
        """The path in each of the commits that has it."""
        history = self._history
        return [entry for one in commits if history and (entry := history.entry(one, path))]

    def contents(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, bytes]]:
        return self._history.contents(entries) if self._history else iter(())
