"""Put an agent's commands into advice: short, on one line, and with no prose of their own."""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.core.text import shorten
from oncebitten.core.variables import kind_of_value
from oncebitten.fixes.actions import Run
from oncebitten.redact import holds_placeholder

_MAX_WORD_CHARS = 100
_MAX_COMMAND_CHARS = 170


def is_plain(word: str) -> bool:
    """Whether a word may be quoted. One with spaces is a message or a script, and could say
    anything; a placeholder would pose as something to type."""
    return (
        0 < len(word) <= _MAX_WORD_CHARS
        and word.isprintable()
        and not any(char in word for char in " `<>")
        and not holds_placeholder(word)
    )


def code(words: Iterable[str]) -> str:
    """Words as inline code, with "…" for any that may not be quoted."""
    shown: list[str] = []
    for word in words:
        name, equals, _ = word.partition("=")
        if not is_plain(word):
            word = f"{name}=…" if equals and name.lstrip("-").isidentifier() else "…"
        if shown[-1:] != ["…"] or word != "…":
            shown.append(word)
    while len(shown) > 2 and len(" ".join(shown)) > _MAX_COMMAND_CHARS:
        shown[-2:] = ["…"]
    return f"`{shorten(' '.join(shown), _MAX_COMMAND_CHARS)}`"


def example(run: Run, root: str) -> str:
    return code(relative(word, root) for word in run.stage.written)


def relative(path: str, root: str) -> str:
    """A path as seen from the folder in which the session began; other clones are elsewhere."""
    return path.replace(f"{root}/", "") if len(root) > 1 else path


def variable(assignment: str) -> str:
    """As in "`CGO_ENABLED=0`", or where the value is not kept "`GOCACHE` to a temporary folder"."""
    name, _, value = assignment.partition("=")
    are_flags = value.lstrip("\"'").startswith("-")  # which are no message, though they have spaces
    if is_plain(assignment.replace(" ", "") if are_flags else assignment):
        return f"`{assignment}`"
    kind = value.strip("\"'[]").rpartition(":")[2]
    return f"{code([name])} to {kind_of_value(name, kind)}"


def variables(run: Run, root: str) -> dict[str, str]:
    """A run's assignments by name, as another checkout can use them."""
    here = f"{root}/" if len(root) > 1 and run.folder == root else "\0"
    return {
        word.partition("=")[0]: word if "'" in word else word.replace(here, "$PWD/")
        for word in run.keeping_values()
    }


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
