"""`oncebitten hook`, as far as `--help` needs it: `__main__` runs the hook without click."""

from __future__ import annotations

import click

from oncebitten.core.step import CLIENTS
from oncebitten.hook.main import main

_HELP = f"""Take one client event on stdin, and print the client's reply. Always exits with 0.

CLIENT is one of {", ".join(CLIENTS)}. `install` sets up a faster way to run this. With --debug,
each stage is shown on stderr.

\b
Example:
  oncebitten hook claude-code --debug < event.json
"""


@click.command("hook", help=_HELP, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="CLIENT [--debug]", nargs=-1, type=click.UNPROCESSED)
def hook_command(arguments: tuple[str, ...]) -> None:
    main(list(arguments))
