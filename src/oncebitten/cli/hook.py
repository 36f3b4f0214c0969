"""`oncebitten hook`, as far as `--help` needs it: `__main__` runs the hook without click."""

from __future__ import annotations

import click

from oncebitten.hook.main import main


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="CLIENT [--debug]", nargs=-1, type=click.UNPROCESSED)
def hook_command(arguments: tuple[str, ...]) -> None:
    """Take one client event on stdin, and print the client's reply. Always exits with 0.

    CLIENT is claude-code, codex, gemini-cli or opencode. `install` sets up a faster way to run
    this. With --debug, each stage is shown on stderr.

    \b
    Example:
      oncebitten hook claude-code --debug < event.json
    """
    main(list(arguments))
