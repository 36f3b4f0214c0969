"""The secrets in what a program is given: a bare value, JSON, `name=value` lines or code."""

from __future__ import annotations

from oncebitten.diagnose.redact.characters import ALPHANUMERIC
from oncebitten.diagnose.redact.harmless import explains, is_reference, is_stand_in
from oncebitten.diagnose.redact.randomness import oddness
from oncebitten.diagnose.redact.secret_arguments import is_file
from oncebitten.diagnose.redact.values import substitution_end
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.redact.excerpt import Excerpt

_LINE = regex(r"(?:[^\n\\]|\\(?![nr])){1,65536}+|\\.")
_ENTRY = regex(r"(?:export |- )?([A-Za-z_][\w.-]{0,63}+)(?: ?= ?(?!=|$)|: {1,8}|:$)")
_LITERAL = regex(
    r"(?:\"((?:[^\"\\]|\\.){0,16384}+)\"|'((?:[^'\\]|\\.){0,16384}+)')(?P<key> {0,4}(?::|=>))?"
    r"|(?<=[\"']:) ?(\d{4,64}+)"
)
# A string in code that names a field, a module, a file or an encoding.
_BEFORE_A_NAME = regex(
    r"(?:[\w\]).]\[|(?:require|open|get|getenv|[sS]tring|code|digest|Hash|Sync)\(|import |from "
    r"|\b(?:name|op|path|kind|type|apiVersion|namespace)[\"']?: ?)$"
)
_REFERENCE = regex(r"\$[({]|(?<![A-Za-z0-9$])\$[A-Za-z_]\w{0,63}+|\$[A-Z][A-Z_]{2,63}+\b|`")
_FORMAT = regex(r"%[-\d.]{0,5}[sbqd]")
_DESCRIBING_KEYS = ("name", "kind", "type", "apiVersion", "namespace", "protocol", "host")
_PRINTS = ("echo ", "printf ")
_ANSWERS = ("y", "n", "q")


def values_in(given: Excerpt, kind: str) -> list[Excerpt]:
    """Without the names of fields, which explain, and the references, which hold nothing."""
    given = given.strip(" \t\n")
    if given.text[:1] in "{[" and given.text[-1:] in "}]n" and given.text.count('"') >= 2:
        return literals_in(given)
    found = []
    for match in _LINE.finditer(given.text):
        line = given.cut(*match.span()).strip(" \t")
        if line.text in ("\\n", "\\r") or (line.text.startswith("# ") and kind == "secret"):
            continue
        entry = _ENTRY.match(line.text) if kind == "secret" else None
        if entry and (entry[1].isupper() or _is_plain_name(entry[1])):
            if line.text == given.text and not entry[1].isupper() and "$" not in line.text:
                found.append(line)  # one line alone may be a password that holds the sign
            if entry[1] not in _DESCRIBING_KEYS:
                found += _without_references(line.cut(entry.end()).strip("\"'"))
        elif kind == "login":
            found += _without_references(line.cut(line.text.find(":") + 1))
        else:
            found += _without_references(line)
    return found


def literals_in(code: Excerpt) -> list[Excerpt]:
    """The strings of JSON or of a short program, but for those that are keys or names."""
    found = []
    for match in _LITERAL.finditer(code.text):
        start = match.start()
        if match["key"] or _BEFORE_A_NAME.search(code.text, max(start - 16, 0), start):
            continue
        literal = code.cut(*match.span(match.lastindex or 0))
        is_variable = literal.text.isupper() and "_" in literal.text and literal.text.isidentifier()
        if not (is_variable or is_file(literal.text)):
            found += _without_references(literal)
    return found


def without_formats(template: Excerpt) -> Excerpt:
    """The format of a `printf`, with each `%s` blanked, since it is no part of a value."""
    filler = "*" if '"' in template.text else "\n"
    return template.reading(_FORMAT.sub(lambda slot: filler * len(slot[0]), template.text))


def _is_plain_name(name: str) -> bool:
    return name[0].islower() and oddness(name) < 0.36


def _without_references(value: Excerpt) -> list[Excerpt]:
    text, pieces, at = value.text, [], 0
    if is_reference(text):
        return []
    while reference := _REFERENCE.search(text, at):
        start, end = reference.span()
        if reference[0] == "`" and text.startswith(_PRINTS, end):
            closing = text.find("`", end)
            pieces.append(value.cut(text.find(" ", end) + 1, max(closing, end)).strip("\"'"))
            end = closing + 1
        elif reference[0] == "`":
            end = text.find("`", end, end + 2048) + 1
        elif reference[0] in ("$(", "${"):
            end = substitution_end(text, start)
        elif not is_reference(reference[0]):
            end = 0
        if end <= 0:
            break
        pieces.append(value.cut(at, start))
        at = end
    pieces.append(value.cut(at))
    if at:
        pieces = [one for one in pieces if sum(char in ALPHANUMERIC for char in one.text) >= 4]
    return [piece for piece in pieces if not _is_harmless(piece.text)]


def _is_harmless(value: str) -> bool:
    return is_stand_in(value) or explains(value) or value.lower() in _ANSWERS or value == "\\n"
