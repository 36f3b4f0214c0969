"""Regular expressions that cost nothing until they are used.

The rule tables hold hundreds of expressions, and one failure needs a handful. Importing `re`
and compiling them all would take several times as long as starting Python.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re


class _Lazy:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def __getattr__(self, name: str) -> object:
        import re

        # Kept on the instance, so later calls go straight to the compiled expression.
        found = self.__dict__[name] = getattr(re.compile(self.pattern), name)
        return found


def regex(pattern: str) -> re.Pattern[str]:
    """Stand in for `re.compile(pattern)`. Give flags inline, as in `(?im)`."""
    return _Lazy(pattern)  # type: ignore[return-value]
