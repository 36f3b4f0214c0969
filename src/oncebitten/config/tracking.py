"""Ask git which files it tracks."""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.store.checkout.git import Git
from oncebitten.store.documents import UnreadableError

_TIMEOUT_S = 3


def tracked_among(root: str, names: Iterable[str]) -> set[str] | None:
    """Those of the relative paths that are tracked; None if git does not say.

    What lies under a tracked link or in a submodule counts as tracked. Letter case is ignored,
    since a file system may ignore it.
    """
    parts_of = {name: name.casefold().split("/") for name in names}
    tops = sorted({f":(icase,literal){name.partition('/')[0]}" for name in parts_of})
    try:
        listing = Git(root, _TIMEOUT_S).names("ls-files", "-z", "--", *tops)
    except UnreadableError:
        return None
    entries = set(map(str.casefold, listing))
    return {
        name
        for name, parts in parts_of.items()
        if any("/".join(parts[: depth + 1]) in entries for depth in range(len(parts)))
    }
