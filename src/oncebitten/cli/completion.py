"""`oncebitten completion`."""

from __future__ import annotations

import sys

import click
from click.shell_completion import get_completion_class

from oncebitten.cli.options import Common, common_options

_SET_UP = {
    "bash": """echo 'eval "$(oncebitten completion bash)"' >> ~/.bashrc""",
    "zsh": """echo 'eval "$(oncebitten completion zsh)"' >> ~/.zshrc""",
    "fish": "echo 'oncebitten completion fish | source' >> ~/.config/fish/config.fish",
}
#: Click's script needs zsh's completion system, which a bare ~/.zshrc does not start.
_FIRST = {"zsh": "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SET_UP)))
@common_options
def completion_command(common: Common, shell: str) -> None:
    """Print the script that makes Tab complete commands, options, ids and projects.

    On a terminal it prints the line that sets that up for good, and not the script. Bash must be
    4.4 or later.

    \b
    Examples:
      eval "$(oncebitten completion bash)"    # in ~/.bashrc
      eval "$(oncebitten completion zsh)"     # in ~/.zshrc
      oncebitten completion fish | source     # in ~/.config/fish/config.fish
    """
    kind, root = get_completion_class(shell), click.get_current_context().find_root().command
    assert kind
    first, _, rest = kind(root, {}, "oncebitten", "_ONCEBITTEN_COMPLETE").source().partition("\n")
    # Fish would cut a description at its first comma.
    rest = rest.replace('string split "," ', 'string split --max 1 "," ')
    script = f"{first}\n{_FIRST.get(shell, '')}{rest}"
    if common.as_json:
        import json

        click.echo(json.dumps({"shell": shell, "script": script, "set_up": _SET_UP[shell]}))
    elif sys.stdout.isatty():
        click.echo(f"Run this once, then open a new shell:\n\n  {_SET_UP[shell]}")
    else:
        click.echo(script)
