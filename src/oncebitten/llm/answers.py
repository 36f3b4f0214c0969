"""Read a model's answer as untrusted data, and hold it to what the session did.

The checks show that the cited calls happened, and not that they were the cure. A solution that
passes still counts as a resolution, and so raises its pattern's confidence.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from oncebitten.core.text import clean, shorten
from oncebitten.llm.endpoint import BadReply
from oncebitten.redact import Redactor

_Answer = TypeVar("_Answer")

_TOOLS = (
    "apk|apt|apt-get|brew|bun|bundle|cargo|composer|conda|deno|dnf|docker|dotnet|gem|gh|git|go|"
    "gradle|helm|kubectl|mise|mvn|npm|pip|pip3|pipx|pnpm|poetry|rustup|terraform|uv|yarn|yum"
)
_VERBS = (
    "add|apply|build|checkout|ci|clean|clone|commit|config|delete|destroy|exec|fetch|get|install|"
    "merge|mod|prune|publish|pull|push|rebase|remove|reset|rm|run|stash|sync|uninstall|update|"
    "upgrade"
)
_QUOTED = re.compile(r"`+([^`]+)`*|\"([^\"]+)\"|“([^”]+)”|(?<!\w)'([^']+)'(?!\w)")
#: What shows a command in prose that does not quote it: a flag, a URL, a variable, a tool's verb.
_UNQUOTED = re.compile(
    r"(?<![\w-])--?[A-Za-z][\w-]*|\w+://\S*[\w/]|\$[\w({]+|\b[A-Z][A-Z_]+=|\|\|?|&&"
    rf"|\b(?:{_TOOLS}) (?:{_VERBS})\b|\b(?:chmod|chown|curl|npx|pkill|rm|sudo|wget)\b"
)


# Parse a model's text as untrusted data.


def decode(text: str, shape: type[_Answer]) -> _Answer:
    """Decode a reply's JSON. A model given no schema may think aloud first, or add a code fence."""
    text = text.rpartition("</think>")[2] if text.lstrip().startswith("<think>") else text
    try:
        return msgspec.json.decode(clean(text[text.find("{") : text.rfind("}") + 1]), type=shape)
    except msgspec.ValidationError:
        raise BadReply("it does not fit the schema") from None
    except (msgspec.DecodeError, RecursionError):
        raise BadReply("it is not JSON") from None


def safe_line(text: str, redactor: Redactor, max_chars: int) -> str:
    """Redact text onto one line.

    Empty if it has no letters, as when a small model fills a field with brackets.
    """
    if not any(map(str.isalpha, text)):
        return ""
    redactor = redactor.for_advice()
    # Redacted on its own lines and again as one: a rule may need either form.
    return shorten(redactor.text(" ".join(redactor.call("", text)[1].split())), max_chars)


# Check a model's claims against the session's calls.


@dataclass(frozen=True, slots=True)
class Call:
    """One call of a session, redacted."""

    text: str
    #: "worked", "failed" or "unknown".
    result: str
    #: The error's line, if it failed.
    error: str = ""
    #: It does more than look around, and hides no exit status.
    acts: bool = True


def cited_fixes(numbers: Iterable[int], calls: Sequence[Call], failed_number: int) -> list[Call]:
    """The calls with these numbers, from 1: none, unless all follow the failure and worked."""
    cited = sorted(set(numbers))
    if not all(failed_number < number <= len(calls) for number in cited):
        return []
    found = [calls[number - 1] for number in cited]
    is_fix = all(call.result == "worked" for call in found) and any(call.acts for call in found)
    return found if is_fix else []


def quotes_only(text: str, commands: Iterable[str], output: str = "") -> bool:
    """Whether every command in the text is part of one of these.

    A single name may come from the output too. A command may not: anyone can print one.
    """
    known = [" ".join(command.split()) for command in commands]
    return all(
        _is_in(quote, known) or (re.fullmatch(r"[\w./@-]+", quote) and _is_in(quote, [output]))
        for quote in _quotes(text)
    )


def _quotes(text: str) -> Iterator[str]:
    for match in _QUOTED.finditer(text):
        if quote := " ".join("".join(match.groups("")).split()):
            yield quote
    yield from _UNQUOTED.findall(_QUOTED.sub(" ", text))


def _is_in(quote: str, texts: Iterable[str]) -> bool:
    """Whether a text holds the quote as whole words: `rm -r` is not in `git rm -rf`."""
    start = r"(?<![\w-])" if re.match(r"[\w-]", quote) else ""
    end = r"(?![\w-])" if re.search(r"\w\Z", quote) else ""
    return any(re.search(start + re.escape(quote) + end, text) for text in texts)
