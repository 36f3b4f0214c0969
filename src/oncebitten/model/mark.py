"""What a person, an agent or the sweep has found to be wrong with a pattern's lesson."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, cast

from oncebitten.model.feedback import advice_id

#: invalid   A person says that it is wrong. Holds until undone, or until they correct it.
#: rejected  A person says so of one piece of advice. Holds until undone, or until they give it.
#: disputed  An agent says so. Holds until the advice is seen to work again.
#: stale     The code has moved on. Holds until the pattern is matched again.
#: gone      The advice names a file that is gone. Holds, and silences it, while that is the advice.
MarkKind = Literal["invalid", "rejected", "disputed", "stale", "gone"]


@dataclass(frozen=True, slots=True)
class Mark:
    kind: MarkKind
    at: float
    #: For a person to read. Redacted.
    reason: str
    #: The pattern's advice when it was marked.
    advice: str = ""


def slot_of(kind: MarkKind, advice: str) -> str:
    """A pattern has one mark of each kind, but a rejection for each piece of advice."""
    return f"{kind}:{advice_id(advice)}" if kind == "rejected" else kind


def kind_in(slot: str) -> MarkKind:
    return cast(MarkKind, slot.partition(":")[0])
