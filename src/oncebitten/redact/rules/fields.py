"""A value written against a name that announces a secret: a flag, header, key or attribute."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.characters import (
    ALPHANUMERIC,
    LETTERS,
    QUOTES,
    TOKEN,
    line_after,
    line_before,
    run_end,
    split_outside,
)
from oncebitten.redact.harmless import explains, is_path, is_stand_in
from oncebitten.redact.languages import without_message
from oncebitten.redact.likeness import looks_like_password
from oncebitten.redact.names import CERTAIN, LIKELY, WEAK, classify, words_of
from oncebitten.redact.randomness import is_hex, looks_generated, oddness
from oncebitten.redact.values import read_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.rules.named import Mention
    from oncebitten.redact.scan import Scan, Span

_CLOSE = r"(?:\\{0,7}[\"'`]|&quot;|\*\*)"
_QUOTED = r"(?=[b\\]{0,7}[\"'`])"
_SEPARATOR = regex(
    # The name is itself a value, and the secret is in the next field: name: X, value: Y.
    rf"(?P<pair>{_CLOSE}?,?\s{{1,40}}{_CLOSE}?(?:[vV]alue|ParameterValue){_CLOSE}? ?[:=] ?)"
    r"|(?P<sibling></(?:name|key)>\s{0,80}<(?:value|string)>)"
    rf"|(?P<typed>: ?[\w&\[\] |]{{1,30}} = {_QUOTED}| string = {_QUOTED})"
    rf"|{_CLOSE}?\]?[ \t]{{0,40}}(?:(?P<compared>[=!]==? ?{_QUOTED})"
    r"|(?P<equals>=>|:=|\?=|=(?!=)|%3[dD])|(?P<default>:-)|(?P<colon>:(?!:)(?:\*\*)?))[ \t]{0,40}"
    rf"|(?P<argument>(?:\(|{_CLOSE}, ?|{_CLOSE}?(?:[\])]? (?:\|\||\?\?)|[\])] or) ){_QUOTED})"
    r"|(?P<element>(?: [\w:]{1,40}=\"[^\"<>]{0,200}\"){0,4}>(?:<!\[CDATA\[)?)"
    r"|(?P<cell> {1,40}[|│] )"
    r"|(?P<flag>[ \t]{1,8}(?:\\\n[ \t]{0,40})?(?!--?[a-z])(?![|&;<>]|\\\s))"
)
# A value that is let through is read again for each name inside it, so it can't be long.
_MAX_HARMLESS_CHARS = 512
_GENERATED = TOKEN + ".%~"
_IN_A_PASSPHRASE = ("a", "the", "and", "or", "of", "in", "on")
_NEXT_ITEM = regex(r"[\\\"']{0,4},\s{0,40}[\\\"']{0,4}(?=\w)")
# A long value on a line of its own, as formatters put it.
_FOLDED = regex(r"\n[ \t]{1,80}+(?=[^\s:]{8,4096}+(?:\n|$))")


def find(scan: Scan, mentions: list[Mention]) -> list[Span]:
    spans, done = [], 0
    for mention in mentions:
        if mention.start >= done and (bounds := _value_of(scan.text, mention)):
            done = bounds[1]
            if bounds := without_message(scan.text, *bounds):
                spans.append((*bounds, mention.kind))
    return spans


def _value_of(text: str, mention: Mention) -> tuple[int, int] | None:
    name, strength = mention.name, mention.strength
    is_flag = name.startswith("-") and len(name) > 3
    following = text[mention.end : mention.end + 44]
    is_tag = line_before(text, mention.start).rstrip(LETTERS + ":").endswith("<")
    could_be_field = following[:1] in tuple(QUOTES + "\\]<>(%&*") or following.lstrip().startswith(
        ("=", ":", "?", "!=", "|", "│", "value", "string =")
    )
    is_user = text.endswith("://", 0, mention.start)  # as in https://x-access-token:…@host
    if is_user or not (is_flag or is_tag or could_be_field):
        return None
    if strength == WEAK and not _precedes_generated_text(text, mention.end):
        return None
    separator = _SEPARATOR.match(text, mention.end)
    if not separator:
        return None
    form, at = separator.lastgroup, separator.end()
    before = line_before(text, mention.start)
    is_file = before.endswith("/") and not before.endswith(" /")  # the latter is a Windows switch
    if form in ("element", "sibling"):
        return _element_text(text, mention, at) if is_tag or form == "sibling" else None
    if form == "flag" and not is_flag:
        return None
    if (
        (form == "colon" and (is_file or name == "PASS"))
        or (form == "colon" and text.endswith(("? '", '? "'), 0, mention.start))
        or form in ("cell", "compared")
        or (form == "argument" and not _takes_a_secret(text, mention, separator[0]))
    ):
        strength = min(strength, LIKELY if form == "compared" else WEAK)
    if strength == WEAK:
        bounds = _generated_value(text, at)
        # A session named by a UUID is a program's own record far more often than a login.
        is_record = bounds and mention.kind == "session" and text.count("-", *bounds) >= 4
        return None if is_record else bounds
    if form == "colon" and line_after(text, at).strip() in ("|", "|-", ">", ">-", "|+"):
        return _block(text, mention, at)
    if form == "colon" and (folded := _FOLDED.match(text, at)):
        at = folded.end()
    elif form == "colon" and mention.kind == "password" and text.startswith("\n", at):
        at += looks_like_password(line_after(text, at + 1))  # typed after a prompt
    if text.startswith("{", at) and (end := text.find("};", at, at + 128)) > 0 and form == "equals":
        return None if is_stand_in(text[at : end + 1]) or " " in separator[0] else (at + 1, end)
    if text.startswith(("{", "[", "("), at) and text[at + 1 : at + 2] in QUOTES + " \n":
        return _generated_value(text, at)

    start, end = read_value(text, at)
    if form == "default" and start == at:
        end = start + len(text[start:end].partition("}")[0])
    if start == at and end - start > _MAX_HARMLESS_CHARS:
        return start, end
    value = text[start:end]
    if is_stand_in(value) or explains(value):
        return None
    if mention.kind == "cookie" and "=" in value.rstrip("="):
        return None  # a list, which is read cookie by cookie
    if name.lstrip("-").startswith("pass") and value.startswith(("env:", "file:", "fd:")):
        return None
    if looks_generated(value, 12) and not (is_path(value) or _is_code(value) or " " in value):
        return start, end
    if is_path(value) or value.startswith(("http://", "https://")):
        return None
    if value.isupper() and "_" in value and value.isidentifier() and classify(value)[0]:
        return None  # the variable that holds it
    if start > at:
        is_secret = strength == CERTAIN or not _is_too_plain(value, mention, is_given=False)
        return (start, end) if is_secret and not _is_message(value, mention) else None
    return _bare_value(text, mention, start, end, separator[0])


def _precedes_generated_text(text: str, at: int) -> bool:
    return any(map(looks_generated, split_outside(text[at : at + 128], _GENERATED)))


def _bare_value(
    text: str, mention: Mention, start: int, end: int, separator: str
) -> tuple[int, int] | None:
    value, rest = text[start:end], line_after(text, end)
    is_given = separator == "=" or mention.name.startswith("-")
    in_code = rest.startswith((",", ")", ";", " }")) or separator in (" = ", " := ", " => ")
    if line_before(text, mention.start).endswith(("const ", "let ", "var ")):
        return None
    is_name = not value.strip(LETTERS + "_.?!") and oddness(value) < 0.36
    if _is_code(value) or (is_name and _names_a_variable(value, mention, in_code=in_code)):
        return None
    if mention.strength < CERTAIN and _is_too_plain(value, mention, is_given=is_given):
        return None
    if separator == ":" and value.replace(":", "").isdigit() and len(value) < 6:  # a line number
        return None
    if is_given or not rest.startswith(" "):
        return start, end
    # Unquoted words are a passphrase if the line is only this field, and else a sentence.
    words = [value, *rest.partition(" #")[0].split()]
    is_message = any(explains(word) and word not in _IN_A_PASSPHRASE for word in words)
    if _starts_a_field(line_before(text, mention.start), mention) and not is_message:
        is_phrase = mention.kind == "password" and all(word.isalnum() for word in words)
        return (start, end + len(rest.partition(" #")[0].rstrip())) if is_phrase else (start, end)
    is_word = value.rstrip(":").replace("'", "").isalpha() and value[1:].islower()
    return None if is_word and rest[1:2].isalpha() else (start, end)


def _starts_a_field(before: str, mention: Mention) -> bool:
    """Whether at most a heading and a word such as `admin` stand before the name on its line."""
    if mention.strength < CERTAIN:
        return not before.strip(" \t-+")
    words = before.rpartition(": ")[2].strip(" \t-+").split()
    return len(words) < 2 and all(
        word.isalpha() and not (explains(word) or word.endswith("ing")) for word in words
    )


def _is_too_plain(value: str, mention: Mention, *, is_given: bool) -> bool:
    """After a name such as `token`, which parsers and counters also use."""
    if mention.kind == "password" and len(value) >= 4 and " " not in value:
        if value[0] == "#" and is_hex(value[1:]):  # the colour of a test that passes
            return True
        return value[0].isdigit() and not value.isalnum() and not value.strip("0123456789./%ms")
    if len(value) < 6 or (len(value) < 9 and value.isdigit()):
        return True
    if " " in value:
        return not (mention.kind == "secret" and value.count(" ") > 2)
    if is_given:
        return value.startswith(("id=", "type="))
    is_words = not value.strip(LETTERS + "_-./:@<>'\"`[]()") and oddness(value) < 0.36
    return is_words and not (mention.kind == "secret" and len(value) >= 8 and value.isalpha())


def _is_message(value: str, mention: Mention) -> bool:
    """A form's errors are keyed by field: `"password": "must be longer"`."""
    words = value.split()
    is_label = words_of(value) == words_of(mention.name) and not value.islower()
    return is_label or (len(words) > 1 and sum(map(explains, words)) * 2 >= len(words))


