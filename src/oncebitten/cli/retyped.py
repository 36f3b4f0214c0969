"""The command that is running, written out with a change, for a message to suggest."""

from __future__ import annotations

import shlex

import click

#: Where click's context keeps the words after the program's name.
WORDS = "oncebitten.words"


def again(*added: str, any_project: bool = False) -> str:
    """In backticks, ready to paste. `any_project` leaves out the `--project` that was given."""
    from oncebitten.redact import DEFAULT  # too slow for `--help`

    words: list[str] = click.get_current_context().meta[WORDS]
    end = words.index("--") if "--" in words else len(words)
    kept, options = [], iter(words[:end])
    for word in options:
        if any_project and word == "--project":
            next(options, None)
        elif not (any_project and word.startswith("--project=")):
            kept.append(word)
    return f"`oncebitten {DEFAULT.text(shlex.join([*kept, *added, *words[end:]]))}`"


def in_project(command: str, project: str | None) -> str:
    """Another command, in backticks, for the project that `--project` named, if it named one."""
    return f"`oncebitten {command}{f' --project {shlex.quote(project)}' if project else ''}`"
