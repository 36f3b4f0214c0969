"""Find the words of a text that name a secret, for the rules that look at what follows them."""

from __future__ import annotations

from oncebitten.diagnose.redact import names
from oncebitten.diagnose.redact.characters import BASE64_URL, split_outside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.redact.scan import Scan

_NAME = BASE64_URL + "."
_MAX_NAME_CHARS = 100
# "API key" and "access token" are one name in prose and in a table's first column.
_FIRST_OF_TWO = f"api access secret private client license auth seed {names.PUBLIC_KEYS}".split()


class Mention:
    def __init__(self, start: int, name: str, kind: str, strength: int) -> None:
        self.start = start
        self.end = start + len(name)
        self.name = name
        self.kind = kind
        self.strength = strength


def mentions(scan: Scan) -> list[Mention]:
    stems = [stem for stem in names.STEMS if stem in scan.lower]
    if not stems:
        return []
    words = split_outside(scan.text, _NAME)
    candidates = {word for word in set(words) if any(map(word.lower().__contains__, stems))}
    known: dict[str, tuple[str, int]] = {}
    found, at, previous = [], 0, ""
    for word in words:
        at = scan.text.find(word, at)
        if word in candidates and len(word) <= _MAX_NAME_CHARS:
            start, name = at, word.rstrip(".")
            if scan.text[at - 1 : at + 1] == "\\n":
                start, name = at + 1, name[1:]
            elif previous.lower() in _FIRST_OF_TWO and scan.text.endswith(f"{previous} ", 0, at):
                start, name = at - len(previous) - 1, f"{previous} {name}"
            if name not in known:
                known[name] = names.classify(name)
            if known[name][0]:
                found.append(Mention(start, name, *known[name]))
        at, previous = at + len(word), word
    return found
