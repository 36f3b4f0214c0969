"""The reference of commands, from each one's `--help`."""

from collections.abc import Iterator
from copy import copy

import click

from oncebitten.cli.catalogue import SECTIONS
from oncebitten.cli.main import cli
from oncebitten.cli.options import common_options

_WIDTH = 96
_SHARED = click.command("COMMAND")(common_options(lambda _common: None))
_OPENING = """\
# Commands

`make docs` writes this page from each command's `--help`. The exit status is 0 when done, 1 on a
failure, 2 on bad usage or input, and 3 when a check finds a fault. `hook` always exits with 0, and
`run` with its command's status. When the reader of its output has gone, as under `| head`, a
command ends with 1 and says nothing. `NO_COLOR` turns colour off, and `oncebitten --version` gives
the version. For Tab completion, see [`completion`](#completion).

All but `hook` take these options, which are left out below.
"""


def walk(
    command: click.Command = cli, parent: click.Context | None = None
) -> Iterator[click.Context]:
    """A context for the command, and for each one under it."""
    context = click.Context(
        command, parent, command.name, terminal_width=_WIDTH, **command.context_settings
    )
    yield context
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), context)


def page() -> str:
    every = list(walk())[1:]
    shared = next(walk(_SHARED)).get_help().partition("\n\n")[2]
    parts = [_OPENING, _block(shared), "| To | Use |\n| --- | --- |"]
    for heading, names in SECTIONS.items():
        parts[-1] += f"\n| {heading} | {', '.join(f'[`{name}`](#{name})' for name in names)} |"
    parts[-1] += "\n"
    for heading, names in SECTIONS.items():
        parts.append(f"## {heading}\n")
        for context in every:
            words = context.command_path.split()[1:]
            if words[0] in names:
                parts += [f"### `{' '.join(words)}`\n", _block(_own_help(context))]
    return "\n".join(parts)


def _own_help(context: click.Context) -> str:
    command, shared = copy(context.command), {one.name for one in _SHARED.params}
    command.params = [one for one in command.params if one.name not in shared]
    command.add_help_option = False
    return command.get_help(context)


def _block(text: str) -> str:
    return f"```text\n{text}\n```\n"
