"""How a fix that waits for review is shown: as a card, in a list and in JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oncebitten.browse.phrases import (
    ID_CHARS,
    confidence_of,
    count,
    day,
    evidence_for,
    minute,
    status_of,
)
from oncebitten.cli.retyped import again
from oncebitten.cli.terminal import Screen
from oncebitten.curation.review import Proposal

if TYPE_CHECKING:
    from oncebitten.curation.review import Hint

_CASES_SHOWN = 3
_OUTPUT_LINES = 15
_SOURCES = {
    "observed": "seen to work in {}, which is too little to advise it",
    "reported": "reported to work in {}, which is too little to advise it",
    "agent": "an agent's note",
    "llm": "written by the LLM from {}",
    "repository": "a correction in a capture's file",
}
UNTRUSTED = "it came with the repository. Read its files, then run `oncebitten trust` there"


def shape(proposal: Proposal, told: Hint | None, now: float) -> dict[str, object]:
    pattern = proposal.pattern
    return {
        "id": pattern.id,
        "failure_id": proposal.stored.failure.id,
        "project": pattern.project,
        "symptom": pattern.symptom,
        "advice": proposal.advice,
        "commands": _commands(proposal),
        "origin": proposal.source,
        "withheld": _withheld(proposal),
        "hint": told and told.text,
        "sessions": proposal.sessions,
        "occurrences": pattern.occurrences,
        "wasted_calls": pattern.wasted_calls,
        "value": proposal.value(now),
    }


def show_queue(screen: Screen, proposals: Sequence[Proposal]) -> None:
    screen.say(size_of(proposals), "bold")
    for one in proposals:
        pattern = one.pattern
        screen.say()
        screen.say(pattern.symptom, "red", lead=f"{pattern.occurrences:>4}×  ", max_lines=2)
        screen.say(one.advice, "yellow" if one.is_withheld else "green", lead="  fix  ")
        if reason := _withheld(one):
            screen.say(f"Agents are not told this, because {reason}.", "yellow", lead=" " * 7)
        facts = pattern.id[:ID_CHARS], pattern.project, _evidence(one)
        screen.say(" · ".join(facts), "dim", lead=" " * 7)
    screen.say()
    screen.say(f"Nothing was changed. To decide on each, run {again()} in a terminal.")


def size_of(proposals: Sequence[Proposal]) -> str:
    withheld = sum(one.is_withheld for one in proposals)
    held = f", {withheld:,} of them kept from agents until you approve" if withheld else ""
    return f"{count(len(proposals), 'fix', 'fixes')} to review{held}"


def show_card(screen: Screen, proposal: Proposal, told: Hint | None, place: str) -> None:
    """Print a card. The fix comes last, so that a long card can't push it out of sight."""
    pattern, is_served = proposal.pattern, bool(told and told.advice == proposal.advice)
    state = "in use, not yet reviewed" if is_served else "not in use yet"
    state = "needs your approval" if proposal.is_withheld else state
    screen.say()
    screen.say("─" * screen.width, "dim")
    screen.say(" · ".join((place, state, pattern.project, pattern.id[:ID_CHARS])), "bold")
    screen.say(
        " ".join(proposal.stored.failure.command.split()), lead="Command".ljust(13), max_lines=2
    )
    screen.say(pattern.symptom, "red", lead="Error".ljust(13), max_lines=3)
    cost = f"; repeats cost {count(pattern.wasted_calls, 'call')}" if pattern.wasted_calls else ""
    screen.field(
        "Met", f"in {count(pattern.occurrences, 'session')}, last {day(pattern.last_seen)}{cost}"
    )
    screen.field("Evidence", _evidence(proposal))
    if pattern.status == "invalid":
        screen.field("Objection", pattern.reason, "yellow")
    advised = "this fix" if is_served else told and told.advice
    screen.field("Agents get", advised or "no hint")
    screen.field("Fix", proposal.advice, "bold yellow" if proposal.is_withheld else "bold green")
    if reason := _withheld(proposal):
        screen.field("It ran", "\n".join(_commands(proposal)))
        screen.field("Not told", f"because {reason}", "yellow")


def show_detail(screen: Screen, proposal: Proposal, told: Hint | None) -> None:
    pattern = proposal.pattern
    screen.field("Hint", told.text if told else None)
    screen.field("Status", status_of(pattern))
    screen.field("Confidence", confidence_of(pattern))
    for stored, _ in proposal.cases[:_CASES_SHOWN]:
        failure = stored.failure
        screen.heading(f"{minute(failure.at)} · {stored.agent} · {failure.id[:ID_CHARS]}")
        screen.say(failure.full_chain, lead="  Command".ljust(13), max_lines=4)
        if stored is proposal.stored:
            output = failure.output.strip("\n")
            screen.say(output, "dim", lead="  Output".ljust(13), max_lines=_OUTPUT_LINES)
        screen.field("  Tried", "\n".join(failure.tried))
        screen.field("  Fixed by", failure.fix.summary if failure.fix else None)
        screen.field("  From", stored.path, "dim")


def _commands(proposal: Proposal) -> list[str]:
    """The commands behind a learned fix. A note's or a report's would only repeat its text."""
    given = proposal.request.commands if proposal.is_learned else ()
    return [command for command in given if command != proposal.advice]


def _withheld(proposal: Proposal) -> str | None:
    reasons = proposal.risk, UNTRUSTED if proposal.source == "repository" else None
    return ", and ".join(filter(None, reasons)) or None


def _evidence(proposal: Proposal) -> str:
    if proposal.is_solution and (evidence := evidence_for(proposal.pattern)):
        return evidence
    said = _SOURCES[proposal.source].format(count(proposal.sessions, "session"))
    return said.partition(",")[0] if proposal.is_withheld else said