def _is_code(value: str) -> bool:
    """A call, a subscript or a generic type."""
    head = value[: run_end(value, 0, ALPHANUMERIC + "_.:?$&!")]
    tail = value[len(head) :]
    if any(symbol in tail for symbol in "~^@#%"):
        return False
    if not (len(head) > 2 and tail[:1] in tuple("([<") and oddness(head) < 0.3):
        return False
    is_closed = tail.rstrip("!?")[-1] in ")]>" or len(tail) == 1
    return (
        is_closed
        or "." in head
        or len(words_of(head)) > 2
        or "_" in head
        or tail[1] in QUOTES + "{"
    )


def _names_a_variable(value: str, mention: Mention, *, in_code: bool) -> bool:
    if "." in value.strip(".") and (in_code or classify(value)[0] or "env" in value.lower()):
        return True
    if value.isupper() and (classify(value)[0] or value == "X"):  # a usage line's name for it
        return words_of(value)[-1] in words_of(mention.name)
    is_compound = len(words_of(value)) > 1
    if is_compound and value.endswith(("Str", "String", "Type", "Bytes", "Field")):
        return True
    return in_code and bool(is_compound or classify(value)[0] or value[0].isupper())


def _takes_a_secret(text: str, mention: Mention, separator: str) -> bool:
    """`setPassword("x")` and `getenv("API_KEY", "x")` do; `["password", "email"]` does not."""
    name = mention.name
    if separator.startswith("("):
        return name.rpartition(".")[2].lower().startswith(("set", "with", "password"))
    is_first_argument = text.endswith("(", 0, max(mention.start - 1, 0))
    is_setting = name.isupper() or "-" in name or "." in name
    return name.startswith("-") or "," not in separator or (is_first_argument and is_setting)


