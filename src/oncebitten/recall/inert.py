"""Stored text for a Markdown file: on one line, with no markup, and no path of one machine."""

from __future__ import annotations

import re
from collections.abc import Iterable

from oncebitten.text.clean import clean

_BACKTICKS = re.compile("`+")
_SIMPLE_SPAN = re.compile(r"(?<!`)`[^`]+`(?!`)")
#: What some dialect reads as markup, as a link, or as a file to include.
_ACTIVE = re.compile(r"[\\`*\[\]<>&~|#$@{}^]|(?<![^\W_])_|_(?![^\W_])|://|www\.|==|%%", re.I)
_PATH_START = r"(?<![\w.~/\\…>*})\]-])"
_NAME = r"[^\s/\\'\"`:,;()<>]"
_NAME_END = r"(?![\w@+-]|\.\w)"
_WORKTREE = rf"(?:/(?:\.claude/worktrees|\.worktrees)/{_NAME}+)?"
_HOME = re.compile(
    rf"(?:{_PATH_START}|(?<=file://))"
    rf"(?:/(?:var/)?home/{_NAME}+|/root{_NAME_END}"
    rf"|(?:[A-Za-z]:|(?:/mnt)?/[a-z])?[/\\]+Users[/\\]+{_NAME}+)"
)
#: These mean the same on every machine, or are likelier a URL's path than a file's.
_SHARED = r"(?:usr|s?bin|lib\w*|etc|dev|proc|sys|opt|run|var/(?:run|lib|log)|api|v\d+)/"
_ABSOLUTE = re.compile(
    rf"(?:{_PATH_START}|(?<=file://))(?:[A-Za-z]:[/\\]|/(?!{_SHARED}))(?:{_NAME}+[/\\])+"
)


def code(text: str) -> str:
    """One code span, whatever backticks the text has."""
    text = _one_line(text) or "…"
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=0) + 1)
    gap = " " * (len(fence) > 1)
    return f"{fence}{gap}{text}{gap}{fence}"


def prose(text: str) -> str:
    """A sentence with its own code spans, to follow other words on a line.

    One with any other markup becomes a code span as a whole. Backslashes would do for a person,
    but an agent reads the source, and would copy them into its command.
    """
    text = _one_line(text)
    return code(text) if any(map(_ACTIVE.search, _SIMPLE_SPAN.split(text))) else text


class LocalPaths:
    """Rewrites the paths in a text, so that it reads the same in every checkout."""

    def __init__(self, roots: Iterable[str], user_home: str) -> None:
        self._places = [(_folder(root), ".") for root in sorted(set(roots), key=len, reverse=True)]
        self._places.append((_folder(user_home), "~"))

    def relative(self, text: str) -> str:
        """From the project's root or from `~`. Other paths stay, as a command needs them."""
        for folder, name in self._places:
            text = folder.sub(name, text) if folder else text
        return _HOME.sub("~", text)

    def hidden(self, text: str) -> str:
        """Other local paths keep only their last name."""
        return _ABSOLUTE.sub("…/", self.relative(text))


def _folder(path: str) -> re.Pattern[str] | None:
    if len(path.strip("/")) < 2:
        return None
    return re.compile(rf"(?:file://|{_PATH_START}){re.escape(path)}{_WORKTREE}{_NAME_END}")


def _one_line(text: str) -> str:
    """Without the characters that a model reads and a person does not see."""
    return " ".join("".join(filter(str.isprintable, " ".join(clean(text).split()))).split())
