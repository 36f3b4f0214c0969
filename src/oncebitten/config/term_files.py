"""Read a term from a Logseq page: its title, and its `synonyms::`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from urllib.parse import unquote

from oncebitten.core.decoding import UNDECODED
from oncebitten.core.text import clean, composed

#: A term has to fit in a hint, along with one of its synonyms.
MAX_PHRASE_CHARS = 200
_MAX_SYNONYMS = 200
_MAX_LINE_CHARS = 20_000
_PROPERTY = re.compile(r"(?i)(?:[-*+]\s+)?(title|synonyms?)\s*::(.*)")
_BULLET = re.compile(r"[-*+]\s+(.*)")
_FENCE = re.compile(r"(?:[-*+]\s+)?(?:```|~~~)[^`]*")
_WRAPPED = r"""#?\[\[([^\[\]]*)\]\]|`([^`]*)`|"([^"]*)"|“([^“”]*)”|'([^']*)'|‘([^‘’]*)’"""
_SEPARATORS = ",;，；、"
#: A separator inside brackets or quotes belongs to the synonym.
_ITEM = re.compile(
    rf"(?:{_WRAPPED})(?=\s*(?:[{_SEPARATORS}]|#?\[\[|$))|([^{_SEPARATORS}\s][^{_SEPARATORS}]*)"
)
#: A list in brackets, and not the shell's `[ -f x ]` or a `[[link]]`.
_OPENS_LIST = re.compile(r"\[(?!\[[^\[]| -)")
_ENCLOSED = re.compile(r"[\[(](.*)[\])]\.?")
#: Not the rest of a list: a sentence, a heading, a table, a quote or a link.
_PROSE = re.compile(
    rf"[#>|<!]|---|.*\w[.:!?]$|[A-Z][^\s{_SEPARATORS}]*(?: [^\s{_SEPARATORS}]+){{3}}"
)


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
        raise BadTerm("its term holds a secret, or the value of a variable that may be one")
    synonyms = {synonym.lower(): synonym for synonym in map(redact, listed)}
    synonyms.pop(term.lower(), None)
    return term, tuple(synonyms.values())


def _properties(text: str) -> tuple[str, list[str]]:
    title, listed, is_code = "", [], False
    lines = [line.strip()[:_MAX_LINE_CHARS] for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        if _FENCE.fullmatch(line):
            is_code = not is_code
        elif not is_code and (found := _PROPERTY.fullmatch(line)):
            value = found[2].strip()
            if found[1].lower() != "title":
                listed += _items(_whole_list(value, lines, number))
            elif not title:
                wrapped = re.fullmatch(_WRAPPED, value)
                title = "".join(wrapped.groups("")) if wrapped else value
    return title, listed


def _whole_list(value: str, lines: list[str], number: int) -> str:
    """The value that starts on the line with that number, with the lines that carry it on."""
    is_below = not value
    for line in lines[number : number + _MAX_SYNONYMS + 1]:
        bullet = _BULLET.fullmatch(line)
        if not line or "::" in line or _FENCE.fullmatch(line) or (bullet and not is_below):
            break
        is_open = _OPENS_LIST.match(value) and value.count("[") > value.count("]")
        if is_open or value.endswith(tuple(_SEPARATORS)) or line[0] in _SEPARATORS:
            value += f" {bullet[1] if bullet else line}"
        elif _PROSE.match(line):
            break
        elif is_below:
            value += f"{', ' * bool(value)}{bullet[1] if bullet else line}"
        else:
            raise BadTerm(
                f"its synonyms on line {number} may go on below. End the line with a comma if "
                "they do, or put a blank line after it"
            )
    return value


def _items(value: str) -> list[str]:
    if (value[:1] == "(" or _OPENS_LIST.match(value)) and (enclosed := _ENCLOSED.fullmatch(value)):
        # Each may have brackets of its own.
        value = re.sub(rf"(?<!\])[\])]\s*[{_SEPARATORS}]\s*[\[(](?!\[)", ", ", enclosed[1])
    return [item for groups in _ITEM.findall(value) if (item := _tidy("".join(groups)))]


def _title_in_name(path: str) -> str:
    """Logseq writes `/` as `___`, and other characters that a name can't hold as `%XX`."""
    return unquote(os.path.splitext(os.path.basename(path))[0].replace("___", "/"))


def _tidy(phrase: str) -> str:
    return " ".join(composed(clean(phrase)).split())
