"""Read "X not found" in any of its wordings, by what sort of thing X is."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m

#: The thing is named before these, as in "module x not found".
_AFTER_THE_NOUN = (
    " not found ", "n't found ", " not be found ", " not exist ", "n't exist ", " not defined ",
    " not installed ", " is unavailable ", " is missing ",
)  # fmt: skip
_BEFORE_THE_NOUN = (
    " no such ", " not find ", "n't find ", " cannot find ", " to find ", " not locate ",
    " to locate ", "n't locate ", " there is no ", " no code for ",
)  # fmt: skip
#: These say that something is absent only with a noun that is known.
_ADJECTIVES = (" undefined ", " unbound ", " unresolved ")
_SORTS = (
    (m.MISSING_COMMAND, "program executable binary command interpreter compiler install"),
    (m.MISSING_MODULE, "module package library plugin import dependency gem crate stylesheet"),
    (m.TYPE, "variable function symbol method identifier attribute member macro"),
    (m.NO_TASK, "task target recipe goal verb subcommand option flag"),
    (m.MISSING_FILE, "file directory folder path"),
)  # fmt: skip
_NOUNS = {noun: meaning for meaning, nouns in _SORTS for noun in nouns.split()}
_EDGES = str.maketrans(':,.;"`()[]_', " " * 11)
#: How many words from the verb its noun may stand.
_REACH = 6


def what_is_absent(text: str) -> m.Meaning | None:
    """`text` is in lower case. None unless it says that something is not there."""
    spaced = f" {text.translate(_EDGES)} "
    vaguely = None
    for verb in _AFTER_THE_NOUN + _BEFORE_THE_NOUN + _ADJECTIVES:
        before, found, after = spaced.partition(verb)
        if found:
            ahead, behind = after.split()[:_REACH], before.split()[: -_REACH - 1 : -1]
            for word in [*behind, *ahead] if verb in _AFTER_THE_NOUN else ahead:
                if word in _NOUNS:
                    return _NOUNS[word]
            if not vaguely and verb not in _ADJECTIVES:
                vaguely = m.TYPE if "defined" in verb else m.MISSING_THING
    return vaguely
