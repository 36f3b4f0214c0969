"""`oncebitten show`."""

from __future__ import annotations

from dataclasses import replace

import click

from oncebitten.browse.fast_list import offered_fix, withheld_because
from oncebitten.browse.phrases import (
    ID_CHARS,
    awaiting_approval,
    confidence_of,
    count,
    day,
    evidence_for,
    minute,
    status_of,
    what_came_of,
)
from oncebitten.browse.subjects import PatternDetail
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options, id_argument
from oncebitten.cli.store_access import by_the_clock, chosen_subject, open_to_read
from oncebitten.cli.terminal import Screen
from oncebitten.core.failure import StoredFailure
from oncebitten.fixes.approval import withheld_remedies
from oncebitten.lessons.reasons import episode_of
from oncebitten.lessons.served import reason_for_failure


@click.command("show")
@id_argument
@common_options
def show_command(common: Common, given: str) -> None:
    """Show one failure or pattern in full.

    ID is the start of an id from `list` or `patterns`, or the name of a capture's file.

    \b
    Example:
      oncebitten show 3f9a
    """
    database = open_to_read(common)
    found = chosen_subject(common, database, given)
    if isinstance(found, PatternDetail):
        found = replace(found, pattern=by_the_clock(common, database, [found.pattern])[0])
    if common.as_json:
        shapes.print_json(shapes.of_subject(found))
    elif isinstance(found, StoredFailure):
        with database.read() as connection:
            why = reason_for_failure(connection, found)
        _show_failure(Screen(), found, why)
    else:
        _show_pattern(Screen(), found)


def _show_failure(screen: Screen, stored: StoredFailure, why: str) -> None:
    failure, problem = stored.failure, stored.failure.problem
    screen.say(f"Failure {failure.id}", "bold")
    screen.field("When", f"{minute(failure.at)} UTC, {stored.agent} in {stored.project}")
    screen.field("Command", failure.command, "bold")
    if failure.command != failure.full_chain.strip():
        screen.field(f"Part {failure.failed_at} of", failure.full_chain)
    screen.field("Folder", failure.cwd)
    status = "reported as a success" if failure.masked else failure.exit_code
    screen.field("Status", str(status or ""))
    screen.field("Error", problem.headline, "red")
    screen.field("Category", ", ".join((problem.category, *problem.tags)))
    screen.field("Tried", "\n".join(failure.tried))
    correction = stored.served_correction
    if correction and correction.text == stored.advice:
        author = "an agent" if correction.by_agent else "a person"
        scope = ", for every project" if correction.is_global else ""
        screen.field("Correction", correction.text, "green")
        screen.field("Given", f"by {author} on {day(correction.at)}{scope}", "dim")
    else:
        screen.field("Advice", stored.advice, "green")
    withheld = withheld_remedies(stored)
    if fix := offered_fix(stored):
        screen.field("Fix", fix.summary, "green")
    elif not (stored.advice or withheld or failure.fix):
        screen.field("Fix", "none seen", "dim")
    screen.field("Held back", "\n".join(remedy.advice for remedy in withheld), "yellow")
    screen.field("Rejected", "\n".join(sorted(stored.rejected)), "dim")
    reason = withheld_because(stored)
    is_risky = withheld and stored.is_trusted and not stored.is_invalid
    screen.field(
        "Withheld", awaiting_approval(reason, failure.id) if is_risky else reason, "yellow"
    )
    screen.field("Why", "" if reason and not stored.advice else why)
    screen.field("Fingerprint", problem.fingerprint[:39], "dim")
    screen.field("File", stored.file and f"{stored.file} [{stored.source}]", "dim")
    screen.field("Transcript", stored.transcript, "dim")
    screen.heading("Output")
    screen.say(failure.output.strip("\n") or "(none)", lead="  ")


def _show_pattern(screen: Screen, detail: PatternDetail) -> None:
    pattern, windows = detail.pattern, detail.pattern.windows
    screen.say(f"Pattern {pattern.id} in {pattern.project}", "bold")
    screen.field("Error", pattern.symptom, "red")
    screen.field(
        "Fix", pattern.solution or "none to advise", "green" if pattern.solution else "dim"
    )
    screen.field(
        "Episode", episode_of(pattern.remedy) if pattern.solution and pattern.remedy else ""
    )
    screen.field("Evidence", evidence_for(pattern), "dim")
    for stored in detail.failures[:1]:
        screen.field("Rejected", "\n".join(sorted(stored.rejected)), "dim")
    if pattern.withheld:
        screen.field("Withheld", awaiting_approval(pattern.withheld, pattern.id), "yellow")
    if untrusted := next((stored for stored in detail.failures if not stored.is_trusted), None):
        screen.field("Withheld", f"a correction, since {withheld_because(untrusted)}", "yellow")
    screen.field("Category", ", ".join((pattern.category, *pattern.tags)))
    screen.field(
        "Seen",
        f"in {count(pattern.occurrences, 'session')} of {', '.join(pattern.agents)}, "
        f"{day(pattern.first_seen)} to {day(pattern.last_seen)}",
    )
    if windows.cold:
        recent = f"{windows.hot} in an hour, {windows.warm} in a day, {windows.cold} in a week"
        screen.field("Lately", recent + (": an incident" if windows.is_incident else ""))
    screen.field("Resolved", f"{pattern.resolution_rate:.0%} of the time")
    screen.field("Repeats cost", count(pattern.wasted_calls, "call"))
    screen.field("Status", status_of(pattern))
    screen.field("Confidence", confidence_of(pattern))
    if pattern.last_matched > pattern.last_seen:
        screen.field("Last used", day(pattern.last_matched))
    if pattern.hit_count:
        screen.field("Hits", f"{count(pattern.hit_count, 'occurrence')} needed no new analysis")
    for kind, told in detail.told.items():
        screen.field(f"{kind.capitalize()}s", what_came_of(told))
    screen.field("Failures", " ".join(stored.failure.id[:ID_CHARS] for stored in detail.failures))
    label = "Merged from" if len(detail.fingerprints) > 1 else "Fingerprint"
    screen.field(label, "\n".join(one[:39] for one in detail.fingerprints), "dim")
    for learning in detail.learnings:
        screen.heading(f"{minute(learning.at)} · {learning.agent}")
        screen.field("  Context", learning.context)
        screen.field("  Because", learning.failed_because)
        screen.field("  Tried", "\n".join(learning.tried))
        screen.field(
            "  Fix", learning.solution or "none to advise", "green" if learning.solution else ""
        )
