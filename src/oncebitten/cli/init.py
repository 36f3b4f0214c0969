"""`oncebitten init` and `oncebitten trust`."""

from __future__ import annotations

import os

import click

from oncebitten.browse.explain import refresh_snapshot
from oncebitten.browse.phrases import count
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.prompts import can_ask, refuse_agents
from oncebitten.cli.shapes import print_json
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.errors import InputError
from oncebitten.core.text import shorten
from oncebitten.curation import init
from oncebitten.store.captures.folders import project_named

_CAPTURES_SHOWN = 10


@click.command("init")
@common_options
def init_command(common: Common) -> None:
    """Give this project a .oncebitten/ folder, for its config, terms and captures.

    Nothing is overwritten, so it is safe to run again. From then on, the files in it that git
    does not track count as your own.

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
    """Trust the config, terms and captures that came with this repository.

    Their terms and corrections are then told to your agents as advice, so read them first. A
    file that changes afterwards is set aside until you run this again.

    \b
    Examples:
      oncebitten trust --dry-run
      oncebitten trust --revoke
    """
    if revoke and dry_run:
        raise click.UsageError(
            "--dry-run lists what would be trusted, so it can't go with --revoke."
        )
    if not (revoke or dry_run):
        refuse_agents("trust a repository's files", "trusted")
    root, screen = _root(common), Screen()
    files = [] if revoke else init.trustable_files(root)
    if not common.as_json:
        _list(screen, files)
    asks = files and not (yes or dry_run or common.as_json) and can_ask()
    if asks and not click.confirm("Trust these?", err=True):
        dry_run = True
    revoked = [] if dry_run else init.trust_only(root, files)
    if files and not dry_run:
        show_warnings(init.warnings_for(root))
    if not dry_run:
        show_warnings(refresh_snapshot(common.now))
    if common.as_json:
        listed = [{"path": file.path, "kind": file.kind} for file in files]
        print_json(
            {"root": root, "files": listed, "trusted": not (dry_run or revoke), "revoked": revoked}
        )
    elif revoke:
        screen.say(f"Took back the trust in {count(len(revoked), 'file')} of {root}.")
    elif not files:
        screen.say(f"{root} has no config, terms or captures to trust.")
        screen.say("`oncebitten init` gives it a folder for them.")
    elif dry_run:
        screen.say("Nothing was changed.")
    else:
        screen.say(f"Trusted {count(len(files), 'file')} of {root}, each until it changes.")


def _list(screen: Screen, files: list[init.ProjectFile]) -> None:
    left_out = [file for file in files if file.kind == "capture"][_CAPTURES_SHOWN:]
    for file in files[: len(files) - len(left_out)]:
        screen.say(shorten(file.path, 300), lead=f"{file.kind:<9}")
    if left_out:
        screen.say(f"{len(left_out):,} more; --dry-run --json names all", lead="capture  ")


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
