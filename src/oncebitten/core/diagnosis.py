"""What was made of one step: whether it failed, where, and with which error."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Cause = Literal["setup", "usage", "code", "transient", "unknown"]


class Problem:
    """One error found in an output, with all that its fingerprint was made from. Redacted."""

    def __init__(
        self,
        *,
        headline: str,
        error_class: str,
        template: str,
        fingerprint: str,
        extension: str = "",
        shape: str = "",
        subjects: tuple[str, ...] = (),
        files: tuple[str, ...] = (),
        category: str = "other",
        tags: tuple[str, ...] = (),
        cause: Cause = "unknown",
        weak: bool = False,
        rule: str = "",
    ) -> None:
        #: The line that a person would quote, as it was printed.
        self.headline = headline
        self.error_class = error_class
        #: The message with its variable parts masked.
        self.template = template
        #: Of the file that triggered the error, as in ".py".
        self.extension = extension
        self.fingerprint = fingerprint
        #: The class and the template with the subjects masked too: "No module named <NAME>".
        self.shape = shape
        #: What the error is about: the module, command, flag, field, branch or path that it names.
        self.subjects = subjects
        #: The source files that the output blames, as printed.
        self.files = files
        self.category = category
        self.tags = tags
        #: Where the fault lies: in the machine or checkout ("setup"), in how the tool was called
        #: ("usage"), in the code being worked on ("code"), or in the moment ("transient").
        self.cause = cause
        #: The fingerprint says too little to stand for one cause, so it never gives a hint.
        self.weak = weak
        #: The name of the rule that found it.
        self.rule = rule

    def __repr__(self) -> str:
        return f"Problem({self.error_class!r}, {self.template!r})"


class Diagnosis:
    """The verdict on one step. Every text in it is cleaned and redacted."""

    def __init__(
        self,
        *,
        command: str,
        output: str,
        reason: str,
        problem: Problem | None = None,
        masked: bool = False,
        failed_command: str | None = None,
        position: int | None = None,
        program: str = "",
    ) -> None:
        #: The command line; for another tool, its name and what it was aimed at.
        self.command = command
        #: Head and tail of the output, as it would be stored.
        self.output = output
        #: Why the step counts as a failure, or why not.
        self.reason = reason
        #: None when the step is no real failure.
        self.problem = problem
        #: It failed, yet reported success.
        self.masked = masked
        #: The part of a chain that failed; the whole command where that can't be told.
        self.failed_command = failed_command
        #: That part's place among the top-level parts, from 1.
        self.position = position
        #: What failed, with its subcommand: "go test", "gh pr view", "Edit". Empty if unknown.
        self.program = program
