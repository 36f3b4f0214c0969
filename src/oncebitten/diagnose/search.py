"""Run the rules over an output, and choose the root error among what they find."""

from __future__ import annotations

from oncebitten.core.sieve import Sieves
from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.category import settle
from oncebitten.diagnose.error_words import (
    NEGATIONS,
    TROUBLE,
    is_advice,
    is_source,
    went_well,
    without_place,
)
from oncebitten.diagnose.rules import RULES
from oncebitten.diagnose.rules.general import read_line
from oncebitten.diagnose.rules.rule import DOUBTFUL, LABELLED, LIKELY, SUMMARY, TALLY, Finding, Rule
from oncebitten.diagnose.rules.test_runners import passed_until, started_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator

    from oncebitten.diagnose.lines import Lines

# A rule may read the whole output for each line that it tries, so it tries only so many.
_FIRST_LINES_TRIED = 150
_LAST_LINES_TRIED = 50
_MAX_WEIGHED = 12
_ASSERTING = ("assert", "expect", "want", "should", "test timed out", "exceeded timeout")
_SIEVES = Sieves()
_rules_for = _SIEVES.add(RULES, lambda rule: rule.cues)

_MAX_CANDIDATES = 24
_MAX_LINES_OF_A_BARE_MESSAGE = 3
_GUESS = Rule("guess", (), rank=LIKELY, proof="never", read=read_line)
_USAGE_STARTS = ("usage:", "Usage:", "USAGE:")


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
    for finding in _matches(lines, [one for one in _rules_for(lines.text) if one.proof != "never"]):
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
        cued = lines.holding(_SIEVES.narrowed(rule.cues, lines.text))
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


# Pick the line that reads most like an error, from a tool that no rule knows.


def guesses(lines: Lines, taken: Container[int], program: str) -> Iterator[Finding]:
    """Findings for the lines that no rule has `taken`, ranked by how much each says."""
    said = [index for index, line in enumerate(lines.bare) if line]
    is_short = len(said) <= _MAX_LINES_OF_A_BARE_MESSAGE
    scored = [
        (score, index) for index in said if index not in taken and (score := _score(lines, index))
    ]
    help_starts = min(
        lines.holding(tuple(f"\n{s}" for s in _USAGE_STARTS)), default=len(lines.bare)
    )
    for score, index in sorted(scored, reverse=True)[:_MAX_CANDIDATES]:
        is_help = index > help_starts and lines.is_indented(index)
        if not is_help and (finding := _GUESS.find(lines, index)):
            yield _with_guessed_rank(finding, score, program, is_short=is_short)
    if help_starts < len(lines.bare) and (usage := _GUESS.find(lines, help_starts)):
        usage.context = "usage:"
        yield usage.demote(SUMMARY + 2)
    if is_short:
        yield from _bare_message(lines, [index for index in said if index not in taken])


def _score(lines: Lines, index: int) -> int:
    line = lines.bare[index]
    text = f" {line[:300].lower()} "
    # A word inside a path or an identifier, as in src/errors.py, is no complaint.
    prose = " ".join(word for word in text.split() if "/" not in word[1:] and "_" not in word)
    trouble = sum(map(prose.__contains__, TROUBLE))
    negated = any(map(text.__contains__, NEGATIONS))
    first = line.partition(" ")[0]
    signed = first.endswith(":") and first[:-1].replace("-", "").isalnum() and first.islower()
    if not (trouble or negated or signed) or " " not in line:
        return 0
    if is_source(without_place(line)) or is_advice(line) or went_well(line):
        return 0
    opens = prose.startswith((*TROUBLE, "no "))
    return max(1, 2 * min(trouble, 2) + negated + opens + signed - 2 * lines.is_indented(index))


def _with_guessed_rank(finding: Finding, score: int, program: str, *, is_short: bool) -> Finding:
    if finding.weak:
        return finding
    signer = finding.fields["program"]
    is_known = bool(finding.worded())
    is_own = bool(signer) and signer == program.partition(" ")[0]
    opens = finding.headline.lower().startswith(TROUBLE)
    if finding.fields["label"] or finding.fields["mark"] or (signer and is_known):
        finding.rank = LABELLED - 1
    elif is_known or is_own or is_short or score > 1 or _is_prose(finding.headline):
        finding.rank = LIKELY + min(score, 5) + 6 * is_known + 4 * is_own
        # Among many lines, one that merely sounds bad may well be the wrong one.
        finding.weak = finding.is_last_word = not (is_known or signer or is_short or opens)
    else:
        finding.demote(DOUBTFUL + 1)
    return finding


def _is_prose(line: str) -> bool:
    words = line.split()
    english = sum(word.rstrip(".,:").isalpha() and word.islower() for word in words)
    return len(words) > 2 and 2 * english >= len(words)


def _bare_message(lines: Lines, said: list[int]) -> Iterator[Finding]:
    """A failure that prints a sentence or two and no more has most likely printed its error."""
    for index in said:
        line = lines.bare[index]
        if not is_source(without_place(line)) and not is_advice(line):
            finding = Finding(_GUESS, index, line, {})
            if finding.worded():
                yield finding
            elif _is_prose(line):
                yield finding.demote(DOUBTFUL)
