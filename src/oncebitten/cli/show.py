"""`oncebitten show`."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from oncebitten.browse.fast_list import offered_fix, withheld_because
from oncebitten.browse.pattern_rows import PatternRow, check_hints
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
    why_no_fix,
)
from oncebitten.browse.subjects import PatternDetail, failures_of
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options, id_argument
from oncebitten.cli.store_access import (
    WrittenAdviceError,
    by_the_clock,
    chosen_subject,
    open_to_read,
)
from oncebitten.cli.terminal import Screen
from oncebitten.core.failure import StoredFailure
from oncebitten.curation.approve import Request, requests_among
from oncebitten.fixes.approval import withheld_remedies
from oncebitten.lessons.reasons import episode_of
from oncebitten.lessons.served import reason_for_failure

if TYPE_CHECKING:
    from oncebitten.curation.written_advice import WrittenAdvice


@click.command("show")
@id_argument
@common_options
def show_command(common: Common, given: str) -> None:
    """Show one failure, pattern, rule or shared lesson in full.

    ID is the start of an id from `patterns`, `list`, a briefing or a stop, or the name of a
    capture's file. It is looked for in every project.

    A pattern shows its fix and the evidence for it. A failure shows its output, the hint that it
    would get now, and why. Confidence decides only whether a lesson may be in a briefing, which
    needs 0.5.

    \b
    Example:
      oncebitten show 3f9a
    """
    database = open_to_read(common)
    try:
        found = chosen_subject(common, database, given)
    except WrittenAdviceError as other:
        if common.as_json:
            shapes.print_json(asdict(other.written))
        else:
            _show_written(Screen(), other.written)
        return
    if isinstance(found, PatternDetail):
        found = replace(found, pattern=by_the_clock(common, database, [found.pattern])[0])
    if common.as_json:
        shapes.print_json(shapes.of_subject(found))
    elif isinstance(found, StoredFailure):
        with database.read() as connection:
            why = reason_for_failure(connection, found)
        _show_failure(Screen(), found, why)
    else:
        row = PatternRow(found.pattern)
        check_hints(database, [row])
        waiting = requests_among(failures_of(database, found)) if found.pattern.withheld else []
        _show_pattern(Screen(), found, row, waiting)


def _show_written(screen: Screen, written: WrittenAdvice) -> None:
    where = written.project or ("every project" if written.kind == "rule" else "another project")
    screen.say(f"{written.id[:ID_CHARS]} is {written.what}, in {where}", "bold")
    screen.field("Command", written.pattern)
    screen.field("Says", written.text, "green")
    if not written.trusted:
        screen.field("Not told", "until you run `oncebitten trust` in that project", "yellow")
    screen.say(written.how_to_change)


def _show_failure(screen: Screen, stored: StoredFailure, why: str) -> None:
    failure, problem = stored.failure, stored.failure.problem
    screen.say(f"Failure {failure.id}", "bold")
    screen.field("When", f"{minute(failure.at)} UTC, {stored.agent} in {stored.project}")
    screen.field("Command", failure.command, "bold")
    if failure.command != failure.full_chain.strip():
        screen.field(f"Part {failure.failed_at} of", failure.full_chain)
    screen.field("Folder", failure.cwd)
    status = "reported as a success, but the output shows an error" * failure.masked
    screen.field("Exit status", status or str(failure.exit_code or ""))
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
        screen.field("Hint", stored.advice, "green")
    withheld = withheld_remedies(stored)
    if fix := offered_fix(stored):
        screen.field("Fixed by", fix.summary, "green")
    elif not (stored.advice or withheld or failure.fix):
        screen.field("Fixed by", "nothing that was seen", "dim")
    screen.field("Risky fix", "\n".join(remedy.advice for remedy in withheld), "yellow")
    screen.field("Rejected", "\n".join(sorted(stored.rejected)), "dim")
    reason = withheld_because(stored)
    is_risky = withheld and stored.is_trusted and not stored.is_invalid
    notice = awaiting_approval(reason, failure.id, is_another=bool(stored.advice))
    screen.field("Not told", notice if is_risky else reason, "yellow")
    screen.field("Why" if stored.advice else "No hint", "" if reason and not stored.advice else why)
    screen.field("Fingerprint", problem.fingerprint[:39], "dim")
    screen.field("File", stored.file and f"{stored.file} [{stored.source}]", "dim")
    screen.field("Transcript", stored.transcript, "dim")
    screen.heading("Output")
    screen.say(failure.output.strip("\n") or "(none)", lead="  ")


def _show_pattern(
    screen: Screen, detail: PatternDetail, row: PatternRow, waiting: list[Request]
) -> None:
    pattern, windows, name = detail.pattern, detail.pattern.windows, detail.pattern.id[:ID_CHARS]
    screen.say(f"Pattern {pattern.id} in {pattern.project}", "bold")
    screen.field("Error", row.symptom, "red")
    screen.field("Fix", pattern.solution or row.borrowed, "green")
    screen.field("Reach", row.reach, "dim")
    if pattern.status == "invalid":
        screen.field("Fix", f"Withdrawn. `oncebitten invalidate {name} --undo` brings it back.")
    elif not (pattern.solution or row.borrowed or pattern.withheld):
        screen.field("Fix", why_no_fix(pattern), "dim")
    if row.borrowed and detail.failures:
        source = f"`oncebitten show {detail.failures[0].failure.id[:ID_CHARS]}` says which"
        screen.field("Comes from", f"a similar error, a rule or a shared lesson: {source}")
    elif pattern.solution and pattern.remedy:
        screen.field("Example", episode_of(pattern.remedy))
    screen.field("Evidence", evidence_for(pattern), "dim")
    if row.untold_id:
        why = f"`oncebitten show {row.untold_id[:ID_CHARS]}` says why."
        screen.field("Not told", f"Agents get no hint of this fix. {why}", "yellow")
    for stored in detail.failures[:1]:
        screen.field("Rejected", "\n".join(sorted(stored.rejected)), "dim")
    has_fix = bool(pattern.solution or row.borrowed)
    for request in waiting:
        # A failure's id names this fix and no other.
        given = request.stored.failure.id if has_fix or len(waiting) > 1 else pattern.id
        screen.field("Risky fix", request.advice, "yellow")
        notice = awaiting_approval(request.risk, given, is_another=has_fix)
        screen.field("Not told", notice, "yellow")
    if untrusted := next((stored for stored in detail.failures if not stored.is_trusted), None):
        screen.field("Not told", f"a correction, since {withheld_because(untrusted)}", "yellow")
    screen.field(
        "Seen",
        f"in {count(pattern.occurrences, 'session')} of {', '.join(pattern.agents)}, "
        f"{day(pattern.first_seen)} to {day(pattern.last_seen)}",
    )
    if windows.cold:
        recent = f"{windows.cold} in the last week, {windows.warm} in the last day"
        screen.field("Lately", recent + f", {windows.hot} in the last hour" * bool(windows.hot))
    screen.field("Got past it", f"{pattern.resolution_rate:.0%} of those sessions")
    if pattern.wasted_calls:
        screen.field("Wasted", f"{count(pattern.wasted_calls, 'call')}, after the first session")
    if pattern.last_matched > pattern.last_seen:
        screen.field("Last used", day(pattern.last_matched))
    for kind, told in detail.told.items():
        screen.field(f"{kind.capitalize()}s", what_came_of(told))
    screen.field("Status", status_of(pattern))
    screen.field("Confidence", confidence_of(pattern), "dim")
    screen.field("Category", ", ".join((pattern.category, *pattern.tags)), "dim")
    label = "Merged from" if len(detail.fingerprints) > 1 else "Fingerprint"
    screen.field(label, "\n".join(one[:39] for one in detail.fingerprints), "dim")
    screen.field("Failures", " ".join(stored.failure.id[:ID_CHARS] for stored in detail.failures))
    for learning in detail.learnings:
        screen.heading(f"{minute(learning.at)} · {learning.agent}")
        screen.field("  Ran", learning.context)
        screen.field("  Because", learning.failed_because)
        screen.field("  Tried", "\n".join(learning.tried))
        screen.field("  Fixed by", learning.solution, "green")
    screen.say()
    screen.say(f"To give your own fix: `oncebitten correct {name} --correction 'THE FIX'`", "dim")
    if has_fix:
        screen.say(f"To withdraw this one: `oncebitten invalidate {name}`", "dim")
