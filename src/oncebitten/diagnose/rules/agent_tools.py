"""The coding agents' own tools, whose errors quote the text that they were given."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import FAILED_TEST, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines


def _opens(finding: Finding, lines: Lines) -> Finding | None:
    """A tool's own error comes first. Further down, the same words are somebody's text."""
    return finding if lines.is_first(finding.index) else None


def _invalid_input(finding: Finding, lines: Lines) -> Finding | None:
    below = list(lines.after(finding.index, 20))
    said = next((line for line in below if line.startswith('"message": ')), "".join(below[:1]))
    finding.headline, finding.message = finding.headline.rstrip(" ["), ""
    return _opens(finding.extend(said.removeprefix('"message": ').strip('",')), lines)


def _tool(
    name: str, cues: tuple[str, ...], pattern: str, says: str, meaning: m.Meaning, *, weak: bool
) -> Rule:
    return Rule(
        f"tool.{name}",
        cues,
        pattern,
        rank=FAILED_TEST + 1,
        kind="tool",
        says=says,
        meaning=meaning,
        proof="never",
        weak=weak,
        read=_opens,
    )


RULES = (
    _tool(
        "text-not-found",
        (
            "String to replace not",
            "Failed to find ",
            "0 occurrences",
            "oldString",
            "ould not find the",
        ),
        r".{0,60}?(?:String to replace not found|Failed to find (?:context|expected lines in "
        r"(?P<subject>.{1,400}):)|0 occurrences found|oldString not found|Could not find oldString"
        r"|could not find the string to replace|Could not find the exact text)",
        "the text to replace was not found",
        m.STALE,
        weak=True,
    ),
    _tool(
        "text-not-unique",
        (
            "matches of the string to replace",
            "ound multiple matches",
            " but found ",
            " occurrences of ",
        ),
        r".{0,60}?(?:Found \d{1,6} (?:matches|occurrences) of|[Ff]ound multiple matches"
        r"|occurrences? but found \d)",
        "the text to replace occurs more than once",
        m.USAGE,
        weak=True,
    ),
    _tool(
        "no-change",
        ("No changes to ", "No changes made to "),
        r".{0,20}?No changes (?:to (?:make|apply)|made to )",
        "the old and the new text are the same",
        m.USAGE,
        weak=True,
    ),
    _tool(
        "not-read",
        ("has not been read yet", "You must read "),
        r".{0,20}?(?:File has not been read|You must read (?:the )?file)",
        "the file has not been read yet",
        m.STALE,
        weak=False,
    ),
    _tool(
        "changed-since-read",
        ("modified since", "unexpectedly modified"),
        r".{0,20}?File .{0,400}?has been (?:unexpectedly )?modified",
        "the file has changed since it was read",
        m.STALE,
        weak=False,
    ),
    _tool(
        "no-file",
        ("\nFile does not exist.",),
        "",
        "File does not exist",
        m.MISSING_FILE,
        weak=True,
    ),
    _tool(
        "too-large",
        ("exceeds maximum allowed",),
        r"File content \(",
        "the file is too large to read at once",
        m.USAGE,
        weak=False,
    ),
    Rule(
        "tool.invalid-input",
        ("\nInputValidationError: ",),
        rank=FAILED_TEST + 1,
        kind="InputValidationError",
        meaning=m.INVALID,
        proof="never",
        read=_invalid_input,
    ),
)
