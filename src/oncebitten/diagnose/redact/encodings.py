"""The forms in which a program may pass a secret on."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64

from oncebitten.diagnose.redact.characters import BASE64, BASE64_URL

_MIN_CORE_CHARS = 8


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
