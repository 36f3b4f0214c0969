"""A person's standing rules about commands, and which of them a command breaks. Light.

A rule is plain data: its `id`, a glob as its `pattern`, and what to `say`.
"""

from __future__ import annotations

from oncebitten.lessons.lookup import EVERYWHERE, rules_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from oncebitten.core.settings import Settings
    from oncebitten.core.shell import Part
    from oncebitten.lessons.lookup import Source

    Rule = dict[str, str]

_QUOTES = str.maketrans("", "", "'\"\\")
#: They run a command that is given to them as it is. `uv run` and `npx` may be a rule's cure.
_PREFIXES = (
    "command",
    "env",
    "exec",
    "gtimeout",
    "nice",
    "nohup",
    "sudo",
    "time",
    "timeout",
    "xargs",
)


def rules_in_force(own: Source, fleet: Source | None, settings: Settings) -> list[Rule]:
    """One for each pattern: the repository's, then this project's, then those for any."""
    found = list(settings.rules)
    for source in filter(None, (own, fleet)):
        for place in (source.project, EVERYWHERE):
            found += source.get(rules_key(place)) or ()
    first: dict[str, Rule] = {}
    for rule in found:
        first.setdefault(rule["pattern"], rule)
    return list(first.values())


def broken_by(command: str, rules: Sequence[Rule]) -> list[Rule]:
    unquoted = command.translate(_QUOTES)
    rules = [one for one in rules if all(map(unquoted.__contains__, _cues(one["pattern"])))]
    if not rules:
        return []
    from oncebitten.core.shell import split

    forms = [form for part in split(command) for form in _forms(part)]
    return [rule for rule in rules if any(fits(rule["pattern"], form) for form in forms)]


def _cues(glob: str) -> list[str]:
    return glob.translate(_QUOTES).replace("*", " ").replace("?", " ").split()


def _forms(part: Part) -> Iterator[str]:
    """A part as it is written, and each command in it with and without what launches it."""
    from oncebitten.core.programs import base_name, launched

    yield " ".join(part.text.partition("\n")[0].split())
    for stage in part.leaves(substituted=True):
        if stage.words:
            yield " ".join(stage.words)
            if stage.words[0] in _PREFIXES:
                skipped = len(stage.words) - len(launched(stage))
                at = next((n for n in range(skipped) if _is_launcher(stage.words[n])), skipped)
                yield " ".join(stage.words[at:])
            if stage.words[0].startswith("/"):
                yield " ".join((base_name(stage.words[0]), *stage.words[1:]))


def _is_launcher(word: str) -> bool:
    return word[:1].isalpha() and "=" not in word and word not in _PREFIXES


def fits(glob: str, text: str) -> bool:
    """`*` is any text and `?` any one character. `fnmatch` would cost an import of `re`."""
    first, *pieces = glob.split("*")
    if not pieces:
        return len(first) == len(text) and _is_at(first, text, 0)
    *middle, last = pieces
    at, end = len(first), len(text) - len(last)
    if at > end or not (_is_at(first, text, 0) and _is_at(last, text, end)):
        return False
    for piece in middle:
        lead = piece.partition("?")[0]
        while (at := text.find(lead, at, end)) >= 0 and not _is_at(piece, text, at):
            at += 1
        if at < 0 or (at := at + len(piece)) > end:
            return False
    return True


def _is_at(piece: str, text: str, at: int) -> bool:
    found = text[at : at + len(piece)]
    return len(found) == len(piece) and all(
        a in ("?", b) for a, b in zip(piece, found, strict=True)
    )
