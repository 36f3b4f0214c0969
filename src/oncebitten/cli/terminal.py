"""Text for people: wrapped and coloured on a terminal, plain and whole when piped."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_MAX_WIDTH = 110
_SKIPPED_SHOWN = 10
_CODE = re.compile(r"(`[^`\n]+`)")
_ATTRIBUTES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7}
_COLOURS = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
#: The bars that are under way. Only the last is on the screen.
_shown: list[Progress] = []

_Mark = TypeVar("_Mark")


class Screen:
    """Stored text is only ever printed through here, so it is never read as markup or escapes."""

    def __init__(self, *, stderr: bool = False) -> None:
        self._is_stderr = stderr
        self.is_terminal = _is_terminal(stderr)
        self.width = min(_columns(), _MAX_WIDTH)
        is_dumb = os.environ.get("TERM", "").lower() in ("dumb", "unknown")
        self._codes = _ATTRIBUTES | ({} if os.environ.get("NO_COLOR") else _COLOURS)
        self._codes = self._codes if self.is_terminal and not is_dumb else {}

    @cached_property
    def console(self) -> Console:
        """For what `say` can't do. Rich takes too long to import for `say` to use it."""
        from rich.console import Console

        return Console(
            stderr=self._is_stderr, width=self.width, markup=False, highlight=False, emoji=False
        )

    def say(self, text: str = "", style: str = "", *, lead: str = "", max_lines: int = 0) -> None:
        """Print text after `lead`, with its further lines indented to match."""
        text, lead = clean(text).expandtabs(), clean(lead)
        # Each character, and whether it is in backticks.
        marked = [(c, n % 2 == 1) for n, part in enumerate(_CODE.split(text)) for c in part]
        width = max(20, self.width - len(lead)) if self.is_terminal else None
        stream = sys.stderr if self._is_stderr else sys.stdout
        for number, line in enumerate(lines_of(marked, width, max_lines)):
            start = " " * len(lead) if number else lead
            runs = groupby(line, key=lambda pair: pair[1])
            parts = [("".join(c for c, _ in run), f"{style} {'bold' * on}") for on, run in runs]
            parts.insert(0, (start if line else start.rstrip(), "dim"))
            stream.write("".join(self._styled(*part) for part in parts) + "\n")
        stream.flush()

    def _styled(self, text: str, style: str) -> str:
        codes = sorted({self._codes[word] for word in style.split() if word in self._codes})
        return f"\x1b[{';'.join(map(str, codes))}m{text}\x1b[0m" if codes and text else text

    def heading(self, text: str) -> None:
        self.say()
        self.say(text, "bold")

    def field(self, label: str, text: str | None, style: str = "") -> None:
        if text:
            self.say(text, style, lead=f"{label:<13}")


def warn_of_skipped(skipped: Sequence[Skipped], *, every_one: bool) -> None:
    screen = Screen(stderr=True)
    shown = skipped if every_one else skipped[:_SKIPPED_SHOWN]
    for item in shown:
        screen.say(f"{item.path}: {item.reason}", "yellow", lead="skipped  ")
    if len(shown) < len(skipped):
        screen.say(f"{len(skipped) - len(shown):,} more; --debug names all", lead="skipped  ")


@contextmanager
def progress_bar(
    label: str, total: int, *, is_bytes: bool = True
) -> Iterator[Callable[[int], None]]:
    """A bar on stderr, if that is a terminal. Gives the function that advances it."""
    # While a bar is shown, stderr is rich's proxy, which older versions don't call a terminal.
    if not _shown and not _is_terminal(stderr=True):
        yield lambda _: None
        return
    from rich import progress

    with ExitStack() as held:
        # A job within a job takes the other's place for a while.
        for outer in _shown[-1:]:
            outer.stop()
            held.callback(outer.start)
        bar = progress.Progress(
            progress.TextColumn(label),
            progress.BarColumn(),
            progress.DownloadColumn() if is_bytes else progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=Screen(stderr=True).console,
            transient=True,
            redirect_stdout=False,
        )
        _shown.append(held.enter_context(bar))
        held.callback(_shown.pop)
        task = bar.add_task(label, total=total)
        yield lambda done: bar.advance(task, done)


def _is_terminal(stderr: bool) -> bool:
    """Whether the stream is a terminal, by the rules of rich, which draws the bars."""
    if (said := os.environ.get("TTY_COMPATIBLE")) in ("0", "1"):
        return said == "1"
    if (forced := os.environ.get("FORCE_COLOR")) is not None:
        return bool(forced)
    with suppress(AttributeError, ValueError):
        return (sys.stderr if stderr else sys.stdout).isatty()
    return False


def _columns() -> int:
    if (given := os.environ.get("COLUMNS", "")).isdecimal() and int(given):
        return int(given)
    for descriptor in range(3):
        with suppress(OSError):
            return os.get_terminal_size(descriptor).columns or 80
    return 80


# Tell a person what was set aside, and why.


def show_warnings(warnings: Iterable[str]) -> None:
    screen = Screen(stderr=True)
    for warning in warnings:
        screen.say(warning, "yellow", lead="warning  ")


# Break text into lines that fit a terminal, where a letter may be two cells wide, or none.


def lines_of(
    marked: Sequence[tuple[str, _Mark]], width: int | None, max_lines: int = 0
) -> list[Sequence[tuple[str, _Mark]]]:
    """Wrap (character, mark) pairs into lines. With no width, only newlines break them."""
    text = "".join(character for character, _ in marked)
    spans = list(_spans(text if width else text.removesuffix("\n"), width))
    lines = [marked[start : start + len(text[start:end].rstrip())] for start, end in spans]
    if width and 0 < max_lines < len(lines):
        start = spans[max_lines - 1][0]
        rest = text[start:].replace("\n", " ").rstrip()
        is_cut = _cells(rest) > width
        kept = list(zip(rest[: _fitting(rest, width - is_cut)], marked[start:], strict=False))
        last = [(character, mark) for character, (_, mark) in kept]
        lines[max_lines - 1 :] = [last + [("…", mark) for _, mark in last[-1:] if is_cut]]
    return lines


def _spans(text: str, width: int | None) -> Iterator[tuple[int, int]]:
    start = 0
    for line in text.split("\n"):
        edges = [0, *(_breaks(line, width) if width else ()), len(line)]
        yield from ((start + edges[n], start + edges[n + 1]) for n in range(len(edges) - 1))
        start += len(line) + 1


def _breaks(line: str, width: int) -> Iterator[int]:
    """Yield where to break: before a word that does not fit, and inside one that fits no line."""
    used = 0
    # A command of ours that fits a line is one word, so that it can be copied whole.
    command = f"`oncebitten [^`]{{0,{max(0, width - 15)}}}`"
    for match in re.finditer(rf"(\s*(?:{command}|\S)+)\s*", line.rstrip()):
        at, word = match.start(), match[1]
        if used and used + _cells(word) > width:
            yield at
            used = 0
        while (fitting := _fitting(word[: 4 * width], width)) < len(word):
            at, word = at + fitting, word[fitting:]
            yield at
        used += _cells(line[at : match.end()])


def _fitting(text: str, width: int) -> int:
    """How many of its first characters fit."""
    if _is_narrow(text):
        return min(len(text), width)
    from rich.cells import chop_cells

    return max(1, len(chop_cells(text[: 4 * width], width)[0]))


def _is_narrow(text: str) -> bool:
    """Whether each character is one cell wide. Most lines are, and need none of rich's tables."""
    return text.isascii() or text.replace("·", "").replace("…", "").isascii()


def _cells(text: str) -> int:
    if _is_narrow(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
