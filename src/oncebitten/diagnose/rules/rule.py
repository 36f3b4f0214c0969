"""What a rule is, and what it finds."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.diagnose.category import meanings
from oncebitten.diagnose.meaning import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    from oncebitten.diagnose.lines import Lines
    from oncebitten.diagnose.meaning import Meaning

    #: Whether such a line shows a failure where the exit status was lost. Tests that pass print
    #: exceptions and errors too, so most forms show one only "outside tests".
    Proof = Literal["always", "outside tests", "never"]

# Ranks. The finding of the highest rank is the root error, and the earliest among equals.
FAILED_TEST = 90  # Above all else that a run prints, which may be the log of a test that passed.
EXACT = 80  # A form that only a failure has, and that names its cause.
TALLY = 70  # A count of failed tests: it says little, but the logs around it would mislead.
LABELLED = 60  # A line that calls itself an error.
LIKELY = 40  # A line that reads like one.
SUMMARY = 20  # A count of errors, or a wrapper's word that its child failed.
DOUBTFUL = 10  # The log of a test that passed, or a line that is all there is.
HARMLESS = 0  # A warning: no error, and no other rule need try its line.


class Finding:
    """One line that may be the error, read but not yet masked."""

    def __init__(self, rule: Rule, index: int, line: str, fields: dict[str, str]) -> None:
        self.rule = rule
        self.index = index
        self.headline = line
        self.fields = fields
        self.kind = fields.get("kind") or rule.kind
        self.message = rule.says.format_map(fields) if rule.says else fields.get("message", line)
        self.file = fields.get("file", "")
        self.subject = fields.get("subject", "")
        self.meaning = rule.meaning
        self.otherwise = rule.otherwise
        self.rank = rule.rank
        self.proof = rule.proof
        self.weak = rule.weak or rule.rank in (TALLY, SUMMARY)
        #: Among findings of its rank the last counts, not the first.
        self.is_last_word = False
        #: Of the triggering file, where the output names none but the language is plain.
        self.extension = ""
        #: Text nearby that helps to tell the category, but is no part of the fingerprint.
        self.context = ""
        #: The lines in which a failed test gives its reason.
        self.reason: Lines | None = None
        #: The failed test of which this is the reason.
        self.test: Finding | None = None

    def extend(self, text: str) -> Finding:
        """Add a line without which this one says too little."""
        if text:
            self.headline = f"{self.headline.rstrip(':.')}: {text}"
            self.message = f"{self.message.rstrip(':.')}: {text}" if self.message else text
        return self

    def about(self, subject: str) -> Finding:
        """Name what the error is about, without making it part of the fingerprint."""
        self.subject = subject
        self.headline = f"{self.headline} {subject}"
        return self

    def demote(self, rank: int = SUMMARY) -> Finding:
        """Let anything that says more come first."""
        self.rank, self.weak = rank, True
        if rank == HARMLESS:
            self.proof = "never"
        return self

    def worded(self) -> tuple[Meaning, ...]:
        """What the wording may mean, the root cause first."""
        return meanings(f"{self.kind}: {self.message} {self.context}")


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
        proof: Proof = "outside tests",
        weak: bool = False,
        traced: bool = False,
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
        self.proof = proof
        self.weak = weak
        #: The files at fault are those of a stack trace nearby.
        self.traced = traced
        self.read = read

    def find(self, lines: Lines, index: int) -> Finding | None:
        line = lines.bare[index]
        match = self.pattern.match(line) if self.pattern else None
        if self.pattern and not match:
            return None
        # Alternatives can't share a group's name, so `subject2` stands in for `subject`.
        fields: dict[str, str] = {}
        for numbered, value in match.groupdict("").items() if match else ():
            name = numbered.rstrip("23456789")
            fields[name] = fields.get(name) or value
        finding = Finding(self, index, line, fields)
        return self.read(finding, lines) if self.read else finding
