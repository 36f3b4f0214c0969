"""The folder of an agent's reports. One that ends its task has a name that is known beforehand."""

from __future__ import annotations

import json
import os
import re
import tempfile
from contextlib import suppress
from typing import NamedTuple

from oncebitten.errors import InputError
from oncebitten.store.documents import UnreadableError, read_text
from oncebitten.store.durable_files import write_durably
from oncebitten.store.files import make_folder

_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]+")
_MAX_LABEL_CHARS = 60
_DEAD_LETTER = re.compile(r'^dead_letter: (".*")$', re.MULTILINE)


class Ending(NamedTuple):
    path: str
    #: Why the task was given up. Empty if it was done.
    dead_letter: str


class Outbox:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.abspath(folder)
        try:
            make_folder(self.folder)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise InputError(
                f"can't write reports to {self.folder}: {error.strerror}.\n"
                "Nothing was taken. Give another folder with --outbox."
            ) from None

    def path(self, task_id: str, key: str, run_id: str = "") -> str:
        """With a `run_id`, that of an attempt which did not end the task."""
        label = _NOT_IN_NAMES.sub("-", task_id)[:_MAX_LABEL_CHARS].strip("-")
        parts = filter(None, ("COMP", label, key, run_id[-8:]))
        return os.path.join(self.folder, "-".join(parts) + ".md")

    def ending(self, task_id: str, key: str) -> Ending | None:
        path = self.path(task_id, key)
        if not os.path.exists(path):
            return None
        with suppress(UnreadableError, ValueError):
            if found := _DEAD_LETTER.search(read_text(path)[0]):
                return Ending(path, json.loads(found[1]))
        return Ending(path, "")

    def write(self, path: str, content: str) -> None:
        """Whole or not at all, and on the disk before its task is acknowledged."""
        write_durably(path, content.encode())
