"""Take oncebitten's own commands out of a chain's output. What they print may be stored errors."""

from __future__ import annotations

from oncebitten.core.programs import does_work, is_ours, program
from oncebitten.core.regex import regex
from oncebitten.diagnose.chain import failing_part, status_candidates
from oncebitten.diagnose.problems import error_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Part, Stage
    from oncebitten.core.step import Step

#: They pass on another program's text, which has no shape to be known by.
_RELAYS = ("run", "redact", "dispatch", "hook")
#: They print whole lines, or a count.
_KEEP_LINES = ("cat", "egrep", "grep", "head", "rg", "sort", "tail", "tee", "uniq", "wc")
#: The status of a check that found a fault. It need not say "oncebitten:".
_BREACH = 3
_COMPLAINT = regex(
    r"(?m)^oncebitten: (?!this (?:error|repository|command)|what earlier|the user|an earlier)"
    r"|^Usage: oncebitten|oncebitten: (?:command )?not found|not found: oncebitten"
)
#: Each stretch of our output that quotes an error has one of these lines.
_SIGNATURE = regex(
    r" {0,2}[0-9a-f]{8}  \S| {0,4}\d{1,9}×  |(?:Failure|Pattern|Corrected) [0-9a-f]{8}"
    r"|Fingerprint  sha256:|Redacted {5}|Output$|oncebitten[: ]|LEARNING \S|The user's rule "
    r"|.{0,900}\((?:Worked \d|Reported to work|Met in \d|The user's correction|Committed by)"
    r"|(?:ok {7}|warning {2}|fault {4})\S|.{0,200}? · (?:\[(?:project|global)\]|last \d{4}-)"
    r"|\d{4}-\d\d-\d\d \d\d:\d\d · |\[?\{\"(?:id|type|path|text|failure|correction|patterns)\": ?"
)
#: Around such a line, quoted text is indented or has a label before it.
_CONTINUATION = regex(r"$|\s|[A-Z][a-z][a-z ]{0,10}  |A failure\?")


def others_output(step: Step, parts: list[Part], output: str) -> str | None:
    """What the other commands of the chain printed.

    None if there are none, if the failure may be ours, or if our output can't be told from theirs.
    """
    ours = [index for index, part in enumerate(parts) if _own_stages(part)]
    only_ours = {index for index in ours if not any(map(does_work, parts[index].leaves()))}
    if len(only_ours) == len(parts):
        return None
    deciding = status_candidates(parts) if step.status == "error" else []
    relays = [index for index in ours if any(map(_relays, _own_stages(parts[index])))]
    if set(ours).intersection(deciding):
        if step.exit_code == _BREACH or _COMPLAINT.search(output) or only_ours.issuperset(deciding):
            return None
        if relays:  # `run` has captured its own command's failure, which this may be
            blamed = failing_part(parts, deciding, output, error_line(output) or "")
            return None if blamed is None or blamed in ours else output
        if deciding[-len(only_ours) :] == ours:  # the chain stopped before them
            return output
    shown = [index for index in ours if _shows_ours(parts[index])]
    if not all(index not in relays and _keeps_shape(parts[index]) for index in shown):
        return None
    is_filtered = [n in shown and len(parts[n].stages) > 1 for n in (0, len(parts) - 1)]
    return "\n".join(_without_ours(output.split("\n"), is_filtered))


def _own_stages(part: Part) -> list[Stage]:
    return list(filter(is_ours, part.leaves(substituted=True)))


def _relays(stage: Stage) -> bool:
    return program(stage).partition(" ")[2].startswith(_RELAYS)


def _shows_ours(part: Part) -> bool:
    """Not if our output goes to a file, or into another command's arguments."""
    redirects = part.stages[-1].redirects
    is_saved = any(sign in (">", ">>", "&>") and "std" not in to for sign, to in redirects)
    is_printed = not any(map(does_work, part.leaves())) or any(map(is_ours, part.leaves()))
    return is_printed and not is_saved


def _keeps_shape(part: Part) -> bool:
    """Whether our lines come out of its pipelines as we wrote them."""
    first, *filters = part.stages
    if not all(_keeps_shape(inner) for inner in first.body if _own_stages(inner)):
        return False
    return all(program(stage) in _KEEP_LINES and "-o" not in stage.words for stage in filters)


def _without_ours(lines: list[str], is_filtered: list[bool]) -> list[str]:
    """`is_filtered`: at the start, and at the end, our lines may have lost their signature."""
    is_own = [bool(_SIGNATURE.match(line)) for line in lines]
    orders = range(len(lines)), reversed(range(len(lines)))
    for order, follows in zip(orders, is_filtered, strict=True):
        for at in order:
            follows = is_own[at] = is_own[at] or (follows and bool(_CONTINUATION.match(lines[at])))
    return [line for line, own in zip(lines, is_own, strict=True) if not own]
