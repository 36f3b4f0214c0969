"""Choose the lessons for a task, and word them. Light."""

from __future__ import annotations

from oncebitten.lessons import confidence
from oncebitten.lessons.keywords import keywords
from oncebitten.lessons.lesson import Lesson, ago
from oncebitten.lessons.lookup import (
    ALL_ADVICE,
    EVERYWHERE,
    Source,
    Sources,
    is_silenced,
    silenced_for,
    snapshot_key,
)
from oncebitten.lessons.rules import rules_in_force
from oncebitten.lessons.stops import vetoed_for
from oncebitten.lessons.token_counts import estimate_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from oncebitten.config.origin import Origin
    from oncebitten.core.settings import Settings
    from oncebitten.lessons.lookup import Get

    Card = dict[str, Any]

MAX_LESSONS = 5
MAX_TOKENS = 500
MIN_CONFIDENCE = 0.5
#: The tags, by their start, that each type of work is briefed on first.
PRIORITIES = {
    "code_review": ("runtime:", "api:"),
    "infrastructure": ("infra:",),
    "security_audit": ("security:",),
}
#: So many rules, and so many lessons that match the task, come before all but the costliest two.
_SURE_PLACES = 3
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
    return snapshot_key(project, "word", word)


def card_key(pattern_id: str) -> str:
    """Holds what a briefing needs of a pattern."""
    return snapshot_key("", "card", pattern_id)


def standing_key(project: object) -> str:
    """Holds the cards of whole lessons, as `lessons.standing` adds them up, the costliest first."""
    return snapshot_key(project, "standing")


class Briefed:
    """One lesson of a briefing. A rule and a shared lesson have no pattern, so no fingerprint."""

    def __init__(
        self, name: str, advice: str, fact: str, trust: float, score: float, *gists: object
    ) -> None:
        self.id, self.advice, self.fingerprint = name, advice, ""
        self.confidence, self.score = trust, round(score, 4)
        self.block = f"LEARNING {name[:8]}\n{fact.strip()}"
        self.tokens = estimate_tokens("\n\n" + self.block)
        #: Two that share one of these say the same thing.
        self.gists = {name, *filter(None, gists)}

    @staticmethod
    def of_card(card: Card, trust: float, score: float, now: float) -> Briefed:
        lesson = Lesson.from_plain(card["lesson"])
        evidence = "The user's correction." if lesson.scope == "person" else lesson.evidence(now)
        if lesson.remedy.kind == "known":
            evidence = f"Met in {card['occurrences']} sessions, last {ago(now - lesson.last_at)}."
        fact = f"{card['when']} {card['fix']} ({evidence})"
        is_observed = lesson.origin == "observed"
        # One fix may have been seen to clear several errors of a tool.
        gist = is_observed and (lesson.remedy.advice, card["program"].partition(" ")[0])
        gists = card["fingerprint"], gist, lesson.remedy.cause, *card.get("fingerprints", ())
        found = Briefed(card["id"], lesson.remedy.advice, fact, trust, score, *gists)
        found.fingerprint = card["fingerprint"]
        return found


class Briefing:
    def __init__(self, wanted: Iterable[Briefed] = (), order: Sequence[str] = ()) -> None:
        """As many of the lessons as there is room for, each whole, in this order of ids."""
        self.lessons: list[Briefed] = []
        tokens, said = estimate_tokens(_HEADING), set[object]()
        for lesson in wanted:
            has_room = len(self.lessons) < MAX_LESSONS and tokens + lesson.tokens <= MAX_TOKENS
            if has_room and said.isdisjoint(lesson.gists):
                self.lessons.append(lesson)
                said |= lesson.gists
                tokens += lesson.tokens
        if order:
            self.lessons.sort(key=lambda one: order.index(one.id))
        blocks = [lesson.block for lesson in self.lessons]
        self.text = "\n\n".join([_HEADING, *blocks]) if blocks else ""
        self.tokens = tokens if blocks else 0


