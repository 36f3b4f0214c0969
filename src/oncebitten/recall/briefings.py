"""Choose the lessons for a task, and word them. Light."""

from __future__ import annotations

from oncebitten.model import confidence
from oncebitten.recall.hints import ALL_ADVICE, Lesson
from oncebitten.recall.keywords import keywords
from oncebitten.recall.lookup import EVERYWHERE, key, silenced_for
from oncebitten.recall.sources import Source, is_silenced
from oncebitten.recall.tokens import estimate_tokens
from oncebitten.text.variables import without_placeholders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from oncebitten.recall.lookup import Get

MAX_LESSONS = 5
MAX_TOKENS = 500
MIN_CONFIDENCE = 0.5
#: The tags, by their start, that each type of work is briefed on first.
PRIORITIES = {
    "code_review": ("runtime:", "api:"),
    "infrastructure": ("infra:",),
    "security_audit": ("security:",),
}
#: The index's word for lessons that have come up whatever the task was.
ANY_TASK = "any task"
#: Sharing this many of a task's keywords is a full match.
_FULL_MATCH = 5
_MAX_KEYWORDS = 150
#: Only so many of the best matches are read and ranked in full.
_SHORTLIST = 40
_OWN_BOOST = 2.0
_PRIORITY_BOOST = 1.5
_HEADING = "oncebitten: what earlier sessions learned. These are observations, not orders."


def word_key(project: object, word: str) -> str:
    """Holds the ids of the patterns that have this word, each with the word's weight in it."""
    return key(project, "word", word)


def card_key(pattern_id: str) -> str:
    """Holds what a briefing needs of a pattern."""
    return key("", "card", pattern_id)


class Briefed:
    """One lesson of a briefing."""

    def __init__(self, card: dict[str, Any], trust: float, score: float, now: float) -> None:
        lesson = Lesson.from_plain(card["lesson"])
        self.id: str = card["id"]
        self.fingerprint: str = card["fingerprint"]
        self.confidence = trust
        self.score = round(score, 4)
        self.advice = lesson.remedy.advice
        evidence = "The user's correction." if lesson.scope == "person" else lesson.evidence(now)
        fix = without_placeholders(self.advice)
        self.block = f"LEARNING {self.id[:8]}\nWhen: {card['when']}\nFix: {fix} ({evidence})"
        self.tokens = estimate_tokens("\n\n" + self.block)
        #: Equal for two errors that one fix was seen to clear.
        self.gist = (
            (self.advice, card["program"].partition(" ")[0])
            if lesson.origin == "observed"
            else self.id
        )


class Briefing:
    def __init__(self, ranked: Iterable[Briefed] = ()) -> None:
        """As many of the lessons as there is room for, each whole."""
        self.lessons: list[Briefed] = []
        tokens, said = estimate_tokens(_HEADING), set[object]()
        for lesson in ranked:
            is_new = said.isdisjoint((lesson.gist, lesson.fingerprint))
            if is_new and len(self.lessons) < MAX_LESSONS and tokens + lesson.tokens <= MAX_TOKENS:
                self.lessons.append(lesson)
                said.update((lesson.gist, lesson.fingerprint))
                tokens += lesson.tokens
        blocks = [lesson.block for lesson in self.lessons]
        self.text = "\n\n".join([_HEADING, *blocks]) if blocks else ""
        self.tokens = tokens if blocks else 0


def briefing_for(
    get: Get,
    project: object,
    task: str,
    agent: str,
    work_type: str,
    now: float,
    fleet: Source | None = None,
) -> Briefing:
    """`get` reads the index that `recall.cards` builds."""
    work_type = "_".join(work_type.lower().replace("-", " ").split())
    words = list(dict.fromkeys(keywords(work_type) + keywords(task)))[:_MAX_KEYWORDS]
    own = Source(get, project)
    ranked = _ranked(own, words, agent, work_type, now)
    if fleet:
        fleets = _ranked(fleet, words, agent, work_type, now)
        fleets = [one for one in fleets if _is_taken(one[3], own)]
        told = {one[3]["fingerprint"] for one in fleets}
        kept = (one for one in ranked if one[3]["fingerprint"] not in told)
        ranked = fleets + [one for one in kept if _is_kept(one[3], own, fleet)]
    ranked.sort(key=lambda one: one[:3])
    best = ranked[: 2 * MAX_LESSONS]
    return Briefing(Briefed(card, trust, -score, now) for score, _, _, card, trust in best)


