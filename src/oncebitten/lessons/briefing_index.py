"""Build the index from which briefings are chosen: a card for each lesson, found by its words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection

from oncebitten.causes.match import named
from oncebitten.core.digest import short_id
from oncebitten.core.pattern import DAY_S, LearningSample, Pattern
from oncebitten.core.remedy import known_remedy
from oncebitten.lessons import standing
from oncebitten.lessons.briefings import MIN_CONFIDENCE, PRIORITIES, card_key, word_key
from oncebitten.lessons.facts import ONE_OFF, fix_of, when_of
from oncebitten.lessons.keywords import keywords
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import EVERYWHERE
from oncebitten.lessons.memory import Memory
from oncebitten.lessons.patterns import scored_at
from oncebitten.lessons.stops import vetoed_key
from oncebitten.store.touched import Scope

#: A word that more lessons have than this tells little of any, so the most trusted are kept.
_MAX_LESSONS_PER_WORD = 40
#: A word that merely goes with more lessons than this is boilerplate of the project's tasks.
_MAX_RELATED_LESSONS = 12
#: Enough of those under one word to apply both of these.
CARDS_HEARD: int = _MAX_LESSONS_PER_WORD + _MAX_RELATED_LESSONS + 1
#: Among those, one that was matched a week later counts as this much more confident.
_WEEKS_WORTH = 0.05
#: Of a whole lesson, whose card holds its words.
_WORDS_KEPT = 24
_words = lru_cache(maxsize=8192)(keywords)

#: A lesson applies once the words that it shares with a task weigh this much.
TELLING = 1.0
#: Of a word that goes with a lesson without being about it.
RELATED = 0.5
#: Everyday words, any one of which a task and a lesson may share by chance.
_EVERYDAY = frozenset(
    keywords("""
