"""Find the lines that a session's calls print whether or not they fail."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from oncebitten.core.programs import does_work, is_glue
from oncebitten.diagnose.chain import speaker
from oncebitten.diagnose.noise import line_id
from oncebitten.fixes.actions import Action
from oncebitten.redact import Redactor

#: So many calls must have printed it and worked, with no program that all of them ran.
_CALLS = 3


def take_out_noise(
    actions: Sequence[Action], redactor: Redactor, known: frozenset[int] = frozenset()
) -> frozenset[int]:
    """Diagnose the failures again without it. Gives its lines' ids, and the `known` ones."""
    printers: defaultdict[int, list[tuple[str, Action]]] = defaultdict(list)
    for action in actions:
        for line in action.complaints if action.worked else ():
            printers[line_id(line)].append((line, action))
    found = known.union(
        name for name, some in printers.items() if len(some) >= _CALLS and _is_noise(some, redactor)
    )
    for action in actions if found else ():
        action.leave_out(found)
    return found


def _is_noise(printers: list[tuple[str, Action]], redactor: Redactor) -> bool:
    line = printers[0][0]
    tools = [{run.tool for run in one.runs if not is_glue(run.stage)} for _, one in printers[:20]]
    # Several viewers may have shown one file, and a program speaks for itself.
    has_worker = any(does_work(run.stage) for _, one in printers[:20] for run in one.runs)
    is_own = bool(set.intersection(*tools)) or any(speaker(line) in some for some in tools)
    return has_worker and not is_own and redactor.text(line) == line
