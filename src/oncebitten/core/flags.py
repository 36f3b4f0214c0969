"""Read a command line without a parser. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def value_of(flag: str, arguments: Iterable[str]) -> str:
    """From `--flag value` or `--flag=value`. Empty if it is not given."""
    words = [piece for word in arguments for piece in word.split("=", 1)]
    return words[words.index(flag) + 1] if flag in words[:-1] else ""
