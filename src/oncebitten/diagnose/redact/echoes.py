"""A secret that was found once is removed wherever else it shows, with no name beside it."""

from __future__ import annotations

from oncebitten.diagnose.redact.characters import BASE64_URL, positions
from oncebitten.diagnose.redact.harmless import explains, is_stand_in
from oncebitten.diagnose.redact.placeholders import HIDDEN
from oncebitten.diagnose.redact.randomness import looks_generated
from oncebitten.diagnose.redact.rules.variables import VALUE_KINDS, may_be_secret

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.redact.scan import Scan, Span

_MIN_CHARS = 4
_MIN_FRAGMENT_CHARS = 8
_MAX_FRAGMENTED_CHARS = 256
# Each secret costs a search of the whole text.
_MAX_SECRETS = 100
# Default passwords, which are also the names of users, programs and fields in the message.
_STOCK = (
    "password passwd pass secret token admin root test user guest postgres mysql redis mongo "
    "rabbitmq minio neo4j elastic example default docker local true false none null"
)


def secrets_in(scan: Scan, spans: list[Span]) -> dict[str, str]:
    """The values worth looking for elsewhere, each with its kind."""
    found: dict[str, str] = {}
    for start, end, kind in spans:
        if len(found) == _MAX_SECRETS:
            break
        value = scan.text[start:end]
        if len(value) < _MIN_CHARS or HIDDEN in value or value.lower() in _STOCK.split():
            continue
        if is_stand_in(value) or explains(value):
            continue
        if kind in VALUE_KINDS:
            is_secret = kind == "value" and may_be_secret(scan, start, end)
        else:
            # In an output the rules may have misread a word, and would then lose it everywhere.
            is_secret = scan.is_command or not value.isalpha() or looks_generated(value, 12)
        if is_secret and not (value.isdigit() and len(value) < 6):
            found.setdefault(value, kind)
    return found


def find(scan: Scan, secrets: dict[str, str]) -> list[Span]:
    text, spans = scan.text, []
    for secret, kind in secrets.items():
        for form in _forms(secret):
            for start in positions(text, form):
                end = start + len(form)
                is_inside_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
                if len(form) >= _MIN_FRAGMENT_CHARS or not is_inside_word:
                    spans.append((start, end, kind))
        if "\n" not in secret and looks_generated(secret):
            spans += [
                (start, end, kind)
                for start, end in _fragments(text, secret[:_MAX_FRAGMENTED_CHARS])
            ]
    return spans


def _forms(secret: str) -> set[str]:
    """As written, and as a shell, a URL, JSON or base64 would pass it on."""
    from binascii import b2a_base64

    plain = secret.replace("'\\''", "'")
    for char in '$"`!& ':
        plain = plain.replace("\\" + char, char)
    encoded = "".join(
        chr(byte) if chr(byte) in BASE64_URL + ".~" else f"%{byte:02X}" for byte in plain.encode()
    )
    escaped = plain.replace("\\", "\\\\").replace('"', '\\"')
    base64 = b2a_base64(plain.encode(), newline=False).decode().rstrip("=")
    return {secret, plain, encoded, escaped, base64, _percent_decoded(plain)}


def _percent_decoded(text: str) -> str:
    first, *rest = text.split("%")
    try:
        decoded = b"".join(bytes.fromhex(piece[:2]) + piece[2:].encode() for piece in rest)
    except ValueError:
        return text
    decoded_text = first + decoded.decode(errors="replace")
    return decoded_text if len(decoded_text) >= _MIN_CHARS else text


def _fragments(text: str, secret: str) -> list[tuple[int, int]]:
    """Pieces of a secret that a message cut short, masked in the middle, or wrapped."""
    found = []
    size = _MIN_FRAGMENT_CHARS
    for offset in {0, len(secret) // 2 - size // 2, len(secret) - size}:
        end, piece = 0, secret[offset : offset + size]
        # In a secret that repeats itself, a piece doesn't say where it came from.
        for anchor in positions(text, piece) if secret.count(piece) == 1 else ():
            if anchor < end:
                continue
            shift = anchor - offset
            start, end = anchor, anchor + size
            while start > max(shift, 0) and text[start - 1] == secret[start - 1 - shift]:
                start -= 1
            while end < min(len(text), shift + len(secret)) and text[end] == secret[end - shift]:
                end += 1
            # A vendor's prefix alone is public, and messages about the format quote it.
            if text[end - 1] not in "_-" and looks_generated(text[start:end], size):
                found.append((start, end))
    return found
