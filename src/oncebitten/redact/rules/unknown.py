"""The last resort: long random strings that no name or prefix explains.

Hexadecimal is spared, since hashes and UUIDs are everywhere and look the same as a hex key.
"""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.redact.characters import ALPHANUMERIC, BASE64_URL, line_before, split_outside
from oncebitten.redact.harmless import is_base64
from oncebitten.redact.names import words_of
from oncebitten.redact.randomness import is_hex, oddness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

_MIN_CHARS = 20
# One case leaves less to judge by, and is how ULIDs and most other ids are written.
_MIN_ONE_CASE_CHARS = 30
_PUBLIC_PREFIXES = (
    *("sha1-", "sha256-", "sha384-", "sha512-", "_Z", "__Z", "_RN", "AAAAB3Nza", "AAAAC3Nza"),
    *("AAAAE2Vj", "req_", "msg_", "toolu_", "srvtoolu_", "call_", "chatcmpl-", "resp_", "run_"),
    *("cus_", "pi_", "ch_", "sub_", "price_", "prod_", "evt_", "acct_", "dpl_", "prj_", "team_"),
    *("user_", "org_", "org-", "proj_", "pk_", "age1"),
)
_PUBLIC_LEADS = ("SHA256:", "h1:", ";base64,", "MD5:")
_PUBLIC_NAMES = "id ids etag digest checksum integrity hash sha fingerprint cursor nonce ray"


def find(scan: Scan) -> list[Span]:
    spans = []
    for at, word in scan.long_words:
        if len(word) >= _MIN_CHARS:
            for offset, token in _tokens((scan.text[at - 1 : at] or " ") + word):
                start = at - 1 + offset
                if not _is_public(scan.text, start, token):
                    spans.append((start, start + len(token), "high-entropy"))
    return spans


@cached
def _tokens(text: str) -> list[tuple[int, str]]:
    """Of a word with the one character before it, each with its start in that text."""
    at, word = 1, text[1:]
    if text.endswith("\\", 0, at) and word[0] in "nt":
        at, word = at + 1, word[1:]
    name = word.rstrip("=").rpartition("=")[0]
    if name and not any(map(_is_random, split_outside(name, BASE64_URL))):
        at, word = at + len(name) + 1, word[len(name) + 1 :]
    word = word.rstrip(".")
    if len(word) >= _MIN_CHARS and is_base64(word) and ("/" not in word or not _has_folder(word)):
        return [(at, word)]
    is_url = word.startswith("//") or text.endswith(":", 0, at)
    is_file = "/" in word or text.endswith("\\", 0, at) or _has_extension(word)
    if is_file and not is_url:
        return []
    found, offset = [], 0
    for piece in split_outside(word, BASE64_URL + "+="):
        offset = word.find(piece, offset)
        if _is_random(piece):
            found.append((at + offset, piece))
        offset += len(piece)
    if len(found) == 1 and not is_url and "." in word and oddness(word) >= 0.5:
        return [(at, word)]
    return found


def _has_folder(word: str) -> bool:
    return any(
        len(part) >= 3 and part.isalpha() and part[1:].islower() and oddness(part) == 0
        for part in word.split("/")[:2]
    )


def _has_extension(word: str) -> bool:
    _, dot, extension = word.rpartition(".")
    return bool(dot) and len(extension) <= 5 and extension.islower()


def _is_random(piece: str) -> bool:
    if len(piece) < _MIN_CHARS:
        return False
    runs = split_outside(piece[:256], ALPHANUMERIC)
    rest = [run for run in runs if not is_hex(run)]
    longest = max(rest, key=len, default="")
    if longest.islower() or longest.isupper():
        return (
            len(longest) >= _MIN_ONE_CASE_CHARS
            and oddness(longest) >= 0.4
            and not is_hex(longest[2:])
        )
    if len(longest) >= _MIN_CHARS:
        return oddness(longest) >= 0.42
    return len(longest) >= 8 and sum(map(len, rest)) >= _MIN_CHARS and oddness(piece) >= 0.5


def _is_public(text: str, start: int, token: str) -> bool:
    if token.startswith(_PUBLIC_PREFIXES) or text.endswith(_PUBLIC_LEADS, 0, start):
        return True
    if "_kwD" in token[:10]:  # a GitHub node id
        return True
    previous = words_of(line_before(text, start)[-24:])
    if previous[-2:] in (["public", "key"], ["request", "id"]):
        return True
    return (
        bool(previous) and previous[-1] in _PUBLIC_NAMES.split() and previous[-2:-1] != ["session"]
    )
