"""An output as lines, without what wrappers and loggers put in front of each."""

from __future__ import annotations

from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_LINE_CHARS = 1000

_LITERAL_PREFIXES = ("npm error ", "npm ERR! ", "remote: ", "##[error]", "<tool_use_error>", "│")
_TIME = regex(
    r"(?:[^\t]{1,100}\t[^\t]{1,100}\t)?"  # the job and step of a GitHub Actions log
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
    r"(?:Z| ?[+-]\d\d:?\d\d| [AP]M| UTC)?\]?(?: \[\d{1,7}\])?(?: - | )"
)
_TASK = regex(
    r"\[[\w:@/.-]{1,40}\] "  # mise, concurrently
    r"|#\d{1,3} \d{1,4}\.\d{1,3} "  # BuildKit
    r"|[\w.-]{1,60}-\d {1,30}\| "  # docker compose
    r"|[\w@/.-]{1,60}[: ](?:build|test|lint|typecheck|check|dev)(?::[\w-]{1,30})?: "  # workspaces
)
_TASK_CUES = ("build: ", "test: ", "lint: ", "check: ", "dev: ", "-1 ")
_LEVELS = (
    "[error]",
    "[fatal]",
    "[warn",
    "[info]",
    "[debug]",
    "[errno",
    "[redacted",
    "[cause]",
    "[  ",
)


class Lines:
    """`printed` is each line as it came; `bare` is the same line peeled and trimmed."""

    def __init__(self, printed: list[str], bare: list[str] | None = None) -> None:
        self.printed = printed
        self.bare = [_peel(line) for line in printed] if bare is None else bare
        #: Every bare line between newlines, so that a cue can ask for a line's start or end.
        self.text = "\n" + "\n".join(self.bare) + "\n"

    def part(self, start: int, stop: int) -> Lines:
        start = max(start, 0)
        return Lines(self.printed[start:stop], self.bare[start:stop])

    def holding(self, cues: tuple[str, ...]) -> list[int]:
        """The places of the lines that hold any of the cues, in order."""
        found = set()
        for cue in cues:
            at, counted, index = self.text.find(cue), 0, -1
            while at >= 0:
                index += self.text.count("\n", counted, at + 1)
                counted = at + 1
                found.add(index)
                at = self.text.find(cue, self.text.find("\n", counted))
        return sorted(found)

    def depth(self, index: int) -> int:
        """How far into the printed line the bare one starts."""
        return self.printed[index].find(self.bare[index])

    def is_indented(self, index: int) -> bool:
        return self.printed[index].startswith(("  ", "\t"))

    def after(self, index: int, count: int) -> Iterator[str]:
        """The lines with any text among the `count` that follow one."""
        return filter(None, self.bare[index + 1 : index + 1 + count])

    def before(self, index: int, count: int) -> Iterator[str]:
        """The lines with any text among the `count` that precede one, the nearest first."""
        return filter(None, reversed(self.bare[max(0, index - count) : index]))


def split(output: str) -> Lines:
    return Lines([line[:MAX_LINE_CHARS] for line in output.split("\n")])


def _peel(line: str) -> str:
    line = line.strip()
    if not line:
        return line
    timed = line[0].isdigit() or line[1:2].isdigit() or ("\t20" in line and "Z " in line)
    if timed and line.count(":") > 1 and (match := _TIME.match(line)):
        line = line[match.end() :].lstrip()
    if _may_name_a_task(line) and (match := _TASK.match(line)):
        line = line[match.end() :].lstrip()
    if line.startswith(_LITERAL_PREFIXES):
        for prefix in _LITERAL_PREFIXES:
            line = line.removeprefix(prefix)
    return line.removesuffix("</tool_use_error>").strip()


def _may_name_a_task(line: str) -> bool:
    if line.startswith("["):
        return "] " in line[:44] and not line[:10].lower().startswith(_LEVELS)
    if line.startswith("#"):
        return line[1:2].isdigit()
    head = line[:90]
    return (": " in head or "| " in head) and any(cue in head for cue in _TASK_CUES)
