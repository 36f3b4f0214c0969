"""The options that every command takes."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from oncebitten.cli.tab_completion import complete_id, complete_project
from oncebitten.core.errors import InputError
from oncebitten.core.moments import parse_moment
from oncebitten.core.text import clean

if TYPE_CHECKING:
    from oncebitten.core.project import Project

MAX_COUNT = 10**9


class NumberInRange(click.ParamType):  # type: ignore[type-arg]  # older clicks take no argument
    """A number in a range that is too wide to be worth a mention in `--help`."""

    name = "number"

    def __init__(self, numbers: click.IntRange | click.FloatRange) -> None:
        self._numbers = numbers
        numbers.name = "whole number" if isinstance(numbers, click.IntRange) else "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self._numbers.convert(value, param, ctx)


COUNT = NumberInRange(click.IntRange(1, MAX_COUNT))


@dataclass(frozen=True, slots=True)
class Common:
    as_json: bool
    project: str | None
    #: The clock, in Unix seconds.
    now: float
    is_debug: bool
    #: `--as-of` was given.
    is_clock_set: bool = False

    def clock(self) -> float:
        """The time now, or `--as-of`: for a long-running command, where `now` is its start."""
        return self.now if self.is_clock_set else time.time()

    def debug(self, message: str) -> None:
        if self.is_debug:
            click.echo(f"debug: {clean(message)}", err=True)


def chosen_project(common: Common) -> Project:
    from oncebitten.store.captures.folders import project_named  # too slow for `--help`

    project = project_named(common.project)
    common.debug(f"the project is {project.name} ({project.key})")
    return project


def common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options, and pass them to the command as its first argument."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
    @click.option(
        "--project",
        metavar="NAME",
        callback=_name,
        shell_complete=complete_project,
        help="The project, if not that of this folder.",
    )
    @click.option(
        "--as-of",
        metavar="TIMESTAMP",
        callback=_moment,
        help="Act as if it were this time (ISO 8601, UTC).",
    )
    @click.option("--debug", is_flag=True, help="Say on stderr what is being done.")
    @wraps(command)
    def with_options(
        as_json: bool, project: str | None, as_of: float | None, debug: bool, **rest: Any
    ) -> None:
        now = time.time() if as_of is None else as_of
        command(Common(as_json, project, now, debug, as_of is not None), **rest)

    return with_options


every_project_option = click.option(
    "--all", "every_project", is_flag=True, help="Every project, not just this one."
)
id_argument = click.argument("given", metavar="ID", shell_complete=complete_id)


def _name(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not clean(value).strip():
        raise click.BadParameter("the name is empty.")
    name = value and clean(value).strip()
    if name and name.partition("/")[0] in (".", ".."):
        from oncebitten.config.origin import project_at  # too slow for `--help`

        path = os.path.abspath(name)
        return project_at(path).root if os.path.isdir(path) else path
    return name


def _moment(_context: click.Context, _option: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    try:
        return parse_moment(value)
    except InputError as error:
        raise click.BadParameter(str(error)) from None