def _generated_value(text: str, at: int) -> tuple[int, int] | None:
    start = at + len(text[at : at + 12]) - len(text[at : at + 12].lstrip(QUOTES + "\\[( "))
    if text.startswith("base64:", start):
        start += len("base64:")
    piece = text[start : start + 64]
    piece = piece[: run_end(piece, 0, _GENERATED)]
    if not looks_generated(piece) or is_path(piece):
        return None
    end = run_end(text, start, _GENERATED)
    while "[" in text[at:start] and (item := _NEXT_ITEM.match(text, end)):
        end = run_end(text, item.end(), _GENERATED)
    return start, start + len(text[start:end].rstrip("."))


def _element_text(text: str, mention: Mention, at: int) -> tuple[int, int] | None:
    content = text[at : at + 8192]
    value, closer, _ = content.partition("]]>" if text.endswith("[", 0, at) else "</")
    if not closer or "<" in value[:1] or is_stand_in(value) or explains(value):
        return None
    if len(value.split()) > 1 and "\n" in value.strip():
        return None
    start = at + len(value) - len(value.lstrip())
    is_secret = mention.strength > WEAK or looks_generated(value)
    return (start, at + len(value.rstrip())) if is_secret else None


def _block(text: str, mention: Mention, at: int) -> tuple[int, int] | None:
    """The lines of a YAML block scalar: those indented deeper than its name."""
    depth = len(line_before(text, mention.start))
    start = end = at + len(line_after(text, at))
    while text.startswith("\n" + " " * (depth + 1), end):
        end = text.find("\n", end + 1) % (len(text) + 1)
    start = run_end(text, start, " \n")
    return (start, end) if start < end else None
