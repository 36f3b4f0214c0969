"""Ask the person at the terminal before going ahead."""

from __future__ import annotations

import sys

import click

from oncebitten.cli.terminal import Screen


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def confirm(question: str, otherwise: str) -> None:
    """Anything but a yes ends the command, with status 1."""
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        Screen(stderr=True).say(otherwise)
        click.get_current_context().exit(1)
