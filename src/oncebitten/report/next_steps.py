"""What a reader should do next, the most pressing first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from oncebitten.browse.phrases import count
from oncebitten.report.commands import Command, about, command, correction_of
from oncebitten.report.survey import Survey


class NextStep(NamedTuple):
    tone: Literal["bad", "warn", "note"]
    title: str
    #: The id of the part of the page that says more.
    anchor: str
    command: Command
    #: The error that the command is about, if it is about one.
    symptom: str = ""


def next_steps(survey: Survey) -> list[NextStep]:
    return [*_faults(survey), *_set_up(survey), *_decisions(survey), *_prevention(survey)]


def _faults(survey: Survey) -> Iterator[NextStep]:
    bursting = (survey.entries[one.pattern_id].pattern for one in survey.incidents)
    if ongoing := [one for one in bursting if one.windows.is_incident]:
        is_cut = survey.incident_total > len(ongoing) == len(survey.incidents)
        title = f"{count(len(ongoing), 'incident')}{' or more' * is_cut} in the last hour"
        yield NextStep("bad", title, "incidents", about("show", ongoing[0]), ongoing[0].symptom)
    if alerts := survey.health.alerts:
        title = f"{count(len(alerts), 'alert')} on oncebitten's own health"
        yield NextStep("bad", title, "health", command("doctor"))


def _set_up(survey: Survey) -> Iterator[NextStep]:
    """Agents that have been told something with no client here run on other machines."""
    hooks, is_told = survey.hooks, survey.effects.hints.given or survey.effects.briefings.given
    if not hooks.hooked and (hooks.present or not is_told):
        title = "Install the hook, so that agents are told these lessons"
        yield NextStep("warn", title, "hints", hooks.install())


def _decisions(survey: Survey) -> Iterator[NextStep]:
    for local in survey.sharing:
        if number := local.untrusted_files:
            files = count(number, "shared file")
            title = f"Read and trust {files} that came with {local.label}"
            yield NextStep("warn", title, "shared", command("trust", folder=local.checkout))
    if number := survey.to_review:
        title = f"Approve or reject {count(number, 'risky fix', 'risky fixes')}"
        yield NextStep("warn", title, "withheld", command("review", "--withheld", *survey.scope))
    if any(one.unapproved_in for one in survey.lessons.rows):
        title = "Approve the lessons that agents may be told"
        yield NextStep("warn", title, "lessons", command("review", *survey.scope))


def _prevention(survey: Survey) -> Iterator[NextStep]:
    lessons = survey.lessons.rows
    if cured := [one for one in lessons if one.suggestion]:
        calls = count(sum(one.wasted_calls for one in cured), "call")
        least = "at least " * (survey.lessons.total > len(lessons) and lessons[-1].sessions > 1)
        where = "in this project" if any(one.other_projects for one in cured) else "so far"
        title = f"Apply {least}{count(len(cured), 'lasting cure')}: {calls} wasted {where}"
        yield NextStep("note", title, "lessons", command("suggest", *survey.scope))
    unfixed = (survey.entries[one] for one in survey.ranked["unfixed"].ids)
    if waiting := [one.pattern for one in unfixed if not one.hint.borrowed]:
        first = next((one for one in waiting if not one.reason), waiting[0])
        title = f"Give a fix for an error that has wasted {count(first.wasted_calls, 'call')}"
        yield NextStep("note", title, "unfixed", correction_of(first), first.symptom)
    number = sum(one.would_stop for one in lessons) + len(survey.stops.rules)
    if number and survey.hooks.hooked and not survey.hooks.guarded:
        title = "Turn on the guard, to stop commands that are known to fail or break a rule"
        yield NextStep("note", title, "guard", survey.hooks.install_guard())
    for lesson in lessons:
        if lesson.share and lesson.sessions > 1:
            title = "Share a lesson with your team"
            yield NextStep("note", title, "lessons", lesson.share, lesson.pattern.symptom)
            break
