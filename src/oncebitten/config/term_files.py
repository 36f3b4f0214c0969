"""Read a term from a Logseq page: its title, and its `synonyms::`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from urllib.parse import unquote

from oncebitten.text.clean import clean, composed
from oncebitten.text.decoding import UNDECODED

#: A term has to fit in a hint, along with one of its synonyms.
MAX_PHRASE_CHARS = 200
_MAX_SYNONYMS = 200
_MAX_LINE_CHARS = 20_000
_PROPERTY = re.compile(r"(?i)(?:[-*+]\s+)?(title|synonyms?)\s*::(.*)")
_BULLET = re.compile(r"[-*+]\s+(.*)")
_FENCE = re.compile(r"(?:[-*+]\s+)?(?:```|~~~)[^`]*")
_WRAPPED = r"""#?\[\[([^\[\]]*)\]\]|`([^`]*)`|"([^"]*)"|“([^“”]*)”"""
#: A comma inside brackets or quotes belongs to the synonym.
_ITEM = re.compile(rf"""(?:{_WRAPPED})(?=\s*(?:[,，、]|#?\[\[|$))|([^,，、\s][^,，、]*)""")


class BadTerm(Exception):
    """Why a page gives no term."""


def read_term(path: str, text: str, redact: Callable[[str], str]) -> tuple[str, tuple[str, ...]]:
    title, listed = _properties(clean(text))
    term = _tidy(title or _title_in_name(path))
    if not listed:
        raise BadTerm("it lists no synonyms. Add a line such as `synonyms:: npm install, npm i`")
    if UNDECODED in term + "".join(listed):
        raise BadTerm("it has characters that are not UTF-8. Save it as UTF-8")
    if not term or max(map(len, (term, *listed))) > MAX_PHRASE_CHARS:
        raise BadTerm(f"a term and each synonym take 1 to {MAX_PHRASE_CHARS} characters")
    if len(listed) > _MAX_SYNONYMS:
        raise BadTerm(f"it lists more than {_MAX_SYNONYMS} synonyms")
    if redact(term) != term:
        raise BadTerm("its term holds a secret, or the value of a variable that is not in keep_env")
    synonyms = {synonym.lower(): synonym for synonym in map(redact, listed)}
    synonyms.pop(term.lower(), None)
    return term, tuple(synonyms.values())


def _properties(text: str) -> tuple[str, list[str]]:
    title, listed = "", []
    is_code = is_list_open = False
    for whole in text.split("\n"):
        line = whole.strip()[:_MAX_LINE_CHARS]
        if _FENCE.fullmatch(line):
            is_code = not is_code
        elif is_code:
            continue
        elif found := _PROPERTY.fullmatch(line):
            name, value = found[1].lower(), found[2].strip()
            is_list_open = name != "title" and not value
            if name == "title":
                wrapped = re.fullmatch(_WRAPPED, value)
                title = title or ("".join(wrapped.groups("")) if wrapped else value)
            else:
                listed += _items(value)
        elif is_list_open and "::" not in line and (bullet := _BULLET.fullmatch(line)):
            listed += _items(bullet[1])
        else:
            is_list_open = False
    return title, listed


def _items(value: str) -> list[str]:
    return [item for groups in _ITEM.findall(value) if (item := _tidy("".join(groups)))]


def _title_in_name(path: str) -> str:
    """Logseq writes `/` as `___`, and other characters that a name can't hold as `%XX`."""
    return unquote(os.path.splitext(os.path.basename(path))[0].replace("___", "/"))


def _tidy(phrase: str) -> str:
    return " ".join(composed(clean(phrase)).split())
