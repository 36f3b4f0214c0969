"""Put an agent's commands into advice: short, on one line, and with no prose of their own."""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.diagnose.redact import holds_placeholder
from oncebitten.learn.actions import Run
from oncebitten.text.clean import shorten

_MAX_WORD_CHARS = 100
_MAX_COMMAND_CHARS = 170
_KINDS_OF_VALUE = {
    "temp-path": "a temporary folder",
    "path": "a path",
    "number": "a number",
    "boolean": "a boolean",
    "url": "a URL",
}
#: Where the value showed no kind, the end of the variable's name may. The first that fits counts.
_KINDS_BY_NAME = (
    (("OPTIONS", "OPTS", "FLAGS", "ARGS"), "command-line flags"),
    (("ENV", "PROFILE", "REGION", "USER", "NAME", "MODE", "LEVEL"), "a name"),
    (("PATH", "DIR", "HOME", "ROOT", "FILE"), "a path"),
    (("URL", "URI", "DSN", "PROXY"), "a URL"),
    (("HOST",), "a host's name"),
    (("TOKEN", "KEY", "SECRET", "PASSWORD"), "your own secret"),
    (("",), "a suitable value"),
)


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
    """ "GOCACHE to a temporary folder": the name and the kind of value, which is all we keep."""
    name, _, value = assignment.partition("=")
    kind = value.strip("\"'[]").rpartition(":")[2]
    if not holds_placeholder(value):
        return code([assignment])
    # With no kind, the advice would read as if any value would do.
    by_name = next(told for ends, told in _KINDS_BY_NAME if name.upper().endswith(ends))
    return f"{code([name])} to {_KINDS_OF_VALUE.get(kind, by_name)}"


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
