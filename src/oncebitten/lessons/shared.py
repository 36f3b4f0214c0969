"""Which of the lessons that a repository shares fit a failure. Light.

Each is an item of `Settings.lessons`. One that sessions taught has what the gate needs under
`match`; one that a person wrote has a piece of the `error`, a glob for the `command`, or both.
"""

from __future__ import annotations

from oncebitten.core.remedy import Remedy
from oncebitten.lessons import gate
from oncebitten.lessons.lesson import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from oncebitten.lessons.gate import FailedCall

#: A file holds no evidence, so each counts as one session's good episode.
_WORTH = 0.8


def lessons_for(call: FailedCall, entries: Sequence[dict[str, Any]]) -> list[Lesson]:
    """The best first: a person's words, then what the gate passes, then a known cause's."""
    found = [(one, _lesson(one, call)) for one in entries if _is_near(one, call)]
    found = [(entry, lesson) for entry, lesson in found if not gate.why_not(lesson, call)]
    near = [lesson for _, lesson in found]
    ranked = [(_rank(entry, lesson, call, near), entry["cause"], lesson) for entry, lesson in found]
    ranked = [one for one in ranked if one[0] >= gate.LEAST_CHANCE]
    if any(cause or (lesson.met and rank < 1) for rank, cause, lesson in ranked):
        from oncebitten.causes.match import cause_of

        known = cause_of(call.chain, call.output, is_shell=call.is_shell)
        name = known.name if known else ""
        ranked = [
            (rank, cause, lesson)
            for rank, cause, lesson in ranked
            if cause == name or (not cause and rank >= 1)
        ]
    return [lesson for _, _, lesson in sorted(ranked, key=lambda one: -one[0])]


def _is_near(entry: dict[str, Any], call: FailedCall) -> bool:
    """Whether all that the file asks for in plain terms holds."""
    match, error = entry["match"], entry["error"]
    if "kind" not in match:
        if match and match["fingerprint"] != call.problem.fingerprint:
            return False
        if not (match or error or entry["command"] or entry["cause"]):
            return False  # it is only briefed
        if error and not match and error.lower() not in " ".join(call.output.lower().split()):
            return False
    if not entry["command"]:
        return True
    from oncebitten.lessons.rules import broken_by, fits

    if fits(entry["command"], " ".join(call.command.split())):
        return True
    return call.is_shell and bool(broken_by(call.command, [{"pattern": entry["command"]}]))


def _lesson(entry: dict[str, Any], call: FailedCall) -> Lesson:
    match, old = entry["match"], entry["match"].get("old", ())
    remedy = Remedy(
        key=entry["fix"],
        advice=entry["fix"],
        # The fix stands once in the file, so that an edit changes all of it.
        new=tuple(span for span in entry["fix"].split("`")[1::2] if span not in old),
        failed=" ".join((entry["program"], *match.get("needs", ()))),
        cause=entry["cause"],
        worth=_WORTH,
        reported="sign" in match,
        **{n: match[n] for n in ("kind", "old", "needs", "lacks", "folder", "sign") if n in match},
    )
    if "kind" not in match:
        return Lesson(remedy, 1, 1, 0, "shared")
    met = {"shape": "", "port": "", "subjects": [], "tied_to": []} | match
    met |= {"words": gate.words_in(entry["error"]), "program": entry["program"]}
    met["sessions"] = [entry["id"]]  # so that a fix which several files give is preferred
    if match["fingerprint"] == call.problem.fingerprint and {*met["subjects"]} <= {gate.BELOW_ROOT}:
        # What varies within one error is left out of the file.
        met["subjects"] = [*met["subjects"], *call.signature["subjects"]]
    return Lesson(remedy, 1, 1, 0, "shared", met)


def _rank(entry: dict[str, Any], lesson: Lesson, call: FailedCall, near: list[Lesson]) -> float:
    """Under `gate.LEAST_CHANCE` if it does not fit, and over 1 if it is for this very error."""
    if lesson.met:
        chance = gate.chance(lesson, call, near)
        is_same = lesson.met["fingerprint"] == call.problem.fingerprint
        return chance + 1 if is_same and chance >= gate.LEAST_CHANCE else min(chance, 0.99)
    is_of_error = bool(entry["match"] or entry["error"])
    return 3 + bool(entry["command"]) if is_of_error else 1 if entry["command"] else 0.5
