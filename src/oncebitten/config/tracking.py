"""Ask git which files it tracks."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable

_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": ""}
_TIMEOUT_S = 3
#: A repository's own config can name programs for git to run.
_NEUTRAL = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "protocol.allow=never")


def tracked_among(root: str, names: Iterable[str]) -> set[str] | None:
    """Those of the relative paths that are tracked; None if git does not say.

    What lies under a tracked link or in a submodule counts as tracked. Letter case is ignored,
    since a file system may ignore it.
    """
    parts_of = {name: name.casefold().split("/") for name in names}
    tops = sorted({f":(icase,literal){name.partition('/')[0]}" for name in parts_of})
    options = [word for setting in _NEUTRAL for word in ("-c", setting)]
    environment = {name: v for name, v in os.environ.items() if not name.startswith("GIT_")}
    try:
        listing = subprocess.run(
            ["git", "-C", root, *options, "ls-files", "-z", "--", *tops],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_TIMEOUT_S,
            env=environment | _OFFLINE,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    entries = set(os.fsdecode(listing).casefold().split("\0"))
    return {
        name
        for name, parts in parts_of.items()
        if any("/".join(parts[: depth + 1]) in entries for depth in range(len(parts)))
    }
