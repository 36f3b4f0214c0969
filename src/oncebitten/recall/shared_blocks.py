"""Merge one store's entries into a published block that other stores write too.

Each entry, and each wiki page, ends in the id of the store that wrote it. A store changes only its
own, and every store lays a block out alike, so a file stays as it is while it passes between them.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

MORE = "`oncebitten patterns --fixed` has"
_SIGNATURE = re.compile(r"[Ss]tore\s+`([0-9a-f]{8})`\.?\Z")
_FINGERPRINT = re.compile(r"\(`sha256:(\w+)`\)")
_SEEN = re.compile(r"Seen in ([\d,]{1,20}) session")


def signature(store: str) -> str:
    return f"store `{store}`"


@dataclass(frozen=True, order=True)
class _Entry:
    #: Empty for the line that counts the lessons that were left out.
    heading: str
    #: The start of its fingerprint. Empty, like `store`, in an entry that a person typed.
    error: str
    store: str
    text: str

    @property
    def lesson(self) -> tuple[str, ...]:
        """The same in two stores that have learned the same."""
        return self.error, *self.text.split("\n")[1:-1]


@dataclass
class _List:
    """The block of a LEARNINGS.md."""

    top: list[str] = field(default_factory=list)
    entries: list[_Entry] = field(default_factory=list)
    bottom: list[str] = field(default_factory=list)


def is_signed(body: str, store: str) -> bool:
    return signature(store).lower() in " ".join(body.lower().split())


def merged(present: str, ours: str, store: str, unsigned: Mapping[str, int] | None = None) -> str:
    """The block with this store's entries replaced by those in `ours`. Empty if nothing is left.

    `unsigned` is for a file that this store wrote before entries were signed: how often it has seen
    each error. An entry without a signature is then its own if it claims no more than that.
    """
    if is_signed(present, store):
        unsigned = None
    if present.startswith("# "):
        owner = _store_of(present)
        return ours if owner == store or (not owner and unsigned is not None) else present
    if ours.startswith("# "):
        return ours if not _parsed(present).entries else present
    old, new = _parsed(present), _parsed(ours)
    theirs = [one for one in old.entries if not _is_own(one, store, unsigned)]
    before = {one.lesson for one in old.entries if one.store == store}
    # Where a merge of two branches has left both stores' entries, the lower id keeps its own.
    taken = {one.lesson for one in theirs if one.lesson not in before or one.store < store}
    added = [one for one in new.entries if not (one.error and one.lesson in taken)]
    if theirs and not added and len(theirs) == len(old.entries):
        return present
    return _laid_out(new if added else old, sorted(theirs + added))


def _is_own(entry: _Entry, store: str, unsigned: Mapping[str, int] | None) -> bool:
    if entry.store or unsigned is None:
        return entry.store == store
    seen = _SEEN.findall(entry.text)
    times = int(seen[-1].replace(",", "") or 0) if seen else 0
    return entry.text.startswith(MORE) or 0 < times <= unsigned.get(entry.error, 0)


def _store_of(text: str) -> str:
    found = _SIGNATURE.search(text)
    return found[1] if found else ""


def _parsed(body: str) -> _List:
    found, heading = _List(), "### `other`"
    for piece in re.split(r"\n+(?=[-*+] |#)|\n{2,}(?=\S)", body) if body else ():
        piece = re.sub(r"\n\s*\n", "\n", piece).rstrip()
        if piece.startswith("### "):
            heading = piece
        elif piece.startswith(MORE):
            found.entries.append(_Entry("", "", _store_of(piece), piece))
        elif piece.startswith(("- ", "* ", "+ ")):
            error = "".join(_FINGERPRINT.findall(piece)[-1:])
            found.entries.append(_Entry(heading, error, _store_of(piece), piece))
        else:
            (found.bottom if found.entries else found.top).append(piece)
    return found


def _laid_out(frame: _List, entries: list[_Entry]) -> str:
    if not entries:
        return ""
    parts = list(frame.top)
    for heading, some in groupby((one for one in entries if one.heading), lambda one: one.heading):
        parts += [heading, "\n".join(one.text for one in some)]
    return "\n\n".join([*parts, *(one.text for one in entries if not one.heading), *frame.bottom])
