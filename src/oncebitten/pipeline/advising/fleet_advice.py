"""The fleet's advice that bears on a session. This host's database may hold none of it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from oncebitten.errors import OncebittenError
from oncebitten.learn.conduct import Deed
from oncebitten.learn.following import Advised
from oncebitten.model.feedback import Injection
from oncebitten.model.project import Project
from oncebitten.pipeline.advising.sources import Sources
from oncebitten.recall.briefings import card_key, word_key
from oncebitten.recall.keywords import keywords
from oncebitten.recall.lookup import EVERYWHERE
from oncebitten.recall.sources import Source
from oncebitten.store.home import home_folder

#: Advice is followed at the start of a command. The rest of a long one is a script or a message.
_COMMAND_CHARS = 200


@dataclass(slots=True)
class FleetAdvice:
    #: The briefed lessons that were the fleet's, by the pattern's id.
    briefed: dict[str, Advised] = field(default_factory=dict)
    #: The lessons that share a word with a command that worked.
    related: list[Advised] = field(default_factory=list)


def fleet_advice(project: Project, told: Sequence[Injection], deeds: Sequence[Deed]) -> FleetAdvice:
    found = FleetAdvice()
    # The next exchange replaces a damaged one, and learning does not wait for that.
    with suppress(OncebittenError, OSError), Sources(home_folder(), project) as (own, fleet):
        if fleet is None:
            return found
        for one in told:
            card = fleet.get(card_key(one.pattern_id))
            is_fleets = card and not own.is_corrected(one.fingerprint)
            if is_fleets and (
                card["project"] == fleet.project or not own.get(card_key(card["id"]))
            ):
                found.briefed[one.pattern_id] = _advised(card)
        found.related = _related(fleet, deeds)
    return found


def _related(fleet: Source, deeds: Sequence[Deed]) -> list[Advised]:
    words = {word for deed in deeds if deed.worked for word in keywords(deed.text[:_COMMAND_CHARS])}
    keys = (word_key(place, word) for word in words for place in (fleet.project, EVERYWHERE))
    ids = {one for key in keys for one, weight in fleet.get(key) or () if weight >= 1}
    return [_advised(card) for one in ids if (card := fleet.get(card_key(one)))]


def _advised(card: dict[str, Any]) -> Advised:
    return Advised(card["fingerprint"], card["lesson"]["remedy"]["advice"], card["program"])
