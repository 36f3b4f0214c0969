"""Run the rules over an output, and choose the root error among what they find."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.guess import guesses
from oncebitten.diagnose.rules import RULES
from oncebitten.diagnose.rules.rule import DOUBTFUL, LABELLED, LIKELY, TALLY
from oncebitten.diagnose.rules.testing import passed_until, started_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from oncebitten.diagnose.lines import Lines
    from oncebitten.diagnose.rules.rule import Finding, Rule

# Bounds the work on an output that is one error line over and over.
_MAX_FINDINGS_OF_A_RULE = 30
_ASSERTING = ("assert", "expect", "want", "should", "test timed out", "exceeded timeout")


def findings(lines: Lines, program: str = "") -> list[Finding]:
    """All that may be the error, the root first."""
    found = list(_matches(lines, RULES))
    passed = passed_until(lines)
    _doubt_logs(found, passed)
    if all(finding.rank < TALLY for finding in found):
        guessed = list(guesses(lines, {finding.index for finding in found}, program))
        found += _doubt_logs(guessed, passed)
    found.sort(key=_strength, reverse=True)
    if found and (reason := _reason(found[0])):
        found.insert(0, reason)
    return found


def proof(lines: Lines) -> Finding | None:
    """The first finding that shows a failure whatever the exit status was."""
    for finding in _matches(lines, (rule for rule in RULES if rule.proof != "never")):
        if finding.proof == "always":
            return finding
        if finding.proof == "outside tests" and finding.rank and not _in_tests(finding, lines):
            return finding
    return None


def _matches(lines: Lines, rules: Iterable[Rule]) -> Iterator[Finding]:
    taken: set[int] = set()
    for rule in rules:
        count = 0
        for index in lines.holding(rule.cues):
            if index not in taken and (finding := rule.find(lines, index)):
                taken.update((index, finding.index))
                count += 1
                if count <= _MAX_FINDINGS_OF_A_RULE or finding.is_last_word:
                    yield finding


def _in_tests(finding: Finding, lines: Lines) -> bool:
    passed = passed_until(lines)
    return finding.index < passed or passed < started_at(lines) < finding.index


def _doubt_logs(found: list[Finding], passed: int) -> list[Finding]:
    for finding in found:
        if finding.index < passed and finding.proof != "always":
            finding.demote(min(finding.rank, DOUBTFUL - 1))
    return found


def _strength(finding: Finding) -> tuple[int, int]:
    """Of lines that call themselves errors, one whose meaning is known is the likelier root."""
    is_known = LABELLED - 1 <= finding.rank <= LABELLED and bool(finding.worded())
    is_last_word = finding.is_last_word or DOUBTFUL < finding.rank < LIKELY + 4
    later = finding.index - 10**6 if is_last_word else -finding.index
    return finding.rank + 2 * is_known, later


def _reason(test: Finding) -> Finding | None:
    """Why a test failed, where that says more than its name: anything but an assertion."""
    inner = next(iter(findings(test.reason)), None) if test.reason else None
    if inner is None or inner.weak:
        return None
    said = f"{inner.kind} {inner.message}".lower().replace("unexpected", "")
    if inner.meaning is None and any(word in said for word in _ASSERTING):
        return None
    meaning = inner.meaning or next(iter(inner.worded()), m.UNKNOWN)
    is_thrown = inner.rank > TALLY and inner.kind != "error"
    is_outside = meaning.cause in ("setup", "transient") and meaning is not m.TIMEOUT
    if meaning is m.TEST or not (is_thrown or is_outside):
        return None
    inner.index, inner.test = test.index, test
    return inner
