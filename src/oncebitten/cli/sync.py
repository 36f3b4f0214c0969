"""`oncebitten sync`."""

from __future__ import annotations

from pathlib import Path

import click

from oncebitten.browse.phrases import count
from oncebitten.cli.exchange_summary import as_json, show_exchange
from oncebitten.cli.options import Common, chosen_project, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import named_project, open_store
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.errors import InputError
from oncebitten.curation.sync_reports import sync
from oncebitten.fleet.sync.exchange import exchange, is_configured, leave
from oncebitten.ingest.reports.batch import Ingested

_WARNINGS_SHOWN = 20


@click.command("sync")
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@click.option("--resend", is_flag=True, help="Send the server all that this host has, again.")
@click.option(
    "--leave", "is_leaving", is_flag=True, help="Drop the fleet's lessons, and stop queueing."
)
@common_options
def sync_command(common: Common, paths: tuple[Path, ...], resend: bool, is_leaving: bool) -> None:
    """Learn from the completion reports (COMP-*.md) under each PATH, and sync with a fleet.

    Only what is new or has changed is read, so it is safe to run every minute. A report goes to
    the project that it names; --project is for those that name none.

    With ONCEBITTEN_SERVER_URL and ONCEBITTEN_TOKEN it then sends the server what this host has
    learned, and fetches the fleet's lessons. PATH may then be left out. The first time, it sends
    all that the store holds, of every project. `learn`, `dispatch` and the hook sync by themselves.

    If the server is away or refuses, it warns and exits 0: what was not sent stays queued, and
    agents keep the lessons that they have. SSL_CERT_FILE names a private certificate authority,
    and HTTPS_PROXY a proxy.

    To leave a fleet, unset both variables and pass --leave. What was sent stays on the server.

    \b
    Examples:
      oncebitten sync
      oncebitten sync /srv/agents
      oncebitten sync builder/outbox --project shop
    """
    if is_leaving:
        if paths or resend:
            raise click.UsageError("--leave takes neither PATH nor --resend.")
        _leave(common)
        return
    if (resend or not paths) and not is_configured():
        raise InputError(
            "there is no server to send to.\nSet ONCEBITTEN_SERVER_URL and ONCEBITTEN_TOKEN."
            if resend
            else "no PATH was given.\nName a folder of reports, or set ONCEBITTEN_SERVER_URL."
        )
    database, project = open_store(common), named_project(common)
    done = sync(database, paths, common.now, project)
    exchanged = exchange(database, common.now, resend=resend, also=chosen_project(common))
    lines = [f"{path}: {message}" if path else message for path, message in done.warnings]
    if len(lines) > _WARNINGS_SHOWN and not common.is_debug:
        lines[_WARNINGS_SHOWN:] = [f"{len(lines) - _WARNINGS_SHOWN:,} more; --json gives all"]
    show_warnings(lines + exchanged.warnings)
    if common.as_json:
        warnings = [warning._asdict() for warning in done.warnings]
        warnings += [{"path": "", "message": one} for one in exchanged.warnings]
        counts = {"ingested": done.ingested, "unchanged": done.unchanged}
        print_json(counts | {"warnings": warnings} | as_json(exchanged))
        return
    if paths:
        _summarise(done)
    show_exchange(exchanged)


def _summarise(done: Ingested) -> None:
    if done.ingested:
        rest = f"; {done.unchanged:,} unchanged" if done.unchanged else ""
        Screen().say(f"Ingested {count(done.ingested, 'report')}{rest}.")
        Screen().say("`oncebitten patterns --all` lists the errors that they tell of.", "dim")
    elif done.unchanged or done.warnings:
        Screen().say(f"Nothing new: {count(done.unchanged, 'report')} unchanged.")
    else:
        Screen().say("No report was found. Reports are named AGENT/outbox/COMP-*.md.")


def _leave(common: Common) -> None:
    unsent = leave(open_store(common))
    if is_configured():
        show_warnings(["unset ONCEBITTEN_SERVER_URL, or the next run joins the fleet again."])
    if common.as_json:
        print_json({"left": unsent is not None, "unsent": unsent or 0})
    elif unsent is None:
        Screen().say("This host is in no fleet.")
    else:
        rest = f" {count(unsent, 'item was', 'items were')} never sent." if unsent else ""
        Screen().say(f"This host has left the fleet, and keeps what it learned itself.{rest}")
