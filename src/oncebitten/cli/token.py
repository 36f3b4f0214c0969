"""`oncebitten token`."""

from __future__ import annotations

import click

from oncebitten.cli.options import Common, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_store
from oncebitten.cli.terminal import Screen
from oncebitten.core.token import ROLES, Role
from oncebitten.fleet import token_keepers
from oncebitten.fleet.token_keepers import Keeper, Shown


@click.group("token")
def token_command() -> None:
    """Make, list and revoke the tokens of `oncebitten serve`.

    With ONCEBITTEN_SERVER_URL it asks that server, and ONCEBITTEN_TOKEN must be an admin's.
    Without it, it works on the database. Only a token's hash is stored.

    \b
    Examples:
      oncebitten token create --agent builder
      oncebitten token create --role read --note prometheus
      oncebitten token revoke 13f25c05ab18
    """


@token_command.command("create")
@click.option(
    "--agent",
    metavar="NAME",
    help="Let it send only this agent's sessions. Set ONCEBITTEN_AGENT to match on its host.",
)
@click.option(
    "--role",
    type=click.Choice(ROLES),
    default="write",
    show_default=True,
    help="What it may do.",
)
@click.option("--note", default="", metavar="TEXT", help="What it is for.")
@common_options
def create(common: Common, agent: str | None, role: Role, note: str) -> None:
    """Make a token and print it. It is never shown again.

    Give it to a host as ONCEBITTEN_TOKEN. Every role may read the lessons of every project.

    \b
      read   Only reads: for Prometheus, say
      write  Also sends sessions and reports; its corrections are an agent's
      admin  Also manages tokens; its corrections are a person's

    \b
    Examples:
      oncebitten token create --agent builder
      oncebitten token create --role read --note prometheus
    """
    keeper = _keeper(common)
    made = keeper.create(role, agent, note)
    if common.as_json:
        print_json(made)
    else:
        click.echo(made["token"])
        Screen(stderr=True).say(
            f"Made {_described(made)}, at {keeper.location}. It is not shown again.", "dim"
        )


@token_command.command("list")
@common_options
def list_tokens(common: Common) -> None:
    """List the stored tokens, without their secrets.

    \b
    Example:
      oncebitten token list
    """
    found, screen = _keeper(common).all_tokens(), Screen()
    if common.as_json:
        print_json(found)
    elif not found:
        screen.say("No token is stored. `oncebitten token create` makes one.")
    else:
        rows = [("ID", "ROLE", "AGENT", "MADE", "REVOKED", "NOTE"), *map(_cells, found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for number, row in enumerate(rows):
            line = "  ".join(map(str.ljust, row, widths))
            screen.say(line, "" if number else "bold")


@token_command.command("revoke")
@click.argument("given", metavar="ID")
@common_options
def revoke(common: Common, given: str) -> None:
    """Revoke a token. No server accepts it afterwards.

    ID is the one that `token list` shows, or the token itself.

    \b
    Example:
      oncebitten token revoke 13f25c05ab18
    """
    revoked = token_keepers.revoke(_keeper(common), given)
    if common.as_json:
        print_json(revoked)
    else:
        Screen().say(f"Revoked {_described(revoked)}.")


def _keeper(common: Common) -> Keeper:
    return token_keepers.keeper(lambda: open_store(common), common.now)


def _described(token: Shown) -> str:
    return f"the {token['role']} token {token['id']}, for {token['agent'] or 'any agent'}"


def _cells(token: Shown) -> tuple[str, ...]:
    days = token["created_at"][:10], (token["revoked_at"] or "-")[:10]
    return token["id"], token["role"], token["agent"] or "(any)", *days, token["note"]
