"""What a person, an agent or the sweep has found to be wrong with a pattern's lesson."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

#: invalid   A person says that it is wrong. Holds until undone, or until they correct it.
#: disputed  An agent says so. Holds until the advice is seen to work again.
#: stale     The code has moved on. Holds until the pattern is matched again.
#: gone      The advice names a file that is gone. Holds, and silences it, while that is the advice.
MarkKind = Literal["invalid", "disputed", "stale", "gone"]


@dataclass(frozen=True, slots=True)
class Mark:
    kind: MarkKind
    at: float
    #: For a person to read. Redacted.
    reason: str
    #: The pattern's advice when it was marked.
    advice: str = ""
