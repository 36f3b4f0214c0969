"""`oncebitten approve`."""

from __future__ import annotations

import click

from oncebitten.browse.phrases import ID_CHARS
from oncebitten.browse.subjects import PatternDetail, id_of
from oncebitten.cli.options import Common, common_options, id_argument
from oncebitten.cli.prompts import can_ask, confirm, refuse_agents
from oncebitten.cli.retyped import again
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import chosen_subject, open_current_store
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core.errors import InputError
from oncebitten.curation import approve


@click.command("approve")
@id_argument
@click.option("--revoke", is_flag=True, help="Take the approval back.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
@common_options
def approve_command(common: Common, given: str, revoke: bool, yes: bool) -> None:
    """Show a fix and its risk, and ask whether agents may be told it.

    A fix that skips a check or destroys data, such as --no-verify or a force push, is kept from
    agents until you approve it. With the setting sharing.approved_only, every fix is.

    The approval holds in one project, and for a risky fix covers exactly the commands shown. ID is
    a failure's or a pattern's. If a pattern is listed with another fix than the one that waits,
    --yes needs the failure's. It is refused in a coding agent's shell.

    \b
    Examples:
      oncebitten approve 3f9a
      oncebitten approve 3f9a --revoke
    """
    if not revoke:
        refuse_agents("approve a fix", "approved")
    database = open_current_store(common)
    subject = chosen_subject(common, database, given)
    if revoke:
        _show_revoked(common, approve.revoke(database, subject, common.now))
        return
    request = approve.request_for(database, subject)
    other = approve.other_fix(subject, request)
    _show(request, other)
    if other and isinstance(subject, PatternDetail) and (yes or not can_ask()):
        raise InputError(
            "the fix that waits is not the one that is listed for this pattern.\n"
            "Nothing was approved. If you mean the one that waits, read it above, then run "
            f"`oncebitten approve {request.stored.failure.id[:ID_CHARS]} --yes`."
        )
    if not yes:
        if not can_ask():
            raise InputError(
                "there is no terminal to ask on.\n"
                f"Nothing was approved. Read the fix above, then run {again('--yes')}."
            )
        confirm("Advise it to agents?", "Nothing was approved.")
    is_served = approve.approve(database, request, common.now)
    if not is_served:
        show_warnings([approve.TOO_THIN])
    if common.as_json:
        shown = {name: getattr(request, name) for name in ("advice", "commands", "risk")}
        print_json(shown | {"project": request.stored.project, "served": is_served})
    else:
        undo = f"`oncebitten approve {id_of(subject)[:ID_CHARS]} --revoke`"
        Screen().say(f"Approved in {request.stored.project}. {undo} takes it back.")
        Screen().field("Approved", other and request.advice, "yellow")


def _show(request: approve.Request, other: str | None) -> None:
    screen = Screen(stderr=True)
    screen.field("Project", request.stored.project)
    screen.field("Error", request.stored.failure.problem.headline, "red")
    screen.field("Listed fix", other and f"{other}\nThis approval is not of that fix.", "dim")
    screen.field("To approve" if other else "Fix", request.advice, "bold")
    screen.field("Commands", "\n".join(request.commands))
    screen.field("Risk", request.risk, "yellow")


def _show_revoked(common: Common, advice: list[str]) -> None:
    if common.as_json:
        print_json({"revoked": advice})
        return
    for text in advice:
        Screen().say(text, "yellow", lead="No longer approved: ")
