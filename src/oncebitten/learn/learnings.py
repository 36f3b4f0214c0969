"""One learning for each distinct error of a session."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten.learn.findings import cause_of
from oncebitten.learn.gist import is_retry
from oncebitten.model.failure import Failure, Fix
from oncebitten.model.pattern import Learning
from oncebitten.text.clean import shorten

_MAX_TRIED = 8
_RETRY_CONFIDENCE = 0.2
_CAUSES = {
    "setup": "something that the command needs was missing or not set up",
    "usage": "the tool was called in a way that it does not accept",
    "code": "the code under work was at fault",
    "transient": "a service or resource was not available at that moment",
    "unknown": "the output does not say",
}
#: What fixed an error says more of its cause than its text does.
_CAUSES_BY_FIX = {
    "directory": "it ran in the wrong folder",
    "reread": "the agent's picture of the file was out of date",
    "retry": "nothing lasting: it passed when run again unchanged",
    "setup": "a step that had to come first was missing",
}


def learnings_of(failures: Sequence[Failure], agent: str) -> list[Learning]:
    """From one session's failures, oldest first."""
    groups: dict[str, list[Failure]] = {}
    for failure in failures:
        groups.setdefault(failure.problem.fingerprint, []).append(failure)
    return [_learning(group, agent) for group in groups.values()]


def _learning(group: list[Failure], agent: str) -> Learning:
    first, problem = group[0], group[0].problem
    fixes = [failure.fix for failure in group if failure.fix]
    fix = max(reversed(fixes), key=_confidence, default=None)
    tried = dict.fromkeys(attempt for failure in group for attempt in failure.tried)
    kind = _kind(fix, first.command) if fix else ""
    flaky = ("flaky",) if kind == "retry" else ()
    return Learning(
        fingerprint=problem.fingerprint,
        symptom=problem.headline,
        context=shorten(first.command, 200) + (f" (in {first.cwd})" if first.cwd else ""),
        tried=tuple(tried)[:_MAX_TRIED],
        failed_because=cause_of(first) or _CAUSES_BY_FIX.get(kind, _CAUSES[problem.cause]),
        solution=fix.summary if fix else None,
        confidence=_RETRY_CONFIDENCE if flaky else _confidence(fix),
        tags=tuple(dict.fromkeys((problem.category, *problem.tags, *flaky))),
        agent=agent,
        at=first.at,
        last_at=group[-1].at,
        wasted_calls=sum(failure.wasted_calls for failure in group),
        weak=problem.weak,
    )


def _kind(fix: Fix, command: str) -> str:
    is_told_retry = fix.kind == "reported" and not fix.remedy and is_retry(fix.summary, command)
    return "retry" if is_told_retry else fix.kind


def _confidence(fix: Fix | None) -> float:
    """How sure one session can make us of a solution: the fewer calls it took, the surer."""
    if fix is None:
        return 0.1
    if fix.kind == "retry":
        return _RETRY_CONFIDENCE
    if fix.kind == "reported":
        return 0.5 if fix.remedy else 0.3
    return (0.6 if fix.remedy else 0.3) + (0.2 if len(fix.call_ids) == 1 else 0.0)
