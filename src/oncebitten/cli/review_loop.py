"""The interactive loop of `oncebitten review`: a card, a key, and the next card."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import click
from rich.text import Text

from oncebitten.cli import review_cards
from oncebitten.cli.keyboard import Keyboard, uninterrupted
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.errors import INTERRUPTED, OncebittenError
from oncebitten.curation.review import Proposal, Review, Ruling, waiting_beside

#: Each key, with its word in the prompt and its line in the help.
_KEYS = {
    "a": ("approve", "It is advised, and is not asked about again. A risky one needs a `y` too."),
    "e": ("edit", "Reword it, and it is served as your own correction. `E` opens your editor."),
    "r": ("reject", "It is never advised for this error. Another fix still may be."),
    "s": ("skip", "Leave it for another time. So do Space and →."),
    "u": ("undo", "Go back one, and take back what you decided there. So does ←."),
    "d": ("detail", "Show the hint, the output, and the sessions that it is from."),
    "?": ("help", "Show this."),
    "q": ("quit", "All that you decided is stored already. Ctrl-C and Ctrl-D keep it too."),
}
_ALIASES = {" ": "s", "\x1b[C": "s", "\x1bOC": "s", "\x1b[D": "u", "\x1bOD": "u", "h": "?"}


@dataclass(frozen=True, slots=True)
class _Step:
    #: The queue before this step, with the step's own proposal first.
    queue: list[Proposal]
    outcome: str
    ruling: Ruling | None


class ReviewLoop:
    def __init__(self, review: Review, queue: list[Proposal], *, only_withheld: bool) -> None:
        self._review, self._queue, self._only_withheld = review, queue, only_withheld
        self._screen, self._keyboard = Screen(), Keyboard()
        self._steps: list[_Step] = []

    def run(self) -> None:
        self._screen.say(f"{review_cards.size_of(self._queue)}, the most valuable first.")
        status = 0
        try:
            with self._keyboard:
                while self._turn():
                    pass
        except EOFError:
            pass
        except KeyboardInterrupt:
            status = INTERRUPTED
        done = Counter(step.outcome for step in self._steps)
        done["left"] = len(self._queue)
        said = ", ".join(f"{number:,} {outcome}" for outcome, number in done.items() if number)
        self._screen.heading(f"{said or 'None is left'}.")
        click.get_current_context().exit(status)

    def _turn(self) -> bool:
        """Show the next card and handle its keys. Return whether to go on."""
        proposal = self._next()
        if proposal is None:
            if not self._steps:
                return False
            self._screen.say()
            if self._ask("That was the last. u goes back, and any other key ends.") != "u":
                return False
            self._undo()
            return True
        place = f"{len(self._steps) + 1:,} of {len(self._steps) + len(self._queue):,}"
        review_cards.show_card(self._screen, proposal, self._review.told(proposal), place)
        if proposal.source != "repository" and self._review.becomes_correction(proposal):
            self._screen.field("If approved", "it is served as your own correction", "dim")
        queue = self._queue
        while self._queue is queue:
            self._screen.say()
            key = self._ask(_prompt(), {*_KEYS, "E"})
            if key == "q":
                return False
            try:
                self._press(key, proposal)
            except OncebittenError as error:
                self._screen.say(f"oncebitten: {error}", "yellow")
        return True

    def _next(self) -> Proposal | None:
        """Reload the next proposal, skipping any that a ruling or another process has settled."""
        while self._queue:
            first, *rest = self._queue
            for one in self._beside(first):
                if one.name == first.name:
                    self._queue = [one, *rest]
                    return one
            self._queue = rest
        return None

    def _beside(self, proposal: Proposal) -> list[Proposal]:
        found = waiting_beside(self._review.database, proposal, self._review.clock())
        return [one for one in found if one.is_withheld or not self._only_withheld]

    def _press(self, key: str, proposal: Proposal) -> None:
        if key in "aeE" and proposal.source == "repository":
            self._screen.say(f"Not here: {review_cards.UNTRUSTED}.", "yellow")
        elif key == "a":
            self._approve(proposal)
        elif key in "eE":
            self._edit(proposal, in_editor=key == "E")
        elif key == "r":
            self._rule("rejected", lambda: self._review.reject(proposal))
        elif key == "s":
            self._steps.append(_Step(self._queue, "skipped", None))
            self._queue = self._queue[1:]
            self._screen.say("Skipped.", "dim")
        elif key == "u":
            self._undo()
        elif key == "d":
            review_cards.show_detail(self._screen, proposal, self._review.told(proposal))
        else:
            for one, (word, meaning) in _KEYS.items():
                self._screen.say(meaning, lead=f"{one}  {word:<10}")

    def _approve(self, proposal: Proposal) -> None:
        if self._accepts(proposal.risk):
            is_own = self._review.becomes_correction(proposal)
            note = ", as your own correction" if is_own else ""
            self._rule("approved", lambda: self._review.approve(proposal), note)

    def _edit(self, proposal: Proposal, *, in_editor: bool) -> None:
        text, note = proposal.advice, ", and served as your own correction"
        self._screen.say("Enter stores it, and Ctrl-C goes back." * (not in_editor), "dim")
        while text := self._keyboard.edited("Fix> ", text, in_editor=in_editor):
            try:
                risk = self._review.risk_in(proposal, text)
            except OncebittenError as error:
                self._screen.say(f"oncebitten: {error}", "yellow")
                if self._ask("e edits it again, and any other key drops it.") == "e":
                    continue
                break
            if risk:
                self._screen.field("Fix", text, "bold yellow")
            if self._accepts(risk):
                self._rule("edited", lambda: self._review.correct(proposal, text), note)
            return
        self._screen.say("Nothing was changed.", "dim")

    def _accepts(self, risk: str | None) -> bool:
        """Confirm a risky fix with `y`: the key that led here may be held down."""
        if not risk or self._ask(f"Advise it to agents, though {risk}? [y/N]") == "y":
            return True
        self._screen.say("Nothing was changed.", "dim")
        return False

    def _rule(self, outcome: str, store: Callable[[], Ruling], note: str = "") -> None:
        with uninterrupted():
            ruling = store()
            self._steps.append(_Step(self._queue, outcome, ruling))
            self._queue = self._queue[1:]
        self._screen.say(
            f"{outcome.capitalize()}{note}.", "red" if outcome == "rejected" else "green"
        )
        show_warnings(ruling.warnings)
        # A rejection may bring the error's next fix forward.
        known = {one.name for one in (*self._queue, *(step.queue[0] for step in self._steps))}
        self._queue[:0] = [one for one in self._beside(ruling.proposal) if one.name not in known]

    def _undo(self) -> None:
        if not self._steps:
            self._screen.say("There is nothing to go back to.", "dim")
            return
        with uninterrupted():
            if ruling := self._steps[-1].ruling:
                self._review.undo(ruling)
            step = self._steps.pop()
            self._queue = step.queue
        self._screen.say(f"It is no longer {step.outcome}.", "dim")

    def _ask(self, question: str | Text, keys: set[str] | None = None) -> str:
        """Print the question and return a key, waiting for one of `keys` if they are given."""
        self._keyboard.forget_typed()
        self._screen.console.print(question, end=" ")
        try:
            while True:
                key = self._keyboard.key()
                key = _ALIASES.get(key, key)
                if keys is None or key in keys:
                    return key
        finally:
            self._screen.say()


def _prompt() -> Text:
    keys = (Text.assemble((key, "bold cyan"), f" {word}") for key, (word, _) in _KEYS.items())
    return Text("  ").join([*keys, Text(">")])
