"""Merge one store's entries into a published block that other stores write too.

Each entry, and each wiki page, ends in the id of the store that wrote it. A store changes only its
own, and every store lays a block out alike, so a file stays as it is while it passes between them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

MORE = "`oncebitten patterns --fixed` has"
_SIGNATURE = re.compile(r"[Ss]tore\s+`([0-9a-f]{8})`\.?$", re.MULTILINE)
_FINGERPRINT = re.compile(r"sha256:(\w{12})`")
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
        return self.error, *self.text.split("\n")[1:2]

    @property
    def notes(self) -> str:
        """What a person has typed below its signature."""
        return _SIGNATURE.split(self.text)[-1] if self.store else ""


@dataclass(frozen=True)
class Known:
    """What a store has to go by, in telling its own among entries that have no signature."""

    #: By the start of each fingerprint: how often it was seen, and its advice. Empty for none.
    #: It is seldom needed, and so is read on demand.
    errors: Callable[[], Mapping[str, tuple[int, str]]] = dict
    #: This host has written the file before. If not, only an exact match will do.
    wrote_file: bool = False

    def claims(self, text: str) -> bool:
        seen, error = _SEEN.findall(text), "".join(_FINGERPRINT.findall(text)[-1:])
        times = int(seen[-1].replace(",", "") or 0) if seen else 0
        occurrences, advice = self.errors().get(error, (0, ""))
        if self.wrote_file:
            return text.startswith((MORE, "# ")) or (0 < times <= occurrences and advice in text)
        return bool(advice) and advice in text and times == occurrences


@dataclass
class _List:
    """The block of a LEARNINGS.md."""

    top: list[str] = field(default_factory=list)
    entries: list[_Entry] = field(default_factory=list)
    bottom: list[str] = field(default_factory=list)


def is_signed(body: str, store: str) -> bool:
    return signature(store) in body or signature(store).lower() in " ".join(body.lower().split())


def merged(present: str, ours: str, store: str, known: Known) -> str:
    """The block with this store's entries replaced by those in `ours`. Empty if nothing is left."""
    known = Known() if is_signed(present, store) else known

    def is_own(text: str) -> bool:
        return owner == store if (owner := _store_of(text)) else known.claims(text)

    if present.startswith("# "):
        return ours if is_own(present) else present
    if ours.startswith("# "):
        return ours if not _parsed(present).entries else present
    old, new = _parsed(present), _parsed(ours)
    theirs = [one for one in old.entries if not is_own(one.text)]
    notes = {one.error: one.notes for one in old.entries if one.store == store}
    before = {one.lesson for one in old.entries if one.store == store}
    # Where a merge of two branches has left both stores' entries, the lower id keeps its own.
    taken = {one.lesson for one in theirs if one.lesson not in before or one.store < store}
    fresh = (one for one in new.entries if not (one.error and one.lesson in taken))
    added = [replace(one, text=one.text + notes.get(one.error, "")) for one in fresh]
    if theirs and not added and len(theirs) == len(old.entries):
        return present
    return _laid_out(new if added else old, sorted(theirs + added))


def _store_of(text: str) -> str:
    return "".join(_SIGNATURE.findall(text)[-1:])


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
