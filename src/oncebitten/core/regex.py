"""Regular expressions that cost nothing until they are used.

The rule tables hold hundreds of expressions, and one failure needs a handful. Importing `re`
and compiling them all would take several times as long as starting Python.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Callable

#: Each gives an expression that was compiled ahead of time, or None. The hook adds its own.
PRECOMPILED: list[Callable[[str], re.Pattern[str] | None]] = []


class LazyPattern:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.compiled: re.Pattern[str] | None = None

    def __getattr__(self, name: str) -> object:
        compiled = self.compiled
        for source in PRECOMPILED:
            compiled = compiled or source(self.pattern)
        if compiled is None:
            import re

            compiled = re.compile(self.pattern)
        self.compiled = compiled
        # Kept on the instance, so later calls go straight to the compiled expression.
        found = self.__dict__[name] = getattr(compiled, name)
        return found


def regex(pattern: str) -> re.Pattern[str]:
    """Stand in for `re.compile(pattern)`. Give flags inline, as in `(?im)`."""
    return LazyPattern(pattern)  # type: ignore[return-value]