class Briefer:
    """Chooses from the snapshots and the repository's files."""

    def __init__(
        self,
        own: Source,
        fleet: Source | None,
        settings: Settings,
        now: float,
        *,
        is_local: bool = True,
    ) -> None:
        """`is_local`: the agent works on the machine whose snapshot `own` is."""
        self._own, self._fleet, self._settings, self._now = own, fleet, settings, now
        self._is_local = is_local
        self._shared = [
            one
            for one in settings.lessons
            if not is_silenced(own, fleet, one["fingerprint"], one["fix"], is_persons=True)
        ]

    def for_task(self, task: str, agent: str, work_type: str) -> Briefing:
        work_type = "_".join(work_type.lower().replace("-", " ").split())
        words = list(dict.fromkeys(keywords(work_type) + keywords(task)))[:_MAX_KEYWORDS]
        matched, standing = self._matched(words, agent, work_type), list[Briefed]()
        scores = {one.id: one.score for one in matched}
        # The fleet's lesson for an error may have been matched in place of the host's.
        advised = {one.id: one.advice for one in matched} if self._fleet else {}
        for card, trust in self._standing():
            weight = sum(card["words"].get(word, 0) for word in words)
            score = _score(card, _match(weight, words), trust, agent, work_type, self._now)
            one = self._briefed(card, trust, scores.get(card["id"], score))
            if one and advised.get(one.id, one.advice) == one.advice:
                # A whole lesson speaks for its patterns, with the evidence of them all.
                matched = [other for other in matched if other.id != one.id]
                matched += [one] * (weight >= 1 or one.id in scores)
                standing += [one] * card["is_for_any_task"]
        for lesson in self._shared:
            weight = len(set(words) & set(keywords(f"{lesson['program']} {lesson['fix']}")))
            one = _of_shared(lesson, 0.4 * _match(weight, words) + 0.3 * MIN_CONFIDENCE)
            matched += [one] * bool(weight)
            standing += [one] * lesson["always"]
        matched.sort(key=lambda one: -one.score)
        rules = self._rules(words)
        first = (*rules[:_SURE_PLACES], *matched[:1], *standing[:2], *matched[1:_SURE_PLACES])
        order = [one.id for one in (*rules, *matched, *standing)]
        return Briefing((*first, *rules, *standing, *matched), order)

    def again(self, ids: Iterable[str]) -> Briefing:
        """Those of these lessons that may still be given."""
        known = {one.id: one for one in self._rules([])}
        known |= {one["id"]: _of_shared(one, 0.0) for one in self._shared}
        whole = {card["id"]: (card, trust) for card, trust in self._standing()}
        found = []
        for name in ids:
            card = whole.get(name) or self._card(name)
            found.append(known.get(name) or (card and self._briefed(*card, 0.0)))
        return Briefing(one for one in found if one)

    def _rules(self, words: list[str]) -> list[Briefed]:
        """Those that the task speaks of come first."""
        found = []
        for rule in rules_in_force(self._own, self._fleet, self._settings):
            weight = len(set(words) & set(keywords(f"{rule['pattern']} {rule['say']}")))
            fact = f"The user's rule for `{rule['pattern']}`: {rule['say']}"
            found.append(
                Briefed(rule["id"], rule["say"], fact, 1.0, 0.4 * _match(weight, words) + 0.3)
            )
        return sorted(found, key=lambda one: -one.score)

    def _briefed(self, card: Card, trust: float, score: float) -> Briefed | None:
        """What the team has committed for its error is said in its place."""
        errors = card.get("fingerprints") or (card["fingerprint"],)
        shared = next((one for one in self._shared if one["fingerprint"] in errors), None)
        if shared and card["lesson"]["scope"] != "person":
            return _of_shared(shared, score)
        if self._settings.approved_only and not Lesson.from_plain(card["lesson"]).is_vouched_for:
            return None
        return Briefed.of_card(card, trust, score, self._now)

    def _matched(self, words: list[str], agent: str, work_type: str) -> list[Briefed]:
        own, fleet, now = self._own, self._fleet, self._now
        ranked = _ranked(own, words, agent, work_type, now)
        if fleet:
            fleets = _ranked(fleet, words, agent, work_type, now)
            fleets = [one for one in fleets if _is_taken(one[3], own)]
            told = {one[3]["fingerprint"] for one in fleets}
            kept = (one for one in ranked if one[3]["fingerprint"] not in told)
            ranked = fleets + [one for one in kept if _is_kept(one[3], own, fleet)]
        ranked.sort(key=lambda one: one[:3])
        found = (self._briefed(card, trust, -score) for score, _, _, card, trust in ranked)
        return [one for one, _ in zip(filter(None, found), range(2 * MAX_LESSONS), strict=False)]

    def _standing(self) -> list[tuple[Card, float]]:
        """Each with its confidence, the costliest first. A machine's are for that machine alone."""
        own, fleet, found = self._own, self._fleet, []
        places = [(fleet, fleet.project)] if fleet else []
        places += [(own, own.project), *([(own, EVERYWHERE)] if self._is_local else [])]
        told: set[str] = set()  # the fleet's lesson for an error leads the host's
        for source, place in places:
            vetoed = vetoed_for(place, own, fleet)
            for card in source.get(standing_key(place)) or ():
                is_open = _is_kept(card, own, fleet) if source is own else _is_taken(card, own)
                is_elsewhere = card["is_of_machine"] and not (source is own and self._is_local)
                remedy = card["lesson"]["remedy"]
                is_overruled = remedy.get("kind") == "known" and (
                    remedy["advice"] in vetoed or any(map(own.is_corrected, card["fingerprints"]))
                )
                trust = _confidence(source.get, source.project, card, self._now)
                is_led = source is own and card["fingerprint"] in told
                if trust and is_open and not (is_elsewhere or is_overruled or is_led):
                    found.append((card, trust))
                    told.update(card["fingerprints"] if source is fleet else ())
        return sorted(found, key=lambda one: -one[0]["wasted_calls"])

    def _card(self, pattern_id: str) -> tuple[Card, float] | None:
        own, fleet, name, cards = self._own, self._fleet, card_key(pattern_id), []
        if fleet and (card := fleet.get(name)) and _is_taken(card, own):
            cards.append((card, fleet))
        if (card := own.get(name)) and _is_kept(card, own, fleet):
            cards.append((card, own))
        if not cards:
            return None
        # Each store numbers its projects, so one id may be of two projects' patterns.
        card, source = min(cards, key=lambda one: one[0]["project"] != one[1].project)
        trust = _confidence(source.get, source.project, card, self._now)
        return (card, trust) if trust else None