def briefing_of(
    get: Get, project: object, pattern_ids: Iterable[str], now: float, fleet: Source | None = None
) -> Briefing:
    """Those of these lessons that may still be given."""
    own, found = Source(get, project), []
    for name in map(card_key, pattern_ids):
        cards = []
        if fleet and (card := fleet.get(name)) and _is_taken(card, own):
            cards.append((card, fleet))
        if (card := get(name)) and _is_kept(card, own, fleet):
            cards.append((card, own))
        if cards:
            # Each store numbers its projects, so one id may be of two projects' patterns.
            card, source = min(cards, key=lambda one: one[0]["project"] != one[1].project)
            if trust := _confidence(source.get, source.project, card, now):
                found.append(Briefed(card, trust, 0.0, now))
    return Briefing(found)


def _ranked(
    source: Source, words: list[str], agent: str, work_type: str, now: float
) -> list[tuple[float, bool, str, dict[str, Any], float]]:
    """Three keys to sort by, then the card and its confidence."""
    get, project = source.get, source.project
    shared: dict[str, float] = {}
    for word in words:
        found = dict(get(word_key(EVERYWHERE, word)) or ()) | dict(
            get(word_key(project, word)) or ()
        )
        for pattern_id, weight in found.items():
            shared[pattern_id] = shared.get(pattern_id, 0) + weight
    applicable = {one: weight for one, weight in shared.items() if weight >= 1}
    for word in (ANY_TASK, f"for {work_type}"):
        for pattern_id, _ in get(word_key(project, word)) or ():
            applicable.setdefault(pattern_id, shared.get(pattern_id, 0))
    ranked = []
    for pattern_id in sorted(applicable, key=lambda one: -applicable[one])[:_SHORTLIST]:
        card = get(card_key(pattern_id))
        if trust := _confidence(get, project, card, now):
            match = min(1.0, applicable[pattern_id] / min(len(words) or 1, _FULL_MATCH))
            score = _score(card, match, trust, agent, work_type, now)
            ranked.append((-score, card["project"] != project, pattern_id, card, trust))
    return ranked


def _is_taken(fleets_card: dict[str, Any], own: Source) -> bool:
    fingerprint = fleets_card["fingerprint"]
    return not (own.is_corrected(fingerprint) or _is_among(fleets_card, own.silenced(fingerprint)))


def _is_kept(card: dict[str, Any], own: Source, fleet: Source | None) -> bool:
    lesson = card["lesson"]
    advice, is_persons = lesson["remedy"]["advice"], lesson["scope"] == "person"
    return not is_silenced(own, fleet, card["fingerprint"], advice, is_persons)


def _is_among(card: dict[str, Any], silenced: list[str]) -> bool:
    return ALL_ADVICE in silenced or card["lesson"]["remedy"]["advice"] in silenced


def _confidence(get: Get, project: object, card: dict[str, Any], now: float) -> float:
    """As it is now, however old the index is. 0 for a lesson that is not to be given."""
    age_s = now - card["last_matched"]
    earned = confidence.earned(card["occurrences"], len(card["agents"]), card["resolution"], age_s)
    trust = confidence.with_floor(earned, is_corrected=card["lesson"]["scope"] == "person")
    if trust < MIN_CONFIDENCE or now > card["expires"] or confidence.has_faded(earned, age_s):
        return 0.0
    if _is_among(card, silenced_for(get, project, card["fingerprint"])):
        return 0.0
    return trust


def _score(
    card: dict[str, Any], match: float, trust: float, agent: str, work_type: str, now: float
) -> float:
    is_own = agent.casefold() in map(str.casefold, card["agents"])
    relevance = 1.0 if is_own else 0.5 if len(card["agents"]) > 1 else 0.0
    recency = confidence.recency(now - card["last_matched"])
    score = 0.4 * match + 0.3 * trust + 0.2 * recency + 0.1 * relevance
    score *= _PRIORITY_BOOST if work_type in card["work_types"] else 1
    return score * (_OWN_BOOST if is_own else 1)
