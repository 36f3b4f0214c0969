"""The user's configuration and terms, and how far a project's own files are trusted.

This module, `places` and `cache` are light: the hook calls `load` on every failure.
"""

from __future__ import annotations

import os

from oncebitten.config.places import Places
from oncebitten.model.settings import Settings


def load(root: str, home: str) -> Settings:
    """The settings of the project at `root`; with an empty root, the global ones.

    A mistake in a config file raises InputError, so nothing runs with half of its redaction.
    """
    places = Places(root, home)
    if places.is_bare():
        folder = places.root and os.path.join(places.folder, "learnings")
        if not folder or os.path.realpath(folder) == folder:
            return Settings(global_dir=os.path.join(home, "learnings"), project_dir=folder)
    from oncebitten.config import cache

    if settings := cache.read(places):
        return settings
    from oncebitten.config.compiling import compile_and_cache

    return compile_and_cache(places)
