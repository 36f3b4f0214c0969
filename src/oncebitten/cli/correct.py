"""`oncebitten correct` and `oncebitten forget`."""

from __future__ import annotations

import shlex
from dataclasses import asdict

import click

from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.browse.same_fix import with_same_fix
from oncebitten.browse.subjects import UnknownIdError, find, id_of, latest_of
from oncebitten.cli import shapes
from oncebitten.cli.also import also_option, refuse_agents_also, show_others
from oncebitten.cli.deferred_notes import defer_note
from oncebitten.cli.options import Common, common_options, id_argument
from oncebitten.cli.prompts import agent_variable
from oncebitten.cli.store_access import (
    chosen_subject,
    is_store_read_only,
    open_current_store,
    open_store,
    subject_to_rule_on,
)
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.identity import pattern_id
from oncebitten.core.pattern import Pattern
from oncebitten.curation.correct import correct
from oncebitten.curation.forget import Forgotten, forget, is_unfinished
from oncebitten.ingest.captures.index import take_in_captures
from oncebitten.store.captures import capture_files
from oncebitten.store.verdicts import group_of


@click.command("correct")
@id_argument
@click.option(
    "--correction", metavar="TEXT", required=True, help="What fixes it. An empty text removes it."
)
@click.option("--global", "is_global", is_flag=True, help="Tell it in every project.")
@also_option
@click.option("--by-agent", is_flag=True, help="It is an agent's claim, told as unchecked.")
@click.option("--by-person", is_flag=True, help="It is your own word, though in an agent's shell.")
@common_options
def correct_command(
    common: Common,
    given: str,
    correction: str,
    is_global: bool,
    also: bool,
    by_agent: bool,
    by_person: bool,
) -> None:
    """Say what fixes an error. The next agent to meet it is told.

    Your correction comes before any learned or shared fix, and needs no evidence. It may have 450
    characters, and secrets are removed from it. ID is the start of an id from `patterns` or
    `list`, or the name of a capture's file.

    In a coding agent's shell it counts as an agent's claim. That is told as unchecked until it is
    seen to work, and never replaces a person's correction.

    \b
    Examples:
      oncebitten correct 3f9a --correction "Use bun install, not npm"
      oncebitten correct 3f9a --correction ""    # takes it back
    """
    if by_agent and by_person:
        raise click.UsageError("Give --by-agent or --by-person, not both.")
    variable = None if by_person else agent_variable()
    if variable and is_global:
        raise InputError(
            "only a person may give a correction for every project, and this is a coding agent's "
            f"shell ({variable} is set).\nNothing was changed. Leave out --global."
        )
    is_claim = by_agent or variable is not None
    refuse_agents_also(also=also, by_agent=is_claim)
    if correction.strip() and not (is_global or by_person) and is_store_read_only():
        defer_note(common, "correct", given, correction)
        if is_claim:
            return
        # Not every client's shell can be told from a person's.
        raise OncebittenError(
            "the store is read-only here, so only a coding agent's note can be kept.\n"
            "If you are one, that is all. Else run this where the store is writable."
        )
    # To remove a correction, every file must be looked at that a person may have typed one in.
    database = open_current_store(common, is_quick=bool(correction.strip()))
    subject, _ = subject_to_rule_on(common, database, given)
    if isinstance(subject, StoredFailure) and capture_files.is_edited(database, subject.failure.id):
        take_in_captures(database, common.now)
        subject = chosen_subject(common, database, given)
    others = [] if is_claim else with_same_fix(database, subject, common.now)
    done = correct(
        database, subject, correction, common.now, is_global=is_global, by_agent=is_claim
    )
    # To take a correction back concerns only the errors that have it.
    others = [
        one
        for one in others
        if (one.solution != done.text if done.text else one.origin == "person")
    ]
    warnings = list(done.warnings)
    for other in others if also else ():
        detail = find(database, other.id, common.now)
        warnings += correct(database, detail, correction, common.now, is_global=is_global).warnings
    if variable and not by_agent and done.text:
        notice = (
            f"Recorded as an agent's claim, as this is a coding agent's shell ({variable} is set). "
            "A person who typed it can run it again with --by-person."
        )
        show_warnings([notice])
    for warning in dict.fromkeys(warnings):
        Screen(stderr=True).say(warning, "yellow")
    if common.as_json:
        shape = shapes.of_subject(find(database, id_of(subject), common.now))
        shapes.print_json({"correction": done.text or None} | shape)
    elif done.text:
        name = id_of(subject)[:ID_CHARS]
        Screen().say(done.text, "green", lead=f"Corrected {name}: ")
        _show_others(others, done.text, also=also, is_global=is_global)
        back = f"oncebitten correct {name} --correction ''{' --also' * also}"
        Screen().say(f"To take it back: `{back}`", "dim")
    else:
        Screen().say(f"{id_of(subject)[:ID_CHARS]} has no correction of its own now.")
        _show_others(others, "", also=also, is_global=False)


def _show_others(others: list[Pattern], text: str, *, also: bool, is_global: bool) -> None:
    if also:
        show_others(Screen(), "The same goes for", others)
    elif others:
        show_others(Screen(), "Agents are still told the earlier fix for", others)
        words = [others[0].id[:ID_CHARS], "--also", *["--global"] * is_global]
        command = shlex.join(["oncebitten", "correct", *words, "--correction", text])
        Screen().say(f"To do the same there: `{command}`")


@click.command("forget")
@id_argument
@common_options
def forget_command(common: Common, given: str) -> None:
    """Remove a failure, or a pattern and all its failures, for good. It does not ask.

    Capture files are deleted too, and neither `learn` nor `import` brings it back. The client's
    transcript and shared lesson files stay as they are, and a new failure with the same error is
    captured as usual.

    To stop a wrong fix and keep the record, use `invalidate`.

    \b
    Example:
      oncebitten forget 3f9a
    """
    was_killed = is_unfinished(open_store(common))
    database = open_current_store(common)
    try:
        subject = chosen_subject(common, database, given)
        done = forget(database, subject, common.now)
    except UnknownIdError:
        if not was_killed:
            raise
        show_warnings(["Nothing has that id now. A removal that was cut short has been finished."])
        done = Forgotten([], [], [], 0, [])
    show_warnings(done.warnings)
    for path in done.files_out_of_reach:
        Screen(stderr=True).say(f"{path} is not here, so delete it where it is.", "yellow")
    if common.as_json:
        shapes.print_json(asdict(done))
        return
    screen = Screen()
    files = f", and deleted {count(len(done.deleted_files), 'file')}" if done.deleted_files else ""
    screen.say(f"Forgot {count(len(done.ids), 'failure')}{files}.")
    if done.others_left:
        stored = latest_of(subject)
        with database.read() as connection:
            head = group_of(connection, stored.project_id, stored.failure.problem.fingerprint)[0]
        screen.say(
            f"The same error is still stored {count(done.others_left, 'time')}. "
            "To remove them all, forget its pattern: "
            f"`oncebitten forget {pattern_id(stored.project_id, head)[:ID_CHARS]}`"
        )
