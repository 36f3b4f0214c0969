"""Score patterns by all that is known of them, and index those that may be briefed."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from oncebitten.learn.patterns import Standing, pattern_of, scored_at
from oncebitten.model.feedback import advice_id
from oncebitten.model.pattern import Pattern, Tally
from oncebitten.recall.briefings import MIN_CONFIDENCE
from oncebitten.recall.cards import CardIndex
from oncebitten.recall.memory import Memory


class Scorer:
    """The mappings are by project and fingerprint, and `followed` by the advice's id too."""

    def __init__(
        self,
        memory: Memory,
        followed: Mapping[tuple[Any, str, str], float],
        unaided: Mapping[tuple[Any, str], int],
        hits: Mapping[tuple[Any, str], int],
    ) -> None:
        self._memory, self._followed, self._unaided, self._hits = memory, followed, unaided, hits
        self.cards = CardIndex(memory)

    def score(
        self,
        project: Hashable,
        names: tuple[str, str, str],
        tally: Tally,
        now: float,
        unmatched_days: int,
    ) -> Pattern:
        """`names` are the pattern's id, its project's name and its fingerprint."""
        place = project, names[2]
        lesson = self._memory.best_lesson(*place)
        advice = lesson.remedy.advice if lesson else None
        last_used = self._followed.get((*place, advice_id(advice)), 0.0) if advice else 0.0
        standing = Standing(
            solution=advice,
            origin=lesson.origin if lesson else None,
            worked=lesson.worked if lesson else 0,
            tried=lesson.tried if lesson else 0,
            withheld=self._memory.withheld_risk(*place),
            hit_count=self._hits.get(place, 0),
            last_used=last_used,
            unaided=self._unaided.get(place, 0),
            marks=self._memory.objections.holding(*place, advice),
        )
        pattern = pattern_of(names, tally, standing, now, unmatched_days)
        # A briefing allows for age itself, by whatever clock it is asked for.
        is_sure = pattern.confidence >= MIN_CONFIDENCE
        if lesson and (
            is_sure or scored_at(pattern, pattern.last_matched).confidence >= MIN_CONFIDENCE
        ):
            self.cards.add(project, pattern, lesson, tally.sample, unmatched_days)
        return pattern
