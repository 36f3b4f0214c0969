"""Put the results of a search in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from oncebitten.recall.synonyms import Thesaurus
from oncebitten.recall.terms import folded


class Result(NamedTuple):
    #: The command, the error's line and the fix.
    gist: str
    #: The rest of what was searched.
    detail: str
    fingerprint: str
    is_global: bool


def rank(
    results: Sequence[Result], text: str, groups: Sequence[Sequence[str]], thesaurus: Thesaurus
) -> list[int]:
    """The results' positions, the best first. Equals keep their order.

    The project's lead, then the closest matches, then those whose terms most often occur along
    with the search in other errors. One that holds a synonym only inside a longer word is left out.
    """
    closeness: dict[int, tuple[int, bool]] = {}
    concepts: dict[int, set[int]] = {}
    for position, result in enumerate(results):
        gist, detail = _Part(result.gist, thesaurus), _Part(result.detail, thesaurus)
        weights = [_weight(group, gist, detail) for group in groups]
        if all(weights):
            closeness[position] = sum(weights), folded(text) in gist.text
            concepts[position] = gist.concepts | detail.concepts
    # Counted by error, so that one failure stored fifty times does not set the order.
    pairs = {(results[at].fingerprint, concept) for at in concepts for concept in concepts[at]}
    errors_with = Counter(concept for _, concept in pairs)

    def merit(position: int) -> tuple[bool, tuple[int, bool], int]:
        co_occurrence = sum(errors_with[concept] - 1 for concept in concepts[position])
        return not results[position].is_global, closeness[position], co_occurrence

    return sorted(closeness, key=merit, reverse=True)


class _Part:
    def __init__(self, text: str, thesaurus: Thesaurus) -> None:
        self.text = folded(text)
        self.phrases = dict(thesaurus.mentions(self.text))
        self.concepts = {concept for found in self.phrases.values() for concept in found}


def _weight(group: Sequence[str], gist: _Part, detail: _Part) -> int:
    word, *synonyms = group
    for weight, part in ((4, gist), (2, detail)):
        if folded(word) in part.text:
            return weight
        if part.phrases.keys() & synonyms:
            return weight - 1
    return 0
