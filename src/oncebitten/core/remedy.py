"""The part of a fix that is worth telling another agent. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KINDS = {
    "replace": "Use `new`, a command or an argument, in place of `old`.",
    "wrap": "Start the program as `new` does.",
    "unwrap": "Drop the prefix `old`.",
    "flag": "Add the flags `new`, drop those in `old`, or both.",
    "quote": "Quote the argument that has the character `old`.",
    "variable": "Set `variables`.",
    "folder": "Run it from `folder`. With none, drop the `cd`.",
    "step": "Run the commands `new` first.",
    "input": "Give a client's tool the fields `new`, and not `old`.",
    "shell": "Do a client's tool's job with the command `new`.",
    "known": "What the table of known causes says for `cause`.",
    "text": "Somebody's own words.",
}


class Remedy:
    """What differs between a call that failed and one that worked, or a text. Redacted.

    A plain class of plain values, so that a hook can load it without heavy imports.
    """

    def __init__(
        self,
        *,
        key: str,
        advice: str,
        kind: str = "text",
        old: tuple[str, ...] = (),
        new: tuple[str, ...] = (),
        folder: str = "",
        variables: tuple[str, ...] = (),
        failed: str = "",
        commands: tuple[str, ...] = (),
        needs: tuple[str, ...] = (),
        lacks: tuple[str, ...] = (),
        sign: str = "",
        cause: str = "",
        worth: float | None = None,
        tentative: bool = False,
        reported: bool = False,
    ) -> None:
        #: Equal for two fixes that are the same fix.
        self.key = key
        #: As `fixes.wording` put it when it was found. It is kept, because approvals and
        #: rejections are of the words that a person read.
        self.advice = advice
        #: A key of `KINDS`.
        self.kind = kind
        self.old = tuple(old)
        self.new = tuple(new)
        #: From the project's root, which is ".".
        self.folder = folder
        #: Assignments. A value that may not be kept is a placeholder.
        self.variables = tuple(variables)
        #: The command that failed, and those that then worked, in full.
        self.failed = failed
        self.commands = tuple(commands)
        #: It applies only to a command that has all of these words…
        self.needs = tuple(needs)
        #: …and not already all of these.
        self.lacks = tuple(lacks)
        #: Which failures a reported one is for: see `diagnose.fit`.
        self.sign = sign
        #: The name of the known cause that its session got past, if there was one.
        self.cause = cause
        #: How likely it is to be the fix, and worth reusing. None if no model has judged it.
        self.worth = worth
        #: With no `worth`: nothing ties it to the error, so one session is no proof.
        self.tentative = tentative
        #: A completion report says that it worked. No transcript showed it.
        self.reported = reported

    @property
    def bare_key(self) -> str:
        """Its key without the values of its variables, which a fix may or may not have kept."""
        if self.kind != "variable":
            return self.key
        return " ".join(word.partition("=")[0] for word in self.key.split())

    def but(self, **changes: Any) -> Remedy:
        return Remedy(**vars(self) | changes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Remedy) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Remedy({self.key!r})"


#: Each with its default.
FIELDS = vars(Remedy(key="", advice=""))


def known_remedy(cause: str, advice: str) -> Remedy:
    return Remedy(key=f"known: {cause}", advice=advice, kind="known", cause=cause)
