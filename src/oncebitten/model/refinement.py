"""What the optional LLM adds to a learning."""

from __future__ import annotations

from dataclasses import dataclass, replace

from oncebitten.model.pattern import Learning

_MARK = "[LLM] "


@dataclass(frozen=True, slots=True)
class Refinement:
    """Checked and redacted. An empty field leaves the learning's own."""

    context: str = ""
    tried: tuple[str, ...] = ()
    failed_because: str = ""
    solution: str | None = None
    #: In the solution.
    confidence: float = 0.1
    tags: tuple[str, ...] = ()

    def over(self, learning: Learning) -> Learning:
        """What the rules saw stands, and each of the model's texts is marked as such."""
        learning = replace(
            learning,
            # The command stays in front, where briefings and security tags look for it.
            context=f"{learning.context} {_marked(self.context)}".strip(),
            tried=learning.tried or tuple(map(_marked, self.tried)),
            failed_because=_marked(self.failed_because) or learning.failed_because,
            tags=tuple(dict.fromkeys(learning.tags + self.tags)),
        )
        if learning.solution is None and self.solution:
            return replace(learning, solution=_marked(self.solution), confidence=self.confidence)
        return learning


def _marked(text: str) -> str:
    return text and _MARK + text
