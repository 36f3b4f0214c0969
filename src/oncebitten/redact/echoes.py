"""A secret that was found once is removed wherever else it shows, with no name beside it."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64

from oncebitten.core.regex import regex
from oncebitten.redact.characters import (
    BASE64,
    BASE64_URL,
    line_before,
    positions,
    run_end,
    run_start,
)
from oncebitten.redact.excerpt import Excerpt
from oncebitten.redact.harmless import explains, is_stand_in
from oncebitten.redact.likeness import looks_like_password
from oncebitten.redact.placeholders import HIDDEN
from oncebitten.redact.randomness import looks_generated
from oncebitten.redact.rules.variables import VALUE_KINDS, may_be_secret

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from oncebitten.redact.scan import Scan, Span

_MIN_CHARS = 4
_MIN_FRAGMENT_CHARS = 8
_MAX_FRAGMENTED_CHARS = 256
_MAX_PHRASE_WORDS = 12
# With more to look for, one pass in Python is faster than a search for each.
_MAX_SEPARATE_SEARCHES = 400
# Of the texts that start alike, how many lengths or owners are tried at one place.
_MAX_ALIKE = 16
# Default passwords and settings, which also name users, programs and fields in the message.
_STOCK = (
    "password passwd pass secret token admin root test user guest postgres mysql redis mongo "
    "rabbitmq minio neo4j elastic example default docker local true false none null localhost "
    "production staging development preview"
)
_BEFORE_A_PASSWORD = regex(
    r"(?i)(?:\b(?:pass(?:word|wd|code|phrase)?|pwd|pin|secret|token)(?: is| was)?[\"']? ?[:= ]"
    r"|\b(?:credentials?|login|auth|as|tried|with|using):? [\"']?[\w.@-]{1,40}[:/]) ?[\"'`]?$"
)

_MIN_CORE_CHARS = 8


def secrets_in(scan: Scan, spans: list[Span]) -> dict[str, str]:
    """The values worth looking for elsewhere, each with its kind."""
    found: dict[str, str] = {}
    for start, end, kind in spans:
        value = scan.text[start:end]
        if HIDDEN in value or is_stand_in(value) or explains(value):
            continue
        if kind in VALUE_KINDS:
            is_secret = kind == "value" and may_be_secret(scan, start, end)
            is_secret = is_secret and not _is_common(value)
        else:
            # In an output the rules may have misread a word, and would then lose it everywhere.
            is_secret = scan.is_command or not value.isalpha() or looks_generated(value, 12)
        if is_secret:
            found.setdefault(value, kind)
    return found


def find(scan: Scan, secrets: dict[str, str]) -> list[Span]:
    if not secrets or not scan.text:
        return []
    common = {secret: kind for secret, kind in secrets.items() if _is_common(secret)}
    distinct = {secret: kind for secret, kind in secrets.items() if secret not in common}
    forms = {
        form: kind
        for secret, kind in distinct.items()
        for form in forms_of(secret) | _pieces_of(secret)
        if not _is_common(form)
    }
    spans = _whole(scan.text, forms) + _in_base64(scan.text, distinct)
    if "\n" in scan.text:
        line = Excerpt.whole(scan.text).unwrapped()
        long_forms = {form: forms[form] for form in forms if len(form) >= _MIN_FRAGMENT_CHARS}
        spans += [
            line.cut(start, end).span(kind) for start, end, kind in _whole(line.text, long_forms)
        ]
    beside_a_name = [
        span
        for span in _whole(scan.text, common)
        if _BEFORE_A_PASSWORD.search(line_before(scan.text, span[0])[-64:])
    ]
    return spans + _fragments(scan.text, distinct) + beside_a_name


def _is_common(value: str) -> bool:
    """Whether it could be there by chance, and so is an echo only where a password would stand."""
    return len(value) < (6 if value.isdigit() else _MIN_CHARS) or value.lower() in _STOCK.split()


def _pieces_of(secret: str) -> set[str]:
    """What is left of it when a shell has split it, as in "unknown arguments: …"."""
    words = secret.replace("&", " ").replace("|", " ").replace(";", " ").split()
    if not 1 < len(words) <= _MAX_PHRASE_WORDS:
        return set()
    rest = {" ".join(words[1:])} if len(words) > 2 else set()
    if not any(map(explains, words)):
        rest |= {word for word in words[1:] if len(word) >= 10 and word.isalpha()}
    return rest | {word for word in words if looks_like_password(word) and "=" not in word}


def _whole(text: str, forms: dict[str, str]) -> list[Span]:
    spans = []
    for start, form in _occurrences(text, forms):
        end = start + len(form)
        edges = text[start - 1 : start] + text[end : end + 1]
        is_inside_word = any(char.isalnum() and char < "\u2e80" for char in edges)
        if len(form) >= _MIN_FRAGMENT_CHARS or not is_inside_word:
            spans.append((start, end, forms[form]))
    return spans


def _in_base64(text: str, secrets: dict[str, str]) -> list[Span]:
    """All of a base64 text that holds a secret somewhere, such as that of `user:password`."""
    cores = {core: kind for secret, kind in secrets.items() for core in base64_cores(secret)}
    spans, end = [], 0
    for start, core in sorted(_occurrences(text, cores)):
        if start >= end:
            end = run_end(text, start + len(core), BASE64)
            spans.append((run_start(text, start, BASE64.rstrip("=")), end, cores[core]))
    return spans


def _fragments(text: str, secrets: dict[str, str]) -> list[Span]:
    """Pieces of a secret that a message cut short, or masked in the middle."""
    size = _MIN_FRAGMENT_CHARS
    owners: dict[str, list[tuple[str, int, str]]] = {}
    for whole, kind in secrets.items():
        if "\n" not in whole and looks_generated(whole):
            secret = whole[:_MAX_FRAGMENTED_CHARS]
            for offset in {0, len(secret) // 2 - size // 2, len(secret) - size}:
                piece = secret[offset : offset + size]
                # In a secret that repeats itself, a piece doesn't say where it came from.
                if secret.count(piece) == 1:
                    owners.setdefault(piece, []).append((secret, offset, kind))
    found = []
    for anchor, piece in _occurrences(text, owners):
        for secret, offset, kind in owners[piece][:_MAX_ALIKE]:
            shift = anchor - offset
            start, end = anchor, anchor + size
            while start > max(shift, 0) and text[start - 1] == secret[start - 1 - shift]:
                start -= 1
            while end < min(len(text), shift + len(secret)) and text[end] == secret[end - shift]:
                end += 1
            # A vendor's prefix alone is public, and messages about the format quote it.
            if text[end - 1] not in "_-" and looks_generated(text[start:end], size):
                found.append((start, end, kind))
    return found


def _occurrences(text: str, needles: Collection[str]) -> list[tuple[int, str]]:
    """Where each needle is, in a time that does not grow with their number."""
    if len(needles) <= _MAX_SEPARATE_SEARCHES:
        return [(at, needle) for needle in needles for at in positions(text, needle)]
    lengths: dict[str, set[int]] = {}
    for needle in needles:
        lengths.setdefault(needle[:_MIN_FRAGMENT_CHARS], set()).add(len(needle))
    longest = {head: sorted(all_, reverse=True)[:_MAX_ALIKE] for head, all_ in lengths.items()}
    sizes = sorted(set(map(len, longest)), reverse=True)
    found, at = [], 0
    while at < len(text):
        tried = (text[at : at + n] for size in sizes for n in longest.get(text[at : at + size], ()))
        needle = next((one for one in tried if one in needles), "")
        if needle:
            found.append((at, needle))
        at += len(needle) or 1
    return found


# The forms in which a program may pass a secret on.


def forms_of(secret: str) -> set[str]:
    """As written, and as a shell, a URL, JSON, HTML, hexadecimal or base64 would give it."""
    plain = _unquoted(secret)
    data = plain.encode(errors="replace")
    forms = {secret, plain, _base64(data), _base64(data + b"\n"), data.hex(), data.hex().upper()}
    forms.update(_decoded(plain))
    if plain.strip(BASE64_URL):
        for safe in (".~", ".~/", ".~!*'()", ".*"):
            for digits in ("02X", "02x"):
                encoded = "".join(
                    chr(byte) if chr(byte) in BASE64_URL + safe else f"%{byte:{digits}}"
                    for byte in data
                )
                forms |= {encoded, encoded.replace("%20", "+")}
        escaped = plain.replace("\\", "\\\\").replace('"', '\\"')
        forms |= {escaped, escaped.replace("/", "\\/"), plain.replace("'", "\\'")}
        for unsafe in ("", "&<>"):
            forms.add(
                "".join(
                    f"\\u{ord(char):04x}" if char in unsafe or not char.isascii() else char
                    for char in escaped
                )
            )
        html = plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        forms |= {html.replace('"', "&quot;").replace("'", mark) for mark in ("&#39;", "&#x27;")}
    return forms


def base64_cores(secret: str) -> set[str]:
    """What the base64 of any text with the secret in it holds, for each of the three alignments."""
    data = _unquoted(secret).encode(errors="replace")
    cores = set()
    for shift in range(3):
        core = _base64(bytes(shift) + data)[(0, 2, 3)[shift] : (shift + len(data)) * 4 // 3]
        if len(core) >= _MIN_CORE_CHARS:
            cores |= {core, core.replace("+", "-").replace("/", "_")}
    return cores


def _unquoted(secret: str) -> str:
    if secret.startswith("'") and secret.endswith("'"):  # several quoted pieces in one word
        secret = secret[1:-1]
    plain = secret.replace("'\\''", "'").replace("'\"'\"'", "'")
    for char in '$"`!& ':
        plain = plain.replace("\\" + char, char)
    return plain


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode().rstrip("=")


def _decoded(secret: str) -> list[str]:
    """What it stands for, if it was itself given encoded."""
    try:
        if "%" in secret:
            first, *rest = secret.split("%")
            data = b"".join(bytes.fromhex(piece[:2]) + piece[2:].encode() for piece in rest)
            return [first + data.decode(errors="replace")]
        if len(secret) >= _MIN_CORE_CHARS and not secret.strip(BASE64):
            text = a2b_base64(secret + "==").decode("ascii").strip()
            return [text, text.partition(":")[2]] if text.isprintable() else []
    except ValueError:
        pass
    return []
