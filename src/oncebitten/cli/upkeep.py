"""`oncebitten stats` and `oncebitten prune`."""

from __future__ import annotations

import re
from dataclasses import asdict

import click

from oncebitten.browse.advice_effects import Effects
from oncebitten.browse.fast_list import project_names
from oncebitten.browse.json_shapes import iso
from oncebitten.browse.phrases import count, day, what_came_of
from oncebitten.browse.subjects import effects_in, totals_of
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, chosen_project, common_options, every_project_option
from oncebitten.cli.prompts import can_ask, confirm
from oncebitten.cli.retyped import again
from oncebitten.cli.store_access import open_current_store, open_stand_in, warn_of_later_failures
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.cli.views import show_nothing
from oncebitten.core.errors import InputError
from oncebitten.core.pattern import DAY_S, HOUR_S
from oncebitten.curation import prune

_MOST_SHOWN = 8
_AGE = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) *(h|hours?|d|days?|w|weeks?|y|years?)")
_UNIT_SECONDS = {"h": HOUR_S, "d": DAY_S, "w": 7 * DAY_S, "y": 365 * DAY_S}


@click.command("stats")
@every_project_option
@common_options
def stats_command(common: Common, every_project: bool) -> None:
    """Count what is stored, what agents were told, and how they fared.

    A repeat is a session that met an error after an earlier one had. Errors whose message has many
    causes are left out of those.

    Advice counts as followed when the transcript shows the command that it names, so advice in
    prose never does. The calls with and without a hint are of different sessions: they are counts,
    not savings.

    \b
    Example:
      oncebitten stats --all
    """
    database = open_stand_in(common) or open_current_store(common)
    warn_of_later_failures(common, database)
    project = None if every_project else chosen_project(common)
    totals, screen = totals_of(database, project), Screen()
    effects = effects_in(database, project)
    first, last = totals.first_at, totals.last_at
    if common.as_json:
        times = {"first_at": first and iso(first), "last_at": last and iso(last)}
        shapes.print_json(asdict(totals) | times | asdict(effects))
    elif first is None or last is None:
        show_nothing(screen, "failures", project, project_names(database))
    else:
        screen.say(project.name if project else "All projects", "bold")
        sessions = f"{count(totals.sessions, 'session')} that had any"
        screen.field("Failures", f"{totals.failures:,} in {sessions}, {day(first)} to {day(last)}")
        folders = f"{totals.project_captures:,} project, {totals.global_captures:,} global"
        kept = f"{totals.captures:,} of them, kept as files ({folders})"
        screen.field("Captures", kept if totals.captures else "")
        screen.field("Fixed", f"{totals.fixes:,} of them, in the same session")
        screen.field("Corrections", f"{totals.corrections:,}")
        screen.field(
            "Patterns",
            f"{count(totals.patterns, 'different error')}, {totals.patterns_with_fix:,} with a fix",
        )
        for label, counts in (("Programs", totals.by_program), ("Agents", totals.by_agent)):
            most = list(counts.items())[:_MOST_SHOWN]
            screen.field(label, ", ".join(f"{name} {number:,}" for name, number in most))
        _show_effects(screen, effects)


def _show_effects(screen: Screen, effects: Effects) -> None:
    screen.field(
        "Repeats",
        f"{effects.repeats:,} in a later session, of which {effects.repeats_answered:,} got a hint",
    )
    for label, some in (("With a hint", effects.with_hint), ("With no hint", effects.without_hint)):
        if some.repeats:
            calls = f"{count(some.calls, 'call')} to recover from {count(some.repeats, 'repeat')}"
            screen.field(label, f"{calls} with a known fix, {some.calls / some.repeats:.1f} each")
    for label, told in (("Hints", effects.hints), ("Briefed", effects.briefings)):
        if told.given:
            spent = f"{count(told.tokens, 'token')} in {count(told.sessions, 'session')}"
            screen.field(label, f"{what_came_of(told)}. {spent}")


def _age_s(_context: click.Context, _option: click.Parameter, value: str) -> float:
    match = _AGE.fullmatch(value.strip().lower())
    if not match:
        raise click.BadParameter(f"{value!r} is not an age such as 12h, 90d, 6w or 1y.")
    return float(match[1]) * _UNIT_SECONDS[match[2][0]]


@click.command("prune")
@click.option(
    "--older-than",
    "age_s",
    metavar="AGE",
    required=True,
    callback=_age_s,
    help="In hours, days, weeks or years: 12h, 90d, 6w, 1y.",
)
@click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
@click.option(
    "--include-corrected",
    is_flag=True,
    help="Delete corrected captures too, and lose their corrections.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")
@every_project_option
@common_options
def prune_command(
    common: Common,
    age_s: float,
    yes: bool,
    include_corrected: bool,
    dry_run: bool,
    every_project: bool,
) -> None:
    """Delete old capture files. It asks first, and by default no lesson is lost.

    A failure that taught something stays in the database without its file. A capture that you
    corrected is spared. Failures that only a transcript showed have no file, and stay. A fleet's
    server keeps all that it was sent.

    \b
    Examples:
      oncebitten prune --older-than 90d --dry-run
      oncebitten prune --older-than 1y --all --yes
    """
    database = open_current_store(common)
    project = None if every_project else chosen_project(common)
    plan = prune.plan(database, project, common.now - age_s, include_corrected=include_corrected)
    if not dry_run:
        if plan.captures and not yes:
            _ask(plan)
        show_warnings(prune.prune(database, plan, common.now))
    if common.as_json:
        shapes.print_json(
            {
                "pruned": len(plan.captures),
                "spared": plan.spared,
                "fixes_kept": plan.fixes_kept,
                "corrections_lost": plan.corrections_lost,
                "files": plan.files,
                "dry_run": dry_run,
            }
        )
        return
    screen = Screen()
    for path in plan.files if dry_run else ():
        screen.say(path, "dim")
    screen.say(_summary(plan, "Would delete" if dry_run else "Deleted"))
    if not (plan.captures or plan.spared):
        show_nothing(screen, "captures are that old", project, project_names(database))


def _ask(plan: prune.Pruning) -> None:
    if not can_ask():
        raise InputError(
            f"pruning would delete {count(len(plan.captures), 'capture')}, and there is no "
            f"terminal to ask on.\nNothing was deleted. To go ahead: {again('--yes')}"
        )
    Screen(stderr=True).say(_summary(plan, "This will delete"))
    confirm("Go ahead?", "Nothing was deleted.")


def _summary(plan: prune.Pruning, verb: str) -> str:
    number = len(plan.captures)
    lines = [f"{verb} {count(number, 'capture')}." if number else "There is nothing to prune."]
    if plan.fixes_kept:
        fixes = count(plan.fixes_kept, "learned fix", "learned fixes")
        lines.append(f"Kept: {fixes}, each with its failure, in the database.")
    if plan.corrections_lost:
        lines.append(f"Lost: {count(plan.corrections_lost, 'correction')}.")
    elif number:
        lines.append("No lesson is lost.")
    if plan.spared:
        spared = count(plan.spared, "corrected capture")
        lines.append(f"Spared: {spared}. `--include-corrected` deletes those too.")
    return "\n".join(lines)
