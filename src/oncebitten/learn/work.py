"""How a session's work went, and what kind it was, as far as its transcript shows."""

from __future__ import annotations

import re
from collections.abc import Sequence

from oncebitten.learn.actions import Action
from oncebitten.model.failure import Failure
from oncebitten.model.session import Session

#: A longer task has pasted text after the request.
_REQUEST_CHARS = 120
_ASKS_FOR = {
    "security_audit": re.compile(r"\bsecurity[ _-](audit|review|scan)|\baudit\b.*\b(secur|vulner)"),
    "code_review": re.compile(r"\bcode[ _-]review|^\W*(please )?review\b|\breview (th\w+ )?pr\b"),
}
_INFRASTRUCTURE = re.compile(
    r"(^|/)(\.github/workflows|ansible|deploy|helm|infra|k8s|terraform)/"
    r"|(^|/)(dockerfile|(docker-)?compose\.|\.gitlab-ci\.)|\.tf(vars)?$",
    re.IGNORECASE,
)


def outcome_of(session: Session, actions: Sequence[Action], failures: Sequence[Failure]) -> str:
    """Empty where no call was seen to end."""
    ended = [action for action in actions if action.worked or action.diagnosis]
    doing = [action for action in ended if action.kind in ("shell", "edit")]
    if session.hit_turn_limit or (doing and doing[-1].diagnosis):
        return "failure"
    if not ended:
        return ""
    commands = {action.step.call_id for action in doing if action.diagnosis and action.parts}
    last = {one.problem.fingerprint: one for one in failures if one.call_id in commands}
    return "success" if all(one.fix for one in last.values()) else "partial"


def work_type_of(session: Session) -> str:
    """One of the three kinds that briefings treat apart, or else empty."""
    request = session.task[:_REQUEST_CHARS].lower()
    for work_type, asks in _ASKS_FOR.items():
        if asks.search(request):
            return work_type
    infrastructure = sum(bool(_INFRASTRUCTURE.search(path)) for path in session.files_modified)
    return "infrastructure" if 2 * infrastructure > len(session.files_modified) else ""
