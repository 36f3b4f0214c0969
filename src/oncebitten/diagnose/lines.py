"""An output as lines, without what wrappers and loggers put in front of each."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.diagnose.powershell import flattened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

MAX_LINE_CHARS = 1000
_MAX_WRAPPERS = 3

_LITERAL_PREFIXES = ("npm error ", "npm ERR! ", "remote: ", "##[error]", "<tool_use_error>", "│")
_OPENERS = ("[", *_LITERAL_PREFIXES)
_CLOSERS = ("</tool_use_error>", " │")
_TIME = regex(
    r"(?:[^\t]{1,100}\t[^\t]{1,100}\t)?"  # the job and step of a GitHub Actions log
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
    r"(?:Z| ?[+-]\d\d:?\d\d| [AP]M| UTC)?\]?(?: \[\d{1,7}\])?(?: - | )"
)
_CONTAINER = regex(r"#\d{1,3} \d{1,4}\.\d{1,3} |[\w.-]{1,60}-\d {1,30}\| ")  # BuildKit, compose
_TASKS = ("build", "test", "lint", "typecheck", "check", "dev", "format")
# In brackets these are part of the message, and no task's name.
_LEVELS = ("error", "fatal", "warn", "info", "debug", "redacted", "cause")


class Lines:
    """`printed` is each line as it came; `bare` is the same line peeled and trimmed."""

    def __init__(self, printed: list[str], bare: list[str] | None = None) -> None:
        self.printed = printed
        self.bare = list(map(_peel, printed)) if bare is None else bare
        #: Every bare line between newlines, so that a cue can ask for a line's start or end.
        self.text = "\n" + "\n".join(self.bare) + "\n"

    def part(self, start: int, stop: int) -> Lines:
        start = max(start, 0)
        return Lines(self.printed[start:stop], self.bare[start:stop])

    def holding(self, cues: Iterable[str]) -> list[int]:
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

    def is_first(self, index: int) -> bool:
        return not any(self.before(index, index))

    def is_indented(self, index: int) -> bool:
        return self.printed[index].startswith(("  ", "\t"))

    def after(self, index: int, count: int) -> Iterator[str]:
        """The lines with any text among the `count` that follow one."""
        return filter(None, self.bare[index + 1 : index + 1 + count])

    def sentence(self, index: int) -> str:
        """The sentence that starts on a line, which its tool may have wrapped over a few more."""
        wrapped = "\n".join(self.bare[index : index + 4]).strip().partition("\n\n")[0]
        return wrapped.replace("\n", " ").partition(". ")[0].removesuffix(".")

    def before(self, index: int, count: int) -> Iterator[str]:
        """The lines with any text among the `count` that precede one, the nearest first."""
        return filter(None, reversed(self.bare[max(0, index - count) : index]))


def split(output: str) -> Lines:
    return Lines([line[:MAX_LINE_CHARS] for line in flattened(output).split("\n")])


def _peel(line: str) -> str:
    line = line.strip()
    has_mark = ": " in line or "\t" in line or "| " in line or line[1:2].isdigit()
    if not (has_mark or line.startswith(_OPENERS) or line.endswith(_CLOSERS)):
        return line
    for _ in range(_MAX_WRAPPERS):
        line, wrapped = _unwrap(line), line
        if line == wrapped:
            break
    return line


def _unwrap(line: str) -> str:
    if _may_be_timed(line) and (match := _TIME.match(line)):
        line = line[match.end() :].lstrip()
    may_be_contained = (line[:1] == "#" and line[1:2].isdigit()) or ("-1 " in line and "| " in line)
    if may_be_contained and (match := _CONTAINER.match(line)):
        line = line[match.end() :].lstrip()
    line = _without_task(line)
    if line.startswith(_LITERAL_PREFIXES):
        for prefix in _LITERAL_PREFIXES:
            line = line.removeprefix(prefix)
    for closer in _CLOSERS:
        line = line.removesuffix(closer)
    return line.strip()


def _may_be_timed(line: str) -> bool:
    if line[1:2].isdigit():
        start = line.lstrip("[")
        return start[2:6:3] == "::" or start[4:8:3] in ("--", "//")
    return "\t20" in line and "Z " in line


def _without_task(line: str) -> str:
    """Drop `[lint] ` as mise prints it, `web:lint: ` as Turborepo does, or bun's `web lint: `."""
    if line.startswith("["):
        name, found, rest = f"{line[1:]} ".partition("] ")
        is_task = found and len(name) <= 40 and name[:1].isalnum() and " " not in name
        return rest.lstrip() if is_task and not name.lower().startswith(_LEVELS) else line
    head, found, rest = line.partition(": ")
    if found and len(head) <= 90 and head.count(" ") <= 1:
        package, *task = head.replace(" ", ":").split(":")
        if task and task[0] in _TASKS and package not in ("go", "cargo"):
            return rest.lstrip()
    return line
