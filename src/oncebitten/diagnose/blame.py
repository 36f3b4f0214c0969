"""The source files that an error is laid at."""

from __future__ import annotations

from oncebitten.diagnose.normalise import is_path, is_source_file
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines
    from oncebitten.diagnose.rules.rule import Finding

MAX_FILES = 10
_TRACE_LINES = 60

_FRAME = regex(
    r"File \"([^\"]{1,300})\", line"
    r"|(?:^|[\s(])(?:file://)?((?:[A-Za-z]:)?[^\s:()'\"]{1,300}\.\w{1,6})(?::\d|:line \d|\(\d)"
)
_LIBRARIES = (
    "site-packages", "node_modules", "/lib/python", "/pkg/mod/", "/src/runtime/", "/src/testing/",
    "/.cargo/", "/rustc/", "/gems/", "/usr/include/", "<internal:",
)  # fmt: skip


def blamed(found: list[Finding], lines: Lines) -> tuple[str, ...]:
    """The files of the root error and of its like, the most to blame first."""
    root = found[0]
    files = [root.file]
    if root.rule.traced or root.test:
        files += _traced(root.index, lines)
    files += [other.file for other in found if other.rule is (root.test or root).rule]
    own = (file for file in files if is_path(file) and not any(part in file for part in _LIBRARIES))
    return tuple(dict.fromkeys(own))[:MAX_FILES]


def _traced(index: int, lines: Lines) -> list[str]:
    """Nearest first: whether a trace stands above its error or below, that is innermost first."""
    near = range(max(0, index - _TRACE_LINES), min(len(lines.bare), index + _TRACE_LINES))
    texts = (lines.bare[i] for i in sorted(near, key=lambda i: abs(i - index)))
    frames = (_FRAME.search(text) for text in texts if "." in text)
    files = (frame[1] or frame[2] for frame in frames if frame)
    return [file for file in files if is_source_file(file)]
