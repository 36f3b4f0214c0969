"""Tell a person what was set aside, and why."""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.cli.terminal import Screen


def show_warnings(warnings: Iterable[str]) -> None:
    screen = Screen(stderr=True)
    for warning in warnings:
        screen.say(warning, "yellow", lead="warning  ")
