"""What Tab offers from the store. Nothing heavy is imported until Tab is pressed."""

from __future__ import annotations

import re
import time
from contextlib import closing, suppress

import click
from click.shell_completion import CompletionItem

from oncebitten.errors import OncebittenError
from oncebitten.text.clean import clean, shorten

#: A shell puts what is offered on its command line as it is.
_PLAIN_WORD = re.compile(r"\w[\w.@+-]*")
_MAX_IDS = 40
_MAX_ERROR_CHARS = 70


def complete_project(_context: click.Context, _option: click.Parameter, begun: str) -> list[str]:
    from oncebitten.pipeline.looking import browsing, glancing

    with suppress(OncebittenError, OSError), closing(browsing.open_database()) as database:
        names = [] if database.is_shared else glancing.project_names(database)
        return [name for name in names if name.startswith(begun) and _PLAIN_WORD.fullmatch(name)]
    return []


def complete_id(
    context: click.Context, _argument: click.Parameter, begun: str
) -> list[CompletionItem]:
    from oncebitten.pipeline.capturing.folders import project_named
    from oncebitten.pipeline.looking import browsing, naming
    from oncebitten.pipeline.looking.wording import ID_CHARS

    with suppress(OncebittenError, OSError), closing(browsing.open_database()) as database:
        project = project_named(context.params.get("project"))
        # A server that is out of reach would hold up the shell.
        if database.is_shared:
            return []
        found = naming.ids(database, project, begun, _MAX_IDS, time.time())
        return [
            CompletionItem(
                one if len(begun) >= ID_CHARS else one[:ID_CHARS],
                help=shorten(clean(error), _MAX_ERROR_CHARS),
            )
            for one, error in found.items()
            if _PLAIN_WORD.fullmatch(one)
        ]
    return []
