"""The part of a fix that is worth telling another agent."""

from __future__ import annotations


class Remedy:
    """Advice made only from calls that an agent itself made. Redacted.

    A plain class of plain values, so that a hook can load it without heavy imports.
    """

    def __init__(
        self,
        *,
        key: str,
        advice: str,
        needs: tuple[str, ...] = (),
        lacks: tuple[str, ...] = (),
        portable: bool = False,
        only_if_inside: bool = False,
        tentative: bool = False,
        sign: str = "",
        commands: tuple[str, ...] = (),
        reported: bool = False,
    ) -> None:
        #: Equal for two fixes that are the same fix.
        self.key = key
        #: One or two sentences.
        self.advice = advice
        #: It applies only to a command that has all of these words…
        self.needs = tuple(needs)
        #: …and not already all of these.
        self.lacks = tuple(lacks)
        #: It does not depend on the name that the error gave, as quoting a glob does not.
        self.portable = portable
        #: It applies only when the shell is already in the folder that the error names.
        self.only_if_inside = only_if_inside
        #: It came before the success, with nothing to tie it to the error. One session is no proof.
        self.tentative = tentative
        #: What shows that it applies, whatever the error's wording: one of `diagnose.signs`.
        self.sign = sign
        #: The commands that it recommends, in full, so that they can be vetted.
        self.commands = tuple(commands)
        #: A completion report says that it worked. No transcript showed it.
        self.reported = reported

    @property
    def bare_key(self) -> str:
        """Its key without the values of its variables, which a fix may or may not have kept."""
        if not self.key.startswith("set: "):
            return self.key
        return " ".join(word.partition("=")[0] for word in self.key.split())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Remedy) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Remedy({self.key!r})"
