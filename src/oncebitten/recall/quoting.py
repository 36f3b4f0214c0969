"""Name an error to an agent without handing it prose from an output, which anyone may write."""

from __future__ import annotations

import re
from collections.abc import Iterable

from oncebitten.text.clean import shorten

_MAX_WORDS = 14
_MAX_CHARS = 100
#: With no more strange words than this, a line has no room for an order.
_MAX_STRANGE_WORDS = 2
_WORD = re.compile(r"[^\W_]+")
_CODE = re.compile(r"[A-Z][A-Za-z]{1,24}(?:Error|Exception)|E[A-Z]{3,11}|[A-Z]{0,3}\d{1,5}")
_MODULES = re.compile(r"^(?:\w{1,30}\.){1,6}(?=[A-Z]\w{1,40}:)")
_PLAIN = re.compile(r"[\w'\"`:;,.()\[\]/@=+!?*#%-]{1,60}")
#: What errors are made of. No order can be spelled with these.
_LISTED = """
a access address allowed already an and api argument arguments assertion at attempt attribute auth
authentication bad been binary branch broken build busy by cache called can cannot certificate
changes character class closed code column command compile config conflict connect connection
constraint container content corrupt could credentials daemon database deadline defined denied
dependencies dependency deprecated device directory disk does doesn empty entry environment err
error errors exceeded exist exists exit expected expired export extension failed failure fatal
field fields file files find flag following for forbidden format formatter found from full function
has have host http id identifier illegal image import in index installed integer invalid is key
left limit load lock locked login long many match matches memory method mismatch missing module
name named no not null number object of on operand operation option or origin out package packages
panic parameter parse password path permission permitted pod pods port position printed properties
property rate read reading reference refs refused rejected relation remote repository request
requests required reset resolve resolved resource resources response role row schema scope script
server service session skill socket space status string subcommand such supported syntax t table
target test tests text the timed timeout to token too type unable unauthorized unavailable
undefined unexpected unique unknown unreachable unrecognized unresolved unsupported use user valid
validation value values variable version violates was while with would
"""
_VOCABULARY = frozenset(_LISTED.split())


def quoted_error(headline: str, own_texts: Iterable[str] = ()) -> str:
    """The headline, less its words that are neither errors' own nor those of `own_texts`."""
    known = {word.lower() for text in own_texts for word in _WORD.findall(text)}
    headline = _MODULES.sub("", headline[:1000])
    pieces = [_without_folders(piece, known) for piece in headline.split()[:_MAX_WORDS]]
    strange = [
        [word for word in _WORD.findall(piece) if not _is_known(word, known)] for piece in pieces
    ]
    words = [word for some in strange for word in some]
    is_harmless = len(words) <= _MAX_STRANGE_WORDS and all(map(_is_one_word, words))
    shown: list[str] = []
    for piece, some in zip(pieces, strange, strict=True):
        if _PLAIN.fullmatch(piece) and (is_harmless or not some):
            shown.append(piece.replace('"', "'").replace("`", "'"))
        elif shown[-1:] != ["…"]:
            shown.append("…")
    text = shorten(" ".join(shown), _MAX_CHARS)
    return text if _WORD.search(text) else ""


def _without_folders(piece: str, known: set[str]) -> str:
    is_own = piece.lstrip("'\"(")[:1] != "/" and known.issuperset(_WORD.findall(piece.lower()))
    if piece.count("/") < 2 or "://" in piece or is_own:
        return piece
    return piece[: piece.startswith(("'", '"', "("))] + piece.rpartition("/")[2]


def _is_known(word: str, known: set[str]) -> bool:
    return word.lower() in _VOCABULARY or word.lower() in known or bool(_CODE.fullmatch(word))


def _is_one_word(word: str) -> bool:
    return word.isascii() and len(word) <= 16
