"""Which of the marks on patterns still hold, and which advice they silence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from oncebitten.model.correction import Correction
from oncebitten.model.mark import Mark, MarkKind
from oncebitten.model.remedy import Remedy
from oncebitten.recall.hints import ALL_ADVICE
from oncebitten.recall.lookup import silence_key


class Objections:
    """A pattern is named by its project and its own fingerprint, not one merged into it."""

    def __init__(
        self,
        marks: Mapping[tuple[Any, str], Sequence[Mark]],
        merged: Mapping[tuple[Any, str], Sequence[str]],
    ) -> None:
        self._merged = merged
        self._marks: dict[tuple[Hashable, str, MarkKind], Mark] = {
            (place[0], merged.get(place, place[1:])[0], mark.kind): mark
            for place, found in marks.items()
            for mark in found
        }
        self._rejected: dict[tuple[Hashable, str], set[str]] = {}
        for place, found in marks.items():
            if advice := {mark.advice for mark in found if mark.kind == "rejected"}:
                pattern = place[0], merged.get(place, place[1:])[0]
                self._rejected.setdefault(pattern, set()).update(advice)
        self._rejected_keys: set[tuple[Hashable, str, str]] = set()
        #: What a person has given for a pattern, and what a mark of `invalid` has refused.
        self._admitted: defaultdict[tuple[Hashable, str], set[str]] = defaultdict(set)
        self._refused: defaultdict[tuple[Hashable, str], set[str]] = defaultdict(set)

    def is_void(self, project: Hashable, fingerprint: str) -> bool:
        """Whether a person has said that what sessions taught of this error is wrong."""
        return (project, fingerprint, "invalid") in self._marks

    def is_rejected(self, project: Hashable, fingerprint: str, advice: str) -> bool:
        return advice in self._rejected.get((project, fingerprint), ())

    def rejects(self, project: Hashable, fingerprint: str, remedy: Remedy) -> bool:
        """Asked oldest first, so that a rejected fix's later rewordings are known by its key."""
        reworded = project, fingerprint, remedy.bare_key
        if not self.is_rejected(project, fingerprint, remedy.advice):
            varies = remedy.reported or remedy.key.startswith("set: ")
            return varies and reworded in self._rejected_keys
        self._rejected_keys.add(reworded)
        return True

    def note_success(self, project: Hashable, fingerprint: str, advice: str, at: float) -> None:
        mark = self._marks.get((project, fingerprint, "disputed"))
        if mark and mark.advice == advice and at > mark.at:
            del self._marks[project, fingerprint, "disputed"]

    def admits(self, project: Hashable, fingerprint: str, correction: Correction) -> bool:
        """Only a person's later word answers a person's objection."""
        advice = " ".join(correction.text.split())
        if self.is_rejected(project, fingerprint, advice):
            return False
        mark = self._marks.get((project, fingerprint, "invalid"))
        is_other = mark and advice != mark.advice
        is_later = mark and (correction.at > mark.at or (is_other and correction.at == mark.at))
        if mark and (correction.by_agent or not is_later):
            self._refused[project, fingerprint].add(advice)
            return False
        if not correction.by_agent:
            self._admitted[project, fingerprint].add(advice)
        return True

    def disputed_advice(self, project: Hashable, fingerprint: str) -> str | None:
        mark = self._marks.get((project, fingerprint, "disputed"))
        return mark.advice if mark else None

    def holding(self, project: Hashable, fingerprint: str, advice: str | None) -> list[Mark]:
        """The marks that bear on a pattern's status, given the advice that it now has."""
        holds: dict[MarkKind, bool] = {
            "invalid": advice is None,
            "rejected": advice is None,
            "disputed": advice is None,
            "gone": advice is not None,
            "stale": True,
        }
        found = (self._marks.get((project, fingerprint, kind)) for kind in holds if holds[kind])
        return [mark for mark in found if mark and (mark.kind != "gone" or mark.advice == advice)]

    def silences(self) -> Iterator[tuple[str, str]]:
        """Keys of `lookup.silence_key`, each with a piece of advice that belongs under it."""
        for (project, fingerprint, kind), mark in self._marks.items():
            place = project, fingerprint
            if kind == "gone":
                yield silence_key(project), mark.advice
            elif kind != "stale":
                for one in self._merged.get(place, (fingerprint,)):
                    for advice in sorted(self._silenced_by(place, mark)):
                        yield silence_key(project, one), advice

    def _silenced_by(self, place: tuple[Hashable, str], mark: Mark) -> set[str]:
        if mark.kind == "rejected":
            return self._rejected[place]
        if admitted := self._admitted.get(place):  # a person's later word answers the objection
            return {mark.advice, *self._refused.get(place, ())} - admitted
        return {ALL_ADVICE if mark.kind == "invalid" else mark.advice}
