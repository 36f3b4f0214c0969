"""What a rule is, and what it finds."""

from __future__ import annotations

from oncebitten.diagnose.meaning import UNKNOWN
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.diagnose.lines import Lines
    from oncebitten.diagnose.meaning import Meaning

# Ranks. The finding of the highest rank is the root error, and the earliest among equals.
FAILED_TEST = 90  # Above all else that a run prints, since passing tests log errors too.
EXACT = 80  # A form that only a failure has, and that names its cause.
LABELLED = 60  # A line that calls itself an error.
LIKELY = 40  # A line that reads like one.
SUMMARY = 20  # A count of failures, or a wrapper's word that its child failed.


class Finding:
    """One line that may be the error, read but not yet masked."""

    def __init__(self, rule: Rule, index: int, line: str, fields: dict[str, str]) -> None:
        self.rule = rule
        self.index = index
        self.headline = line
        self.kind = fields.get("kind") or rule.kind
        self.message = rule.says.format_map(fields) if rule.says else fields.get("message", line)
        self.file = fields.get("file", "")
        self.subjects = [fields["subject"]] if fields.get("subject") else []
        self.meaning = rule.meaning
        self.rank = rule.rank
        self.weak = rule.weak or rule.rank == SUMMARY
        #: Text nearby that helps to tell the category, but is no part of the fingerprint.
        self.context = ""
        #: The lines in which a failed test gives its reason.
        self.block: Lines | None = None

    def extend(self, text: str) -> None:
        """Add a line without which this one says too little."""
        if text:
            joint = " " if self.headline.endswith((":", ".")) else ": "
            self.headline += joint + text
            self.message = f"{self.message.rstrip(':.')}: {text}" if self.message else text


class Rule:
    """One form of error line.

    `pattern` is matched at the start of each bare line that holds one of the `cues`; a newline
    in a cue stands for the line's start or end. Its groups `kind`, `message`, `file` and
    `subject` fill the finding; `says` rewords the message from any groups, so that several
    spellings of one error agree. `read` may look at the lines around, and may reject the match.
    """

    def __init__(
        self,
        name: str,
        cues: tuple[str, ...],
        pattern: str = "",
        *,
        rank: int = EXACT,
        kind: str = "error",
        says: str = "",
        meaning: Meaning | None = None,
        otherwise: Meaning = UNKNOWN,
        proof: bool = True,
        weak: bool = False,
        read: Callable[[Finding, Lines], Finding | None] | None = None,
    ) -> None:
        self.name = name
        self.cues = cues
        self.pattern = regex(pattern) if pattern else None
        self.rank = rank
        self.kind = kind
        self.says = says
        #: What every such line means. Without it the message's wording decides, or `otherwise`.
        self.meaning = meaning
        self.otherwise = otherwise
        #: Such a line shows a failure even where the exit status was lost.
        self.proof = proof
        self.weak = weak
        self.read = read

    def find(self, lines: Lines, index: int) -> Finding | None:
        line = lines.bare[index]
        match = self.pattern.match(line) if self.pattern else None
        if self.pattern and not match:
            return None
        # Alternatives can't share a group's name, so `subject2` stands in for `subject`.
        fields: dict[str, str] = {}
        for name, value in match.groupdict("").items() if match else ():
            name = name.rstrip("23456789")
            fields[name] = fields.get(name) or value
        finding = Finding(self, index, line, fields)
        return self.read(finding, lines) if self.read else finding
