"""Run the rules over an output, and choose the root error among what they find."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.category import settle
from oncebitten.diagnose.guess import guesses
from oncebitten.diagnose.rules import RULES
from oncebitten.diagnose.rules.rule import DOUBTFUL, LABELLED, TALLY
from oncebitten.diagnose.rules.testing import passed_until, started_at
from oncebitten.text.sieve import sieve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from oncebitten.diagnose.lines import Lines
    from oncebitten.diagnose.rules.rule import Finding, Rule

# A rule may read the whole output for each line that it tries, so it tries only so many.
_FIRST_LINES_TRIED = 150
_LAST_LINES_TRIED = 50
_MAX_WEIGHED = 12
_ASSERTING = ("assert", "expect", "want", "should", "test timed out", "exceeded timeout")
_rules_for = sieve(RULES, lambda rule: rule.cues)
_proofs_for = sieve([rule for rule in RULES if rule.proof != "never"], lambda rule: rule.cues)


def findings(lines: Lines, program: str = "") -> list[Finding]:
    """All that may be the error, the root first."""
    found = _ranked(lines, program)
    if found and (reason := _reason(found[0])):
        found.insert(0, reason)
    return found


def _ranked(lines: Lines, program: str = "") -> list[Finding]:
    found = list(_matches(lines, _rules_for(lines.text)))
    passed = passed_until(lines)
    _doubt_logs(found, passed)
    if all(finding.rank < TALLY for finding in found):
        guessed = list(guesses(lines, {finding.index for finding in found}, program))
        found += _doubt_logs(guessed, passed)
    # Of lines that call themselves errors, one whose meaning is known is the likelier root.
    labelled = [finding for finding in found if LABELLED - 1 <= finding.rank <= LABELLED]
    for finding in labelled[:_MAX_WEIGHED]:
        finding.rank += 2 * bool(finding.worded())
    return sorted((finding for finding in found if finding.rank), key=_strength, reverse=True)


def proof(lines: Lines) -> Finding | None:
    """A finding that shows a failure whatever the exit status was."""
    doubted = []
    for finding in _matches(lines, _proofs_for(lines.text)):
        if finding.proof == "always":
            return finding
        if finding.proof == "outside tests":
            doubted.append(finding)
    if not doubted:
        return None
    passed, started = passed_until(lines), started_at(lines)
    still_running = started if started > passed else len(lines.bare)
    return next((finding for finding in doubted if passed < finding.index < still_running), None)


def _matches(lines: Lines, rules: Iterable[Rule]) -> Iterator[Finding]:
    taken: set[int] = set()
    for rule in rules:
        cued = lines.holding(rule.cues)
        del cued[_FIRST_LINES_TRIED:-_LAST_LINES_TRIED]
        for index in cued:
            if index not in taken and (finding := rule.find(lines, index)):
                taken.update((index, finding.index))
                yield finding


def _doubt_logs(found: list[Finding], passed: int) -> list[Finding]:
    """What was printed before tests `passed` is most likely their own logging."""
    for finding in found:
        if finding.index < passed and finding.proof != "always":
            finding.demote(min(finding.rank, DOUBTFUL - 1))
    return found


def _strength(finding: Finding) -> tuple[int, int]:
    return finding.rank, finding.index if finding.is_last_word else -finding.index


def _reason(test: Finding) -> Finding | None:
    """Why a test failed, where that says more than its name: anything but an assertion."""
    inner = next(iter(_ranked(test.reason)), None) if test.reason else None
    if inner is None or inner.weak:
        return None
    said = f"{inner.kind} {inner.message}".lower().replace("unexpected", "")
    if inner.meaning is None and any(word in said for word in _ASSERTING):
        return None
    meaning = inner.meaning or settle(next(iter(inner.worded()), m.UNKNOWN), inner.message)
    is_thrown = inner.rank > TALLY and inner.kind != "error"
    is_outside = meaning.cause in ("setup", "transient") and meaning is not m.TIMEOUT
    if meaning is m.TEST or not (
        is_thrown
        or is_outside
        or (test.weak and inner.rank >= LABELLED and meaning is not m.UNKNOWN)
    ):
        return None
    inner.index, inner.test = test.index, test
    return inner
