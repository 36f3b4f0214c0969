"""Text for people: wrapped and coloured on a terminal, plain and whole when piped."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from oncebitten.model.session import Skipped
from oncebitten.pipeline.looking.wording import count as count
from oncebitten.text.clean import clean

_MAX_WIDTH = 110
_SKIPPED_SHOWN = 10


class Screen:
    """Stored text is only ever printed through here, so it is never read as markup or escapes."""

    def __init__(self, *, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
        self.console.width = min(self.console.width, _MAX_WIDTH)

    def say(self, text: str = "", style: str = "", *, lead: str = "", max_lines: int = 0) -> None:
        """Print text after `lead`, with its further lines indented to match."""
        body = Text(clean(text), style)
        body.highlight_regex(r"`[^`\n]+`", "bold")
        if self.console.is_terminal:
            width = max(20, self.console.width - len(lead))
            lines = list(body.wrap(self.console, width, overflow="fold"))
            if 0 < max_lines < len(lines):
                last = Text(" ").join(lines[max_lines - 1 :])
                last.truncate(width, overflow="ellipsis")
                lines[max_lines - 1 :] = [last]
        else:
            lines = list(body.split())
        for number, line in enumerate(lines):
            whole = Text.assemble((" " * len(lead) if number else lead, "dim"), line)
            whole.rstrip()
            self.console.print(whole, soft_wrap=True)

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
def progress_bar(label: str, total_bytes: int) -> Iterator[Callable[[int], None]]:
    """A bar on stderr, if that is a terminal. Gives the function that advances it."""
    from rich import progress

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn(label),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=total_bytes)
        yield lambda read_bytes: bar.advance(task, read_bytes)
