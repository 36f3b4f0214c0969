"""Tell from a short output alone that a tool which no rule knows has given up.

A program that fails says so first or last, and says nothing cheerful afterwards. No rule is
loaded for this, since every piped command that went well gets here.
"""

from __future__ import annotations

from oncebitten.core.programs import base_name, does_work, is_glue, launched, names, program
from oncebitten.diagnose.error_words import (
    NEGATIONS,
    SYSTEM_ERRORS,
    TROUBLE,
    is_advice,
    is_source,
    went_well,
    without_place,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Part, Stage

_MAX_LINES = 20
#: How many statements at each end of the output are read.
_END_LINES = 3

#: They pass on an end of the output as it was, where a search would pick lines from anywhere.
_KEEPERS = names("cat, head, tail, tee")
_HELP = ("--help", "-help", "-h", "help")
_LABELS = ("error:", "error :", "[error]", "fatal:", "critical:", "abort:")
_GIVING_UP = (
    "could not ", "couldn't ", "cannot ", "can't ", "unable to ", "failed to ", "don't know how",
    "invalid ", "unknown ", "unrecognized ", "unsupported ", "bad ",
)  # fmt: skip
#: Anywhere in any line.
_PLAIN_FAILURES = (
    *SYSTEM_ERRORS, " not found", " does not exist", "authentication failed", " aborted due to",
    "exiting with code 1", "syntax error",
)  # fmt: skip
_TRACES = ("stack traceback:", "stacktrace:", "backtrace:", "while executing", "execution halted")
_RECOVERED = (
    "done", "success", "complete", "finished", "passed", "built ", "falling back", "instead",
    "using default", "ignor", "expected)", "as expected",
)  # fmt: skip


def gave_up(parts: list[Part], output: str) -> bool:
    if not all(map(_speaks_for_itself, parts)):
        return False
    lines = list(filter(str.strip, output.split("\n")))
    if not 0 < len(lines) <= _MAX_LINES:
        return False
    stages = [part.stages[0] for part in parts if does_work(part.stages[0])]
    signers = {name for stage in stages for name in _names(stage)}
    statements = [line for line in lines if not line[0].isspace() or line.strip() in _TRACES]
    for place in reversed(range(len(statements))):
        line = statements[place].strip()
        is_at_an_end = place < _END_LINES or place >= len(statements) - _END_LINES
        if is_advice(line) or is_source(without_place(line)):
            continue
        if went_well(line) or _has_recovered(line):
            break
        if signers and is_at_an_end and _is_complaint(line, signers) and not _is_echo(line, parts):
            return True
    return False


def _speaks_for_itself(part: Part) -> bool:
    """Whether all that a part prints is a tool's account of its own work."""
    first, *filters = part.stages
    if first.body or not all(program(stage) in _KEEPERS for stage in filters):
        return False
    if not does_work(first):
        return is_glue(first) or program(first) == "echo"
    return not any(word in _HELP for word in first.words)


def _names(stage: Stage) -> list[str]:
    """What a command's errors may start with: its program, or a file that it was given."""
    first, *rest = launched(stage)
    return [base_name(first), *(base_name(word) for word in rest if "." in word[1:])]


def _is_echo(line: str, parts: list[Part]) -> bool:
    """Whether the command itself supplied the words, as a commit's subject or to `echo`."""
    ending = " ".join(line.split()[-3:])
    return any(ending in part.text for part in parts)


def _has_recovered(line: str) -> bool:
    text = line.lower()
    return any(word in text for word in _RECOVERED) and not any(w in text for w in _GIVING_UP[:6])


def _is_complaint(line: str, signers: set[str]) -> bool:
    text = line.lower()
    if line.startswith(("ERROR ", "FATAL ")) or text.startswith((*_LABELS, *_GIVING_UP, *_TRACES)):
        return True
    if any(words in text for words in _PLAIN_FAILURES):
        return True
    first = text.partition(" ")[0].partition(":")[0]
    place = text.rpartition(" line ")[0].rpartition(" ")[2]
    if base_name(first) in signers or base_name(place) in signers:
        said = text.removeprefix(first)
        return any(words in said for words in (*TROUBLE, *NEGATIONS))
    return any(f" {label}" in text or f":{label}" in text for label in _LABELS)
