"""When a change to a file or a dependency is enough to make a lesson stale.

The rules of age and use need no checkout, and are in `lessons.patterns`.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any

from packaging.version import InvalidVersion, Version

from oncebitten.core.pattern import HOUR_S, Mark, MarkKind, Pattern
from oncebitten.staleness.manifests import Ecosystem, Manifest

#: What is committed this soon after a match is the same piece of work: the edit that fixed the
#: error, or the upgrade that brought it on. A branch that is squashed and merged after that keeps
#: no earlier time, and so looks like later work.
SETTLING_S = HOUR_S
_FEWEST_LINES = 3
#: What a formatter changes.
_LAYOUT = b" \t\r\"';,"
_SEMVER = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20}){0,3})(?:-([\w.-]{1,100}))?(?:\+.*)?")


def mark_after(
    kind: MarkKind, mark: Mark | None, reasons: list[str] | None, pattern: Pattern, now: float
) -> Mark | None:
    """Update a pattern's mark of one kind. `reasons` is None where there is no evidence."""
    if reasons is None:
        return mark
    advice = (pattern.solution or "") if kind == "gone" else ""
    if mark and kind == "stale" and pattern.last_matched > mark.at:
        # A later match has overridden it. It stays on record while the same evidence may be found
        # again.
        is_answered = all(reason in mark.reason for reason in reasons)
        if is_answered and (reasons or now <= pattern.last_matched + SETTLING_S):
            return mark
        mark = None
    if not reasons:
        return None
    return Mark(
        kind, mark.at if mark and mark.advice == advice else now, "; ".join(reasons), advice
    )


def lines_of(content: bytes) -> Counter[int]:
    """Hash each line that is more than punctuation, ignoring layout. Empty for a binary file."""
    lines = [] if b"\0" in content else content.translate(None, _LAYOUT).split(b"\n")
    return Counter(hash(line) for line in lines if line.strip(b"()[]{}"))


def rework(then: Counter[int], now: Counter[int]) -> tuple[int, int] | None:
    """The lines that a file has lost and the lines that it had, if it lost half or more."""
    lost, total = (then - now).total(), then.total()
    return (
        (lost, total) if total and 2 * lost >= total and lost >= min(total, _FEWEST_LINES) else None
    )


def upgrade(
    ecosystem: Ecosystem, then: Collection[str], now: Collection[str]
) -> tuple[str, str] | None:
    """The highest version before and after, if a higher one has replaced it."""
    before, after = ({_order(ecosystem, one): one for one in side} for side in (then, now))
    if not before or not after or None in before or None in after:
        return None
    old, new = max(before), max(after)
    return (before[old], after[new]) if new > old and old not in after else None


def manifests_for_folder(manifests: Mapping[str, Manifest], folder: str) -> list[list[str]]:
    """The paths of the manifests that may apply to a folder, grouped by precedence.

    Those above the folder come first: lock files and pins, then ranges, each the nearest first.
    Those below it come last, since a command at the top of a repository may run any workspace's
    code.
    """

    def rank(path: str) -> tuple[int, ...]:
        home, kind = home_of(path), manifests[path].kind
        if _contains(home, folder):
            return 0, kind == "range", -len(home), kind != "lock"
        return 1, kind == "range"

    near = [p for p in manifests if _contains(home_of(p), folder) or _contains(folder, home_of(p))]
    return [list(paths) for _, paths in groupby(sorted(near, key=rank), rank)]


def home_of(manifest_path: str) -> str:
    """The folder whose code a manifest is for."""
    folder = posixpath.dirname(manifest_path)
    return posixpath.dirname(folder) if posixpath.basename(folder) == "requirements" else folder


def first_listed(names: Sequence[str], manifests: Collection[Manifest]) -> str:
    return next((name for name in names if any(name in one.versions for one in manifests)), "")


def _contains(outer: str, inner: str) -> bool:
    return not outer or f"{inner}/".startswith(f"{outer}/")


def _order(ecosystem: Ecosystem, version: str) -> Any:
    """A sort key for a version in its ecosystem; None if it is no version."""
    if ecosystem == "python":
        try:
            return Version(version)
        except (InvalidVersion, ValueError):
            return None
    if not (match := _SEMVER.fullmatch(version)):
        return None
    release = (*map(int, match[1].split(".")), 0, 0, 0)[:4]
    labels = match[2].split(".") if match[2] else []
    return release, not labels, tuple((0, int(x)) if x.isdecimal() else (1, x) for x in labels)
