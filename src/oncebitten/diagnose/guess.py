"""Pick the line that reads most like an error, from a tool that no rule knows."""

from __future__ import annotations

from oncebitten.diagnose.rules.general import read_line
from oncebitten.diagnose.rules.rule import DOUBTFUL, LABELLED, LIKELY, SUMMARY, Finding, Rule
from oncebitten.diagnose.wording import (
    NEGATIONS,
    TROUBLE,
    is_advice,
    is_source,
    went_well,
    without_place,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

    from oncebitten.diagnose.lines import Lines

_MAX_CANDIDATES = 24
_MAX_LINES_OF_A_BARE_MESSAGE = 3


_GUESS = Rule("guess", (), rank=LIKELY, proof="never", read=read_line)
_USAGE_STARTS = ("usage:", "Usage:", "USAGE:")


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
            yield _ranked(finding, score, program, is_short=is_short)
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
    trouble = sum(word in prose for word in TROUBLE)
    negated = any(word in text for word in NEGATIONS)
    first = line.partition(" ")[0]
    signed = first.endswith(":") and first[:-1].replace("-", "").isalnum() and first.islower()
    if not (trouble or negated or signed) or " " not in line:
        return 0
    if is_source(without_place(line)) or is_advice(line) or went_well(line):
        return 0
    opens = prose.startswith((*TROUBLE, "no "))
    return max(1, 2 * min(trouble, 2) + negated + opens + signed - 2 * lines.is_indented(index))


def _ranked(finding: Finding, score: int, program: str, *, is_short: bool) -> Finding:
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
