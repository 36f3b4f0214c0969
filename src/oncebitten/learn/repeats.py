"""Find a call that was made again and again without progress."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from oncebitten.diagnose.programs import does_work, writes_file
from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.steps import describe_call
from oncebitten.learn.actions import Action
from oncebitten.model.step import Step

#: A failure reads the same each time, but for how long it took and when.
_TIMES = re.compile(r"\b\d[\d.]{0,12} ?(?:ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d[\d.]{0,10}")
_WAITS = re.compile(r"(?:\b|_)(?:sleep|wait|watch|poll)|(?:Task|Bash)Output")


class MarkedAction(Action):
    """With hashes of the call and of its result, which hold only within this process."""

    def __init__(self, step: Step, redactor: Redactor) -> None:
        given = (step.cwd, step.command) if step.kind == "shell" else repr(step.input)
        self.call_mark = hash((step.tool, given, step.paths))
        self.result_mark = hash((step.status, step.output))
        if step.status == "ok" and step.kind in ("read", "search"):
            step.output = ""
        super().__init__(step, redactor)


class Repeat(NamedTuple):
    #: Redacted.
    call: str
    times: int
    #: Of the call that reached the limit.
    at: float | None
    turn: int


def repeats(actions: Sequence[Action], limit: int, redactor: Redactor) -> list[Repeat]:
    """Each run in which one call gave the same result `limit` times or more.

    A run ends at a prompt, when any repeated call gives a result that it has not given before,
    and when a new call changes something. Waiting is not a loop.
    """
    marked = [one for one in actions if isinstance(one, MarkedAction)]
    made = Counter(one.call_mark for one in marked)
    if max(made.values(), default=0) < limit:
        return []
    runs: list[list[MarkedAction]] = []
    open_runs: dict[tuple[int, int], list[MarkedAction]] = {}
    results: dict[int, set[int]] = {}
    prompt = 0
    for action in marked:
        if action.step.status == "cancelled":
            continue
        known, result = results.setdefault(action.call_mark, set()), _result(action)
        is_new = result not in known
        if action.step.prompt != prompt or (
            open_runs and is_new and (known or _changes_something(action))
        ):
            open_runs = {}
        prompt = action.step.prompt
        known.add(result)
        if made[action.call_mark] >= limit:
            run = open_runs.setdefault((action.call_mark, result), [])
            run.append(action)
            if len(run) == limit:
                runs.append(run)
    return [
        Repeat(_call(run[0], redactor), len(run), run[limit - 1].step.at, run[limit - 1].step.turn)
        for run in runs
        if run[0].diagnosis or not _WAITS.search(run[0].step.command or run[0].step.tool)
    ]


def _result(action: MarkedAction) -> int:
    return hash(_TIMES.sub("", action.diagnosis.output)) if action.diagnosis else action.result_mark


def _changes_something(action: Action) -> bool:
    if not action.worked or action.kind in ("read", "search"):
        return False
    stages = (run.stage for run in action.runs)
    return action.kind != "shell" or any(does_work(one) or writes_file(one) for one in stages)


def _call(action: Action, redactor: Redactor) -> str:
    if action.diagnosis:
        return action.diagnosis.command
    if action.kind == "shell":
        return redactor.command(action.step.command)
    return describe_call(action.step.tool, action.given)
