"""Choose the lessons for a task, and word them. Light."""

from __future__ import annotations

from oncebitten.core.variables import without_placeholders
from oncebitten.lessons import confidence
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import (
    ALL_ADVICE,
    EVERYWHERE,
    Source,
    Sources,
    is_silenced,
    silenced_for,
    snapshot_key,
)
from oncebitten.lessons.token_counts import estimate_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from oncebitten.config.origin import Origin
    from oncebitten.lessons.lookup import Get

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

#: A task is stated at its start. What follows in a long prompt is a plan, a log or a file.
_MAX_CHARS = 6000
_MAX_WORD_CHARS = 30
_SPACES = {code: " " for code in (*range(128), *range(0x2000, 0x2070)) if not chr(code).isalnum()}
#: Words of any sentence, any task or any error.
_LISTED = """
a about add added adding after again all already also an and any are as at be because been before
being but by can cannot cd change changes check code command could did directly do does doesn don
done drop each err error errors exist exit expected fail failed failing fails failure fatal file
files find first fix fixed fixes fixing folder following for found from get give go got had has
have head help here how i if in instead into invalid is isn it its just let like line make may me
missing more must my name named need needs new no none not now of off ok on one only or other our
out place please project put run running runs s see set shall should so some such sure t tail task
than that the their them then there these they this those to too try two unable unknown up update
us use used uses using want warning was we were what when where which while who why will with
without work would write yes you your
"""
#: They tell the language from the verb.
_GO_SIGNS = (" Go ", ".go ", "go.mod", "go.sum", "go build", "go mod ", "go test", "go vet")
_COMMON = frozenset(_LISTED.split())


def word_key(project: object, word: str) -> str:
    """Holds the ids of the patterns that have this word, each with the word's weight in it."""
    return snapshot_key(project, "word", word)


def card_key(pattern_id: str) -> str:
    """Holds what a briefing needs of a pattern."""
    return snapshot_key("", "card", pattern_id)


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
    """`get` reads the index that `lessons.briefing_index` builds."""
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


# The words by which a task and a lesson are matched.


def keywords(text: str) -> list[str]:
    """Its distinct words that say something, in lower case and without their endings."""
    text = text[:_MAX_CHARS]
    words = dict.fromkeys(text.lower().translate(_SPACES).split())
    if "go" in words and any(sign in f"{text} " for sign in _GO_SIGNS):
        words["golang"] = None
    found = (
        _stem(word)
        for word in words
        if 1 < len(word) <= _MAX_WORD_CHARS and word not in _COMMON and not word.isdigit()
    )
    return list(dict.fromkeys(found))


def _stem(word: str) -> str:
    """Enough to join deploy, deploys, deployed, deploying and deployment."""
    if len(bare := word.rstrip("0123456789")) >= 4:
        word = bare  # psycopg2, python3
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui":
        word = word[:-3] + "y" if word.endswith("ies") else word[:-1]
    for ending in ("ing", "ed", "ment", "ion", "er", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            word = word[: -len(ending)]
            break
    return word[:-1] if len(word) > 4 and word[-1] == word[-2] else word


# The briefing for a task, from the snapshots.


def brief(
    origin: Origin, task: str, now: float, *, agent: str = "", work_type: str = ""
) -> Briefing:
    """Stores nothing."""
    with Sources(origin.home, origin.project) as (own, fleet):
        return briefing_for(
            own.get, own.project, task, agent or origin.agent, work_type, now, fleet
        )


def repeat(origin: Origin, pattern_ids: Iterable[str], now: float) -> Briefing:
    with Sources(origin.home, origin.project) as (own, fleet):
        return briefing_of(own.get, own.project, pattern_ids, now, fleet)
