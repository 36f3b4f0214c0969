"""SHA-256 without `hashlib`, which loads OpenSSL: that takes longer than a whole diagnosis."""

from __future__ import annotations

import sys

try:
    _sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    _sha256 = __import__("hashlib").sha256


def digest(text: str) -> str:
    found: str = _sha256(text.encode("utf-8", "replace")).hexdigest()
    return found


def short_id(*parts: str) -> str:
    return digest("\0".join(parts))[:16]
