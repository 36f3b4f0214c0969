"""What the installed command line looks for: the launcher, and a link to its interpreter."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from oncebitten.clients.wiring.command_line import INTERPRETER_LINK
from oncebitten.hook import launcher


def write(home: str) -> None:
    link = Path(launcher.write(home)).with_name(INTERPRETER_LINK)
    draft = link.with_name(f".{link.name}.{os.getpid()}.tmp")
    draft.unlink(missing_ok=True)
    draft.symlink_to(sys.executable)
    draft.replace(link)


def missing_part(home: str) -> Path | None:
    hook = Path(launcher.path_in(home))
    parts = (hook, hook.with_name(INTERPRETER_LINK))
    return next((part for part in parts if not os.access(part, os.X_OK)), None)
