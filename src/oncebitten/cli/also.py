"""`--also`, with which `invalidate` and `correct` cover every error that shares a fix."""

from __future__ import annotations

from collections.abc import Sequence

import click

from oncebitten.browse.phrases import ID_CHARS, count
from oncebitten.cli.terminal import Screen
from oncebitten.core.errors import InputError
from oncebitten.core.pattern import Pattern

also_option = click.option(
    "--also", is_flag=True, help="Also the project's other errors with the same fix."
)


def refuse_agents_also(*, also: bool, by_agent: bool) -> None:
    if also and by_agent:
        raise InputError(
            "an agent's word covers only the error that it met.\n"
            "Nothing was changed. Leave out --also."
        )


def show_others(screen: Screen, opening: str, others: Sequence[Pattern]) -> None:
    if others:
        screen.say(f"{opening} {count(len(others), 'other error')}:", "yellow")
    for one in others:
        screen.say(one.symptom, lead=f"  {one.id[:ID_CHARS]}  ", max_lines=1)