def _of_shared(lesson: dict[str, Any], score: float) -> Briefed:
    fix = lesson["fix"]
    fact = f"{lesson['when']} {fix} (Committed by the team.)"
    return Briefed(lesson["id"], fix, fact, MIN_CONFIDENCE, score, lesson["fingerprint"], fix)


def _match(weight: float, words: list[str]) -> float:
    return min(1.0, weight / min(len(words) or 1, _FULL_MATCH))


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
    for pattern_id, _ in get(word_key(project, f"for {work_type}")) or ():
        applicable.setdefault(pattern_id, shared.get(pattern_id, 0))
    ranked = []
    for pattern_id in sorted(applicable, key=lambda one: -applicable[one])[:_SHORTLIST]:
        card = get(card_key(pattern_id))
        if trust := _confidence(get, project, card, now):
            score = _score(
                card, _match(applicable[pattern_id], words), trust, agent, work_type, now
            )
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


# The briefing for a task, from the snapshots.


def brief(
    origin: Origin, task: str, now: float, *, agent: str = "", work_type: str = ""
) -> Briefing:
    """Stores nothing."""
    with Sources(origin.home, origin.project) as (own, fleet):
        briefer = Briefer(own, fleet, origin.settings, now)
        return briefer.for_task(task, agent or origin.agent, work_type)


def repeat(origin: Origin, pattern_ids: Iterable[str], now: float) -> Briefing:
    with Sources(origin.home, origin.project) as (own, fleet):
        return Briefer(own, fleet, origin.settings, now).again(pattern_ids)
