"""Find the error in an output, and say what it is.

The rules are imported on first use: they take some milliseconds to load, and most steps that a
hook sees never need them.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.diagnosis import Problem

#: Where the hook has filled this in, an output with none of these needs no rule to be loaded.
PROOF_CUES: list[str] = []


def find_problem(output: str, *, program: str = "", exit_code: int | None = None) -> Problem:
    """The root error of a step that is known to have failed.

    `output` is already cleaned and redacted. `program` and `exit_code` shape the fingerprint
    only where the output names no error, so that a wrapper or a pipe does not change it.
    """
    from oncebitten.diagnose.describe import describe

    return describe(output, program, exit_code)


def error_line(output: str) -> str | None:
    """A line that shows beyond reasonable doubt that a program failed, if there is one."""
    if PROOF_CUES and not any(map(output.__contains__, PROOF_CUES)):
        return None
    from oncebitten.diagnose.lines import split
    from oncebitten.diagnose.search import proof

    finding = proof(split(output))
    return finding.headline if finding else None
