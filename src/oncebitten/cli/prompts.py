"""Tell who is at the terminal, and ask them before going ahead."""

from __future__ import annotations

import os
import sys

import click

from oncebitten.cli.terminal import Screen
from oncebitten.core.errors import OncebittenError
from oncebitten.core.step import AGENT_VARIABLES


class _NotAPersonError(OncebittenError):
    exit_status = 3


def agent_variable() -> str | None:
    """The variable that shows this to be a coding agent's shell, if one is set."""
    return next(filter(os.environ.get, AGENT_VARIABLES), None)


def is_agent_shell() -> bool:
    return agent_variable() is not None


def refuse_agents(action: str, done: str) -> None:
    """Raise in a coding agent's shell. This stops a mistake, not a determined agent."""
    if name := agent_variable():
        raise _NotAPersonError(
            f"only a person may {action}, and this is a coding agent's shell ({name} is set).\n"
            f"Nothing was {done}. Ask the user to run this in a terminal of their own."
        )


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def confirm(question: str, otherwise: str) -> None:
    """Anything but a yes ends the command, with status 1."""
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        Screen(stderr=True).say(otherwise)
        click.get_current_context().exit(1)
