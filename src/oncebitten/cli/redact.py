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
from oncebitten.cli.stdin import stdin_stream, stdin_text
from oncebitten.cli.store_access import named_project, open_store
from oncebitten.cli.terminal import Screen, warn_of_skipped
from oncebitten.cli.views import UNNAMED, show_nothing
from oncebitten.core.errors import OncebittenError
from oncebitten.curation.redact_stored import Redacted, redact_stored, redact_text

_NONE_FOUND = (
    "No secret was found. If you know of one, add a pattern for it to "
    "learnings.redaction.custom_patterns in config.toml, and run this again."
)


@click.command("redact", context_settings={"allow_extra_args": True})
@click.option("--stored", is_flag=True, help="Redact the store, and not stdin.")
@click.option("--dry-run", is_flag=True, help="With --stored: say what holds a secret, and stop.")
@common_options
def redact_command(common: Common, stored: bool, dry_run: bool) -> None:
    """Copy stdin to stdout without its secrets, or remove them from what is stored.

    Use the first to try a pattern of learnings.redaction.custom_patterns, or to clean a log. It
    reads all of stdin before it writes, and suits a few MiB.

    Use --stored after a secret got through: add a pattern for it first. It applies today's rules
    and each project's patterns to the database, its backup, the capture files and the published
    files, in every project unless --project names one. It can't be undone. A fix that needs the
    secret is no longer advised. If a file can't be changed, it is named and the status is 1.

    It leaves alone the clients' transcripts, shared lessons, config and terms, earlier exports and
    reports, and git's history. PostgreSQL keeps old rows until it vacuums. So revoke the secret
    all the same.

    \b
    Examples:
      oncebitten redact < build.log
      oncebitten redact --stored --dry-run
    """
    if click.get_current_context().args:
        raise click.UsageError("it takes no text or file name. Use `oncebitten redact < FILE`.")
    if dry_run and not stored:
        raise click.UsageError("--dry-run goes with --stored.")
    database, project = open_store(common), named_project(common)
    if not stored:
        if stdin_stream().isatty():
            Screen(stderr=True).say("Paste the text to redact, then press Ctrl-D.")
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
    screen.say(f"{verb} {found}." if found else _NONE_FOUND)
    if done.remedies_dropped:
        fixes = count(done.remedies_dropped, "fix", "fixes")
        screen.say(f"{fixes} can't be advised without the secret.")
    if found and not dry_run:
        screen.say("The clients' transcripts may still hold the secret, so revoke it too.")
