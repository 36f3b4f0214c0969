"""`oncebitten init` and `oncebitten trust`."""

from __future__ import annotations

import os

import click

from oncebitten.browse.explain import refresh_snapshot
from oncebitten.browse.phrases import count
from oncebitten.cli.lesson_cards import show_lesson_file
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.prompts import can_ask, refuse_agents
from oncebitten.cli.shapes import print_json
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.config.lesson_files import LessonFile
from oncebitten.core.errors import InputError
from oncebitten.core.text import shorten
from oncebitten.curation import init
from oncebitten.store.captures.folders import project_named

_CAPTURES_SHOWN = 10


@click.command("init")
@common_options
def init_command(common: Common) -> None:
    """Give this project a .oncebitten/ folder, for its config, terms and captures.

    It is optional: without it, captures go to ~/.oncebitten, and `share` works all the same.
    Nothing is overwritten, so it is safe to run again.

    From then on, the files in it that git does not track count as your own. Those that git tracks
    take effect after `oncebitten trust`, even if you committed them.

    \b
    Example:
      oncebitten init
    """
    root = _root(common)
    created = init.initialise(root)
    warnings = [*init.warnings_for(root), *refresh_snapshot(common.now)]
    show_warnings(warnings)
    if common.as_json:
        print_json({"root": root, "created": created, "warnings": warnings})
        return
    screen = Screen()
    for path in created:
        screen.say(os.path.relpath(path, root), lead="created  ")
    screen.say(f"{root} is set up." if created else f"{root} has all that `init` makes.")
    if created:
        screen.say("Its captures now go to .oncebitten/learnings, which git ignores.", "dim")
        screen.say(
            "Lessons that have proved themselves will be written to LEARNINGS.md and "
            "wiki/docs/learnings/ here. [publishing] in config.toml moves them, or turns that off.",
            "dim",
        )


@click.command("trust")
@click.option("--revoke", is_flag=True, help="Take back the trust that was given.")
@click.option("--dry-run", is_flag=True, help="Only list what would be trusted.")
@click.option("--yes", is_flag=True, help="Don't ask, even on a terminal.")
@common_options
def trust_command(common: Common, revoke: bool, dry_run: bool, yes: bool) -> None:
    """Trust the lessons, rules, config, terms and captures in this repository.

    What they say is then told to your agents as advice, so each new lesson is shown first. Until
    then none is told, and the repository's config can do little but ignore commands, redact more
    and turn things off.

    Trust is given to a file's text, in every branch and worktree of this clone. A new or changed
    file waits until you run this again. It is refused in a coding agent's shell.

    Where nobody can answer, as in CI, ONCEBITTEN_TRUST_LESSONS=1 trusts the lessons and rules of
    every repository. Leave it off for jobs that run strangers' pull requests.

    \b
    Examples:
      oncebitten trust
      oncebitten trust --dry-run
    """
    if revoke and dry_run:
        raise click.UsageError(
            "--dry-run lists what would be trusted, so it can't go with --revoke."
        )
    if not (revoke or dry_run):
        refuse_agents("trust a repository's files", "trusted")
    root, screen = _root(common), Screen()
    files = [] if revoke else init.trustable_files(root)
    shared = init.shared_files(root, os.getcwd())
    lessons = [] if revoke else [file for file, _ in shared]
    number = len(files) + len(lessons)
    if not common.as_json:
        _list(screen, files)
        _list_shared(screen, [] if revoke else shared, every_one=dry_run)
    asks = number and not (yes or dry_run or common.as_json) and can_ask()
    if asks and not click.confirm("Trust these?", err=True):
        dry_run = True
    revoked = [] if dry_run else init.trust_only(root, files)
    if not dry_run:
        init.trust_shared(root, lessons, revoke=revoke)
        revoked += [file.entry["path"] for file, is_trusted in shared if is_trusted and revoke]
    if not revoke:
        show_warnings(init.warnings_for(root))
    if not dry_run:
        show_warnings(refresh_snapshot(common.now))
    if common.as_json:
        listed: list[object] = [{"path": file.path, "kind": file.kind} for file in files]
        listed += map(_shape, lessons)
        print_json(
            {"root": root, "files": listed, "trusted": not (dry_run or revoke), "revoked": revoked}
        )
    elif revoke:
        screen.say(f"Took back the trust in {count(len(revoked), 'file')} of {root}.")
    elif not number:
        screen.say(f"{root} has no config, lessons, terms or captures to trust.")
        screen.say("If a teammate has shared lessons, pull them first.")
    elif dry_run:
        screen.say("Nothing was changed.")
    else:
        screen.say(f"Trusted {count(number, 'file')} of {root}, each until it changes.")


def _list(screen: Screen, files: list[init.ProjectFile]) -> None:
    left_out = [file for file in files if file.kind == "capture"][_CAPTURES_SHOWN:]
    for file in files[: len(files) - len(left_out)]:
        screen.say(shorten(file.path, 300), lead=f"{file.kind:<9}")
    if left_out:
        screen.say(f"{len(left_out):,} more; --dry-run --json names all", lead="capture  ")


def _list_shared(screen: Screen, shared: list[tuple[LessonFile, bool]], *, every_one: bool) -> None:
    shown = [(file, is_trusted) for file, is_trusted in shared if every_one or not is_trusted]
    # The risky ones come last, so that a long list can't push them out of sight.
    for file, is_trusted in sorted(shown, key=lambda one: bool(init.risk_in(one[0]))):
        show_lesson_file(screen, file, " (trusted already)" * is_trusted)
    if more := len(shared) - len(shown):
        screen.say(f"{more:,} trusted already; --dry-run shows all", lead="lesson   ")


def _shape(file: LessonFile) -> dict[str, object]:
    return {
        "path": file.entry["path"],
        "kind": "rule" if file.is_rule else "lesson",
        "text": init.told_in(file),
        "risk": init.risk_in(file),
    }


def _root(common: Common) -> str:
    here = project_named(None)
    if common.project not in (None, here.name):
        raise InputError(
            f"This folder's project is {here.name}, not {common.project}.\n"
            "Nothing was changed. Run the command in that project's folder."
        )
    if not os.path.isdir(here.root):
        raise InputError("The working directory is gone.\nRun the command in a project's folder.")
    return here.root
