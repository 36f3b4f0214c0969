"""Say why a failure gets the hint that it gets, or none."""

from __future__ import annotations

from oncebitten.causes.match import cause_of
from oncebitten.core.remedy import Remedy
from oncebitten.core.settings import Settings
from oncebitten.lessons import gate
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import Candidates
from oncebitten.lessons.lesson import Hint
from oncebitten.lessons.lookup import ALL_ADVICE, Source, is_silenced


def reason_for(
    own: Source,
    fleet: Source | None,
    call: FailedCall,
    hint: Hint | None,
    settings: Settings | None = None,
) -> str:
    if hint and hint.lesson and hint.lesson.scope == "rule":
        return f"The command breaks rule {hint.lesson.remedy.key[:8]} of `oncebitten rule list`."
    if is_silenced(own, fleet, call.problem.fingerprint, ALL_ADVICE):
        return "A person marked this error's lesson wrong."
    found = Candidates(own, fleet, call, settings)
    if settings and hint and hint.lesson and hint.lesson.scope == "shared":
        paths = (one["path"] for one in settings.lessons if one["fix"] == hint.advice)
        return f"The repository has this lesson in {', '.join(paths)}."
    if hint:
        return _why_told(found, hint)
    if found.unapproved and Candidates(own, fleet, call).hint((), 0):
        return (
            "It has a lesson that no person has approved, and sharing.approved_only is on. "
            "`oncebitten review` steps through those."
        )
    waits = settings and settings.waiting
    more = " Some of the repository's lessons wait for `oncebitten trust`." if waits else ""
    return _why_silent(found, call) + more


def episode_of(remedy: Remedy) -> str:
    """The commands behind a remedy. Empty if no transcript showed them."""
    if remedy.reported or not (remedy.failed and remedy.commands):
        return ""
    worked = [f"then:   {one}" for one in remedy.commands]
    return "\n".join([f"failed: {remedy.failed}", *worked])


def _why_told(found: Candidates, hint: Hint) -> str:
    lesson = hint.lesson
    if lesson is None:
        return "The command has a synonym of one of your terms."
    if hint.author:
        return f"It is {'a person' if hint.author == 'person' else 'an agent'}'s correction."
    if lesson.remedy.kind == "known":
        return f"It has the known cause {lesson.remedy.cause}, which an earlier session got past."
    if lesson.remedy.reported:
        return "A completion report gave this solution."
    chances = (p for p, one in found.judged() if one.met and one.remedy == lesson.remedy)
    fit = next((f", and it is {min(chance, 0.99):.0%} likely to fit" for chance in chances), "")
    error = "a similar error" if lesson.scope == "like" else "this error"
    return f"A session got past {error} in this way{fit}.\n{episode_of(lesson.remedy)}".rstrip()


def _why_silent(found: Candidates, call: FailedCall) -> str:
    if found.has_silenced:
        # It is not quoted: agents read this too.
        return (
            "Its fix was found wrong, or names a file that is gone. "
            "`oncebitten patterns --all` lists the error."
        )
    if cause := cause_of(call.chain, call.output, is_shell=call.is_shell):
        return f"It has the known cause {cause.name}, but no session here has got past that yet."
    for chance, lesson in found.judged()[:1]:
        return (
            f"The nearest lesson is only {chance:.0%} likely to fit, and a hint needs "
            f"{gate.LEAST_CHANCE:.0%}: {lesson.remedy.advice}"
        )
    for lesson in (one for one in found.learned if one.scope != "like"):
        rule = gate.why_not(lesson, call) or "it is for another cause"
        return f"This error has a lesson, but {rule}: {lesson.remedy.advice}"
    return "No earlier session has shown a fix worth reusing for this error, or for one like it."
