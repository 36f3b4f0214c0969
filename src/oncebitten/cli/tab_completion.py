"""Tab completion from the store. Nothing heavy is imported until Tab is pressed."""

from __future__ import annotations

import re
import time
from contextlib import closing, suppress

import click
from click.shell_completion import CompletionItem

from oncebitten.core.errors import OncebittenError
from oncebitten.core.text import clean, shorten

#: A shell puts what is offered on its command line as it is.
_PLAIN_WORD = re.compile(r"\w[\w.@+-]*")
_MAX_IDS = 40
_MAX_ERROR_CHARS = 70


def complete_project(_context: click.Context, _option: click.Parameter, begun: str) -> list[str]:
    from oncebitten.browse import fast_list, subjects

    with suppress(OncebittenError, OSError), closing(subjects.open_database()) as database:
        names = [] if database.is_shared else fast_list.project_names(database)
        return [name for name in names if name.startswith(begun) and _PLAIN_WORD.fullmatch(name)]
    return []


def complete_id(
    context: click.Context, _argument: click.Parameter, begun: str
) -> list[CompletionItem]:
    from oncebitten.browse import completions, subjects
    from oncebitten.browse.phrases import ID_CHARS
    from oncebitten.store.captures.folders import project_named

    with suppress(OncebittenError, OSError), closing(subjects.open_database()) as database:
        project = project_named(context.params.get("project"))
        # A server that is out of reach would hold up the shell.
        if database.is_shared:
            return []
        found = completions.ids(database, project, begun, _MAX_IDS, time.time())
        return [
            CompletionItem(
                one if len(begun) >= ID_CHARS else one[:ID_CHARS],
                help=shorten(clean(error), _MAX_ERROR_CHARS),
            )
            for one, error in found.items()
            if _PLAIN_WORD.fullmatch(one)
        ]
    return []
