"""Write the page to a file, but never over one of the store's own."""

from __future__ import annotations

import os
from pathlib import Path

from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import home_folder, write_whole
from oncebitten.store.database import Database


def save(page: str, given: str, database: Database) -> Path:
    """Write the page atomically, for its owner alone, following a link. Return its path."""
    target = Path(os.path.realpath(given))
    try:
        if not os.path.basename(given) or (os.path.exists(given) and not os.path.isfile(given)):
            raise InputError(
                f"{given!r} is not a regular file.\n"
                "Nothing was written. Give --output a file's name, or - for stdout."
            )
        if _is_the_stores(target, database):
            raise InputError(
                f"{given} is among the store's own files.\n"
                "Nothing was written. Give --output another name, such as report.html."
            )
        write_whole(str(target), page.encode())
    except OSError as error:
        raise OncebittenError(
            f"can't write {given}: {error.strerror}.\n"
            "Nothing was changed. Give --output a file that you can write."
        ) from None
    return target


def _is_the_stores(target: Path, database: Database) -> bool:
    """Whether it is, or could become, the database, its journal or lock, a capture or a setting.

    Letter case is ignored, as it is by the file system of macOS.
    """
    target = Path(str(target).casefold())
    if not database.is_shared:
        file = os.path.realpath(database.location).casefold()
        if str(target) == file or str(target).startswith((f"{file}-", f"{file}.")):
            return True
    if target.suffix == ".html":
        return False
    is_inside = target.is_relative_to(os.path.realpath(home_folder()).casefold())
    # The settings can put captures in any folder.
    return is_inside or ".oncebitten" in target.parts or target.match("learning-*.md")
