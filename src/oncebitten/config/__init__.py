"""The user's configuration and terms, and how far a project's own files are trusted.

This module, `places` and `cache` are light: the hook calls `load` on every failure.
"""

from __future__ import annotations

import os

from oncebitten.config.places import CONFIG_NAME, Places, checkout_at, holds_a_home
from oncebitten.core.project import PROJECT_FOLDER
from oncebitten.core.settings import Settings


def load_at(folder: str, root: str, home: str, also: str = "") -> Settings:
    """The settings for work in `folder`, which belongs to the project at `root`.

    Redaction only adds up, so the patterns of a worktree's own config, of a repository around
    this one, and of the project at `also` hold too. So does their `approved_only`.
    """
    settings, others = load(root, home, checkout_at(folder, root)), [also] if also else []
    while os.path.isabs(folder) and os.path.dirname(folder) != folder:
        if os.path.exists(os.path.join(folder, PROJECT_FOLDER, CONFIG_NAME)):
            others.append(folder)
        folder = os.path.dirname(folder)
    for other in others:
        if other != root and not holds_a_home(other, home):
            theirs = load(other, home)
            settings.approved_only |= theirs.approved_only
            patterns = settings.custom_patterns + theirs.custom_patterns
            settings.custom_patterns = tuple(dict.fromkeys(patterns))
    return settings


def load(root: str, home: str, checkout: str = "") -> Settings:
    """The settings of the project at `root`; with an empty root, the global ones.

    A mistake in a config file raises InputError, so nothing runs with half of its redaction.
    """
    places = Places(root, home, checkout)
    if places.is_bare():
        folder = places.root and os.path.join(places.folder, "learnings")
        if not folder or os.path.realpath(folder) == folder:
            return Settings(global_dir=os.path.join(home, "learnings"), project_dir=folder)
    from oncebitten.config import cache

    if settings := cache.read(places):
        return settings
    from oncebitten.config.compiler import compile_and_cache

    return compile_and_cache(places)