able above accept access across act action active actual allow almost along alternative always
amount another answer anything app appear apply area argument around ask assume available avoid
back bad base basic batch become begin behind below best better between big bit block body book
both bottom break bring broken bug busy button call came care case cause certain character choose
clean clear close come common complete condition consider contain content context continue control
copy core correct count cover create current custom cut data date day deep default define delete
depend describe detail determine device different direct disable doc document down during early
easy edit either else empty enable end enough ensure enter entire entry even event ever every
everything exact example except explain extra fact far fast feature few field figure fill final
fine finish fit fixture flag follow force form free fresh front full function further general
generate good great group guide half hand handle happen hard here high hold home idea image
implement important improve include increase index info information initial input inside issue item
job keep key kind know large last late later latest lead least leave left less level limit link
list little live load local long look lot low main manual many mark match mean message method might
mode model modify most move much never next normal note nothing number object often old once open
operation option order original output over own page part pass past path people per person pick
plan point possible present prevent previous print probably problem process profile proper property
provide public pull question quick rather reach read ready real reason receive recent reduce refer
remain remove rename repeat replace report request require resolve resource response rest result
retry return review right root rule safe same save say search second section seem select send
separate service setting several share short show side simple since single size skip slim slow
small something soon source space special specific stage stand start state status stay step still
stop store string style subject suggest summary support switch system table take target tell text
thing think through time tool top total track true turn type under unexpected until upon user usual
valid value version very view wait way well whole wide within word wrong yet
""")
)
#: A lesson that has any word on the left is about those on the right, which a task may use instead.
_TOPICS = {
    "cargo rustc rustup clippy": "rust crate",
    "golang gofmt golangci": "golang",
    "kubectl helm kustomize": "kubernetes k8s cluster",
    "docker podman": "docker dockerfile container",
    "psql psycopg pg postgres postgresql": "postgres postgresql database db",
    "mysql mariadb sqlite mongo mongodb": "database db",
    "alembic flyway prisma": "migration database db",
    "terraform tofu pulumi": "terraform infrastructure",
    "tsc": "typescript typecheck",
    "pytest jest vitest mocha rspec phpunit": "test",
    "eslint ruff biome flake8 rubocop golangci clippy": "lint",
    "gradle gradlew mvn": "java",
    "gh": "github",
    "auth authentication unauthorized oauth credentials": "auth authentication login",
}
_BY_WORD = [(set(keywords(words)), keywords(topics)) for words, topics in _TOPICS.items()]


class CardIndex:
    def __init__(self, connection: Connection, scope: Scope, memory: Memory) -> None:
        self._connection, self._scope, self._memory = connection, scope, memory
        #: Each a fingerprint, a key of the snapshot, and a value for it.
        self.filed: list[tuple[str, str, Any]] = []
        self._parts: list[standing.Part] = []
        #: Each pattern's known causes. A weak error may have many, and a learned fix may cure one.
        self._known: dict[tuple[Hashable, str], list[Lesson]] = {}
        for (project, error, name), at in sorted(memory.causes.items(), key=lambda one: one[0][2]):
            if cause := named(name):
                lesson = Lesson(known_remedy(name, cause.advice), 0, 0, at, "error")
                self._known.setdefault((project, error), []).append(lesson)

    @property
    def items(self) -> list[tuple[str, str, Any]]:
        """Once all patterns have been added."""
        return [*self.filed, *standing.items_of(self._connection, self._scope, self._parts)]

    def add(
        self,
        project: Hashable,
        pattern: Pattern,
        lesson: Lesson | None,
        sample: Sequence[LearningSample],
        unmatched_days: int,
    ) -> None:
        """`lesson` is its best. An agent's unchecked claim is passed over."""
        error, memory = pattern.fingerprint, self._memory
        for mark in memory.objections.holding(project, error, None):
            if mark.kind != "stale" and mark.advice and mark.advice != pattern.solution:
                self.filed += [(error, vetoed_key(at), mark.advice) for at in (project, EVERYWHERE)]
        lesson = lesson if lesson and lesson.scope != "agent" else None
        known = self._known.get((project, error), [])
        if not (lesson or known):
            return
        # A briefing allows for age itself, by whatever clock it is asked for.
        fresh = scored_at(pattern, pattern.last_matched)
        if fresh.status in ("stale", "invalid"):
            return
        for one in {one.remedy.key: one for one in (*known, lesson) if one}.values():
            card, weights = self._card(project, pattern, one, sample, unmatched_days)
            if not (card["fix"] and _holds_ahead(one)):
                continue
            # A weak error's occurrences are of many causes, so they don't vouch for this one.
            is_one_of_many = pattern.weak and one.origin == "observed"
            is_chance = one.worked == 1 and bool(one.remedy.worth) and not one.is_approved
            is_trusted = fresh.confidence >= MIN_CONFIDENCE
            if is_indexed := one is lesson and is_trusted and not (is_one_of_many or is_chance):
                self._index(project, fresh, one, card, weights)
            # A person's word takes the place of what sessions taught, and its commands with it.
            overruled = [*known, *memory.served_lessons(project, error)] * (one.scope == "person")
            tasks = {s.task for s in sample if s.task and not _is_about(s.task, weights)}
            part = card | {
                "words": dict(sorted(weights.items(), key=lambda pair: -pair[1])[:_WORDS_KEPT]),
                "is_indexed": is_indexed,
                "wasted_calls": pattern.wasted_calls,
                "is_for_any_task": any(
                    standing.is_for_any_task(each.remedy, card["program"])
                    for each in (one, *overruled)
                ),
                "unrelated_tasks": sorted(short_id(task)[:6] for task in tasks),
            }
            if is_one_of_many and one.tried:
                part |= {"occurrences": one.tried, "wasted_calls": one.tried - 1}
                part["resolution"] = one.worked / one.tried
            self._parts.append(standing.Part(project, one, part, pattern.weak, overruled))

    def _card(
        self,
        project: Hashable,
        pattern: Pattern,
        lesson: Lesson,
        sample: Sequence[LearningSample],
        unmatched_days: int,
    ) -> tuple[dict[str, Any], dict[str, float]]:
        """With the weight of each of its words."""
        program = lesson.met.get("program") or self._memory.program_of(project, pattern.fingerprint)
        tags = (pattern.category, *pattern.tags)
        commands = [one.context.partition("[LLM]")[0].partition(" (in ")[0] for one in sample]
        remedy = lesson.remedy
        card: dict[str, Any] = {
            "id": pattern.id,
            "project": project,
            "fingerprint": pattern.fingerprint,
            "lesson": lesson.as_plain() | {"met": {}},
            "when": when_of(remedy, program, "" if pattern.weak else pattern.symptom, commands[0]),
            "fix": fix_of(remedy),
            "program": program,
            "occurrences": pattern.occurrences,
            "agents": pattern.agents,
            "resolution": pattern.resolution_rate,
            "last_matched": pattern.last_matched,
            "expires": pattern.last_matched + unmatched_days * DAY_S,
            "work_types": [
                name
                for name, starts in PRIORITIES.items()
                if any(t.startswith(starts) for t in tags)
            ],
        }
        own = [*_usual(commands), *_usual([_gist(one.symptom) for one in sample])]
        own += [*_words(program), *_words(remedy.advice)]
        tasks = list(dict.fromkeys(one.task for one in sample if one.task))
        related = [*_usual(tasks, least=2), *_usual([one.work_type for one in sample])]
        related += _words(" ".join(t.partition(":")[2] or t for t in tags if "scope:" not in t))
        return card, weighed(own, related)

    def _index(
        self,
        project: Hashable,
        pattern: Pattern,
        lesson: Lesson,
        card: dict[str, Any],
        weights: dict[str, float],
    ) -> None:
        error = pattern.fingerprint
        is_global = self._memory.is_global(error, lesson)
        self.filed.append((error, card_key(pattern.id), card | {"is_global": is_global}))
        if is_global:
            self._file(EVERYWHERE, pattern, weights)
        self._file(project, pattern, weights | {f"for {name}": 0.0 for name in card["work_types"]})

    def _file(self, place: Hashable, pattern: Pattern, weights: dict[str, float]) -> None:
        trust = round(pattern.confidence + _WEEKS_WORTH * (pattern.last_matched // (7 * DAY_S)), 3)
        for word, weight in weights.items():
            filed = [-trust, pattern.id, weight]
            self.filed.append((pattern.fingerprint, word_key(place, word), filed))


def card_rank(filed: list[Any]) -> float:
    """Those that a word merely goes with come last."""
    return float(-filed[0] - 1e6 * (filed[2] == RELATED))


def best_cards(found: list[list[Any]]) -> list[list[Any]]:
    """Of those filed under one word: each card's id, with the word's weight for it."""
    if sum(weight == RELATED for _, _, weight in found) > _MAX_RELATED_LESSONS:
        found = [one for one in found if one[2] != RELATED]
    return [one[1:] for one in sorted(found)[:_MAX_LESSONS_PER_WORD]]


def _holds_ahead(lesson: Lesson) -> bool:
    """Not if it names one session's file, or removes files, which is no step to take in case."""
    remedy = lesson.remedy
    is_passing = remedy.kind == "replace" and ONE_OFF.search(remedy.advice)
    removes = remedy.kind == "step" and any(one.startswith("rm ") for one in remedy.new)
    return lesson.is_vouched_for or not (is_passing or removes)


def _is_about(task: str, weights: dict[str, float]) -> bool:
    return any(weights.get(word) == TELLING for word in _words(task))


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


# How much a word of a lesson says about the tasks that it applies to.


def weighed(own: Iterable[str], related: Iterable[str]) -> dict[str, float]:
    """`own` are the keywords of its command, error and advice."""
    weights = dict.fromkeys(related, RELATED)
    weights |= {word: RELATED if word in _EVERYDAY else TELLING for word in own}
    topics = [topic for words, some in _BY_WORD if not words.isdisjoint(weights) for topic in some]
    return weights | dict.fromkeys(topics, TELLING)
