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


_WITH_VALUE = ("-u", "-g", "-s", "-k", "-I", "-C")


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
    return glob.partition("[")[0].translate(_QUOTES).replace("*", " ").replace("?", " ").split()


def _forms(part: Part) -> Iterator[str]:
    """A part as it is written, and each command in it with and without what launches it."""
    from oncebitten.core.programs import base_name

    yield " ".join(part.text.partition("\n")[0].split())
    for stage in part.leaves(substituted=True):
        if stage.words:
            yield " ".join(stage.words)
            if stage.words[0] in _PREFIXES:
                yield " ".join(_without_prefixes(stage.words))
            if stage.words[0].startswith("/"):
                yield " ".join((base_name(stage.words[0]), *stage.words[1:]))


def _without_prefixes(words: list[str]) -> list[str]:
    for at, word in enumerate(words[1:], 1):
        is_given = (
            word[:1] == "-" or word[:1].isdigit() or "=" in word or words[at - 1] in _WITH_VALUE
        )
        if not (is_given or word in _PREFIXES):
            return words[at:]
    return words


def fits(glob: str, text: str) -> bool:
    """As `fnmatch.fnmatchcase`, which would cost an import of `re`."""
    first, *pieces = _pieces(glob)
    if not pieces:
        return len(first) == len(text) and _is_at(first, text, 0)
    *middle, last = pieces
    at, end = len(first), len(text) - len(last)
    if at > end or not (_is_at(first, text, 0) and _is_at(last, text, end)):
        return False
    for piece in filter(None, middle):
        lead = piece[0] if len(piece[0]) == 1 else ""
        while (at := text.find(lead, at, end)) >= 0 and not _is_at(piece, text, at):
            at += 1
        if at < 0 or (at := at + len(piece)) > end:
            return False
    return True


def _pieces(glob: str) -> list[list[str]]:
    """What stands between its stars. Each item is a character, a set in brackets, or "" for any."""
    pieces, at = [list[str]()], 0
    while at < len(glob):
        end = glob.find("]", at + 2 + glob.startswith("[!", at)) if glob[at] == "[" else -1
        if glob[at] == "*":
            pieces.append([])
        else:
            pieces[-1].append(glob[at : end + 1] if end > 0 else glob[at].replace("?", ""))
        at = max(at, end) + 1
    return pieces


def _is_at(piece: list[str], text: str, at: int) -> bool:
    found = text[at : at + len(piece)]
    return len(found) == len(piece) and all(map(_is_one_of, found, piece))


def _is_one_of(char: str, item: str) -> bool:
    if len(item) < 2:
        return item in ("", char)
    listed = item[1:-1].removeprefix("!")
    inner = range(1, len(listed) - 1)
    is_in_range = any(listed[n] == "-" and listed[n - 1] <= char <= listed[n + 1] for n in inner)
    is_listed = char in (listed[0], listed[-1]) or (char != "-" and char in listed)
    return (is_listed or is_in_range) != (item[1] == "!")
