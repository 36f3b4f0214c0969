"""Build the index from which briefings are chosen: a card for each lesson, found by its words."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from oncebitten.model.pattern import DAY_S, Pattern, Sighting
from oncebitten.model.remedy import Remedy
from oncebitten.recall.briefings import ANY_TASK, PRIORITIES, card_key, word_key
from oncebitten.recall.hints import Lesson
from oncebitten.recall.keywords import keywords
from oncebitten.recall.lookup import EVERYWHERE
from oncebitten.recall.memory import Memory
from oncebitten.recall.quoting import quoted_error
from oncebitten.recall.topics import RELATED, weighed
from oncebitten.recall.vetting import quotes_a_sentence

#: A word that more lessons have than this tells little of any, so the most trusted are kept.
_MAX_LESSONS_PER_WORD = 40
#: A word that merely goes with more lessons than this is boilerplate of the project's tasks.
_MAX_RELATED_LESSONS = 12
#: An error that came up in this many tasks, which are not about it, is part of the project.
_UNRELATED_TASKS = 5
_MAX_PROGRAM_CHARS = 40
_words = lru_cache(maxsize=8192)(keywords)


class CardIndex:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._cards: dict[str, Any] = {}
        self._words: defaultdict[str, list[tuple[float, str, float]]] = defaultdict(list)

    def add(
        self,
        project: Hashable,
        pattern: Pattern,
        lesson: Lesson,
        sample: Sequence[Sighting],
        unmatched_days: int,
    ) -> None:
        """An agent's unchecked claim is passed over."""
        if lesson.scope == "agent":
            return
        program = self._memory.program_of(project, pattern.fingerprint)
        tags = (pattern.category, *pattern.tags)
        work_types = [
            name for name, starts in PRIORITIES.items() if any(t.startswith(starts) for t in tags)
        ]
        commands = [one.context.partition("[LLM]")[0].partition(" (in ")[0] for one in sample]
        self._cards[card_key(pattern.id)] = {
            "id": pattern.id,
            "project": project,
            "fingerprint": pattern.fingerprint,
            "lesson": lesson.as_plain(),
            "when": _when(program, pattern.symptom, [lesson.remedy.advice, commands[0]]),
            "program": program,
            "occurrences": pattern.occurrences,
            "agents": pattern.agents,
            "resolution": pattern.resolution_rate,
            "last_matched": pattern.last_matched,
            "expires": pattern.last_matched + unmatched_days * DAY_S,
            "work_types": work_types,
        }
        own = [*_usual(commands), *_usual([_gist(one.symptom) for one in sample])]
        own += [*_words(program), *_words(lesson.remedy.advice)]
        tasks = list(dict.fromkeys(one.task for one in sample if one.task))
        related = [*_usual(tasks, least=2), *_usual([one.work_type for one in sample])]
        related += _words(" ".join(t.partition(":")[2] or t for t in tags if "scope:" not in t))
        weights = weighed(own, related)
        if self._memory.is_global(pattern.fingerprint, lesson):
            self._file(EVERYWHERE, pattern, weights)
        weights |= {f"for {name}": 0.0 for name in work_types}
        if sum(set(own).isdisjoint(_words(task)) for task in tasks) >= _UNRELATED_TASKS:
            weights[ANY_TASK] = 0.0
        self._file(project, pattern, weights)

    def entries(self) -> dict[str, Any]:
        return self._cards | {name: _best(found) for name, found in self._words.items()}

    def _file(self, place: Hashable, pattern: Pattern, weights: dict[str, float]) -> None:
        for word, weight in weights.items():
            self._words[word_key(place, word)].append((-pattern.confidence, pattern.id, weight))


def _best(found: list[tuple[float, str, float]]) -> list[tuple[str, float]]:
    if sum(weight == RELATED for _, _, weight in found) > _MAX_RELATED_LESSONS:
        found = [one for one in found if one[2] != RELATED]
    return [one[1:] for one in sorted(found)[:_MAX_LESSONS_PER_WORD]]


def _usual(texts: Sequence[str], least: int = 1) -> list[str]:
    """The keywords that at least half of the texts have."""
    counts: Counter[str] = Counter()
    for text, times in Counter(texts).items():
        counts.update(dict.fromkeys(_words(text), times))
    return [word for word, times in counts.items() if times >= max(least, len(texts) / 2)]


@lru_cache(maxsize=4096)
def _gist(symptom: str) -> str:
    """Without the folders of absolute paths, which say whose machine it was."""
    words = (word.strip("'\"`(") for word in symptom.split())
    return " ".join(word.rpartition("/")[2] if word[:1] in "/~" else word for word in words)


def _when(program: str, symptom: str, own_texts: Sequence[str]) -> str:
    is_plain = len(program) <= _MAX_PROGRAM_CHARS and "`" not in program
    is_plain = is_plain and not quotes_a_sentence(Remedy(key="", advice=program))
    subject = f"`{program}`" if program and is_plain else "a command"
    error = quoted_error(symptom, own_texts)
    return f'{subject} fails with "{error}"' if error else f"{subject} fails"
