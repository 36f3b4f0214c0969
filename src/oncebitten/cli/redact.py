"""`oncebitten redact`."""

from __future__ import annotations

import sys
from dataclasses import asdict

import click

from oncebitten.browse.fast_list import project_names
from oncebitten.browse.phrases import count
from oncebitten.browse.subjects import totals_of
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.stdin import stdin_text
from oncebitten.cli.store_access import named_project, open_store
from oncebitten.cli.terminal import Screen, warn_of_skipped
from oncebitten.cli.views import UNNAMED, show_nothing
from oncebitten.core.errors import OncebittenError
from oncebitten.curation.redact_stored import Redacted, redact_stored, redact_text


@click.command("redact")
@click.option("--stored", is_flag=True, help="Redact the store, and not stdin.")
@click.option("--dry-run", is_flag=True, help="With --stored: say what holds a secret, and stop.")
@common_options
def redact_command(common: Common, stored: bool, dry_run: bool) -> None:
    """Copy stdin to stdout without its secrets, or remove them from what is stored.

    --stored applies today's rules, and each project's own patterns, to the database and the
    capture files: all, or those of --project. It can't be undone.

    \b
    Examples:
      oncebitten redact < build.log
      oncebitten redact --stored --dry-run
    """
    if dry_run and not stored:
        raise click.UsageError("--dry-run goes with --stored.")
    database, project = open_store(common), named_project(common)
    if not stored:
        text = redact_text(database, project, stdin_text())
        if common.as_json:
            print_json({"text": text})
        else:
            sys.stdout.write(text)
        return
    done = redact_stored(database, project, common.now, dry_run=dry_run)
    if common.as_json:
        print_json(asdict(done) | {"dry_run": dry_run})
    elif done == Redacted() and not totals_of(database, project).failures:
        show_nothing(Screen(), "failures", project, project_names(database), wider=UNNAMED)
    else:
        _summarise(Screen(), done, dry_run)
    if done.skipped:
        warn_of_skipped(done.skipped, every_one=True)
        raise OncebittenError("what was skipped may still hold a secret.\nMend it and retry.")


def _summarise(screen: Screen, done: Redacted, dry_run: bool) -> None:
    numbers = {
        "failure": done.failures,
        "session": done.sessions,
        "correction": done.corrections,
        "rule": done.rules,
        "file": len(done.files),
    }
    found = ", ".join(count(number, noun) for noun, number in numbers.items() if number)
    for path in done.files if dry_run else ():
        screen.say(path, "dim")
    verb = "Would redact" if dry_run else "Redacted"
    screen.say(f"{verb} {found}." if found else "No secret was found.")
    if done.remedies_dropped:
        fixes = count(done.remedies_dropped, "fix", "fixes")
        screen.say(f"{fixes} can't be advised without the secret.")
