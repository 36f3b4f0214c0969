"""Take oncebitten's own commands out of a chain's output. What they print may be stored errors."""

from __future__ import annotations

from oncebitten.diagnose.chain import status_candidates
from oncebitten.diagnose.programs import is_ours, program
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.shell import Part
    from oncebitten.model.step import Step

#: They pass on another program's text, which has no shape to be known by.
_RELAYS = ("run", "redact", "dispatch", "hook")
#: They leave each line as it is, and the lines that belong together side by side.
_KEEP_SHAPE = ("cat", "head", "tail", "tee")
#: The status of a check that found a fault. It need not say "oncebitten:".
_BREACH = 3
_COMPLAINT = regex(
    r"(?m)^oncebitten: (?!this error|what earlier|the user|an earlier)|^Usage: oncebitten"
    r"|oncebitten: (?:command )?not found|not found: oncebitten"
)
#: Each stretch of our output that quotes an error has one of these lines.
_SIGNATURE = regex(
    r" {0,2}[0-9a-f]{8}  \S| {0,4}\d{1,9}×  |(?:Failure|Pattern|Corrected) [0-9a-f]{8}"
    r"|Fingerprint  sha256:|Redacted {5}|Output$|When: |Fix: |oncebitten[: ]"
    r"|(?:ok {7}|warning {2}|fault {4})\S|.{0,200}? · (?:\[(?:project|global)\]|last \d{4}-)"
    r"|\d{4}-\d\d-\d\d \d\d:\d\d · |\[?\{\"(?:id|type|path|text|failure|correction|patterns)\": ?"
)
#: Around such a line, quoted text is indented or has a label before it.
_CONTINUATION = regex(r"$|\s|[A-Z][A-Za-z? ]{1,11}  ")


def others_output(step: Step, parts: list[Part], output: str) -> str | None:
    """What the other commands of the chain printed.

    None if there are none, if the failure may be ours, or if our output can't be told from theirs.
    """
    ours = [
        index
        for index, part in enumerate(parts)
        if any(map(is_ours, part.leaves(substituted=True)))
    ]
    if len(ours) == len(parts):
        return None
    deciding = status_candidates(parts) if step.status == "error" else []
    if set(ours).intersection(deciding):
        may_be_ours = step.exit_code == _BREACH or _COMPLAINT.search(output)
        if may_be_ours or set(deciding) <= set(ours) or any(_relays(parts[n]) for n in ours):
            return None
        if deciding[-len(ours) :] == ours:  # the chain stopped before them
            return output
    if not all(_has_known_shape(parts[index]) for index in ours):
        return None
    return "\n".join(_without_ours(output.split("\n")))


def _relays(part: Part) -> bool:
    ours = filter(is_ours, part.leaves(substituted=True))
    return any(program(stage).partition(" ")[2].startswith(_RELAYS) for stage in ours)


def _has_known_shape(part: Part) -> bool:
    """Whether it prints nothing, or prints our lines as we wrote them."""
    last = part.stages[-1]
    if any(sign in (">", ">>", "&>") and "std" not in to for sign, to in last.redirects):
        return True
    return not _relays(part) and all(
        is_ours(stage) or program(stage) in _KEEP_SHAPE for stage in part.leaves(substituted=True)
    )


def _without_ours(lines: list[str]) -> list[str]:
    is_own = [bool(_SIGNATURE.match(line)) for line in lines]
    for order in (range(len(lines)), reversed(range(len(lines)))):
        follows = False
        for at in order:
            follows = is_own[at] = is_own[at] or (follows and bool(_CONTINUATION.match(lines[at])))
    return [line for line, own in zip(lines, is_own, strict=True) if not own]
