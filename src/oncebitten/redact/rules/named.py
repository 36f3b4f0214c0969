"""Find the words of a text that name a secret, for the rules that look at what follows them."""

from __future__ import annotations

from oncebitten.redact import names
from oncebitten.redact.characters import BASE64_URL, blank_outside
from oncebitten.redact.scan import SIEVES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan

_NAME = BASE64_URL + "."
_MAX_NAME_CHARS = 100
# "API key" and "access token" are one name in prose and in a table's first column.
_FIRST_OF_TWO = f"api access secret private client license auth seed {names.PUBLIC_KEYS}".split()
_stems_for = SIEVES.add(names.STEMS, lambda stem: [stem])


class Mention:
    def __init__(self, start: int, name: str, kind: str, strength: int) -> None:
        self.start = start
        self.end = start + len(name)
        self.name = name
        self.kind = kind
        self.strength = strength


def mentions(scan: Scan) -> list[Mention]:
    stems = [stem for stem in _stems_for(scan.lines) if stem in scan.lower]
    if not stems:
        return []
    text, words = scan.text, blank_outside(scan.text, _NAME) + " "
    ends: dict[int, int] = {}
    for stem in stems:
        end = 0
        while (at := scan.lower.find(stem, end)) >= 0:
            end = ends[words.rfind(" ", 0, at) + 1] = words.find(" ", at)
    found = []
    for at, end in sorted(ends.items()):
        if end - at > _MAX_NAME_CHARS:
            continue
        start, name = at, words[at:end].rstrip(".")
        if text[at - 1 : at + 1] == "\\n":
            start, name = at + 1, name[1:]
        elif text.endswith(" ", 0, at):
            previous = words[words.rfind(" ", 0, at - 1) + 1 : at - 1]
            if previous.lower() in _FIRST_OF_TWO:
                start, name = at - len(previous) - 1, f"{previous} {name}"
        kind, strength = names.classify(name)
        if kind:
            found.append(Mention(start, name, kind, strength))
    return found
