"""A cautious count of a text's tokens, without a tokenizer. Light.

A quarter of the length is far too low for commands and errors, where each mark is a token.
"""

from __future__ import annotations

from oncebitten.core.cache import cached

#: Each character's kind: vowel, consonant, capital, digit, space or mark.
_KINDS = dict.fromkeys(range(128), ".") | {
    ord(char): kind
    for kind, chars in (
        ("a", "aeiouy"),
        ("b", "bcdfghlmnprstw"),
        ("x", "jkqvxz"),
        ("B", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
        (" ", " "),
    )
    for char in chars
}
_NO_LETTERS = dict.fromkeys((ord("."), *range(128, 256)), " ")


def estimate_tokens(text: str) -> int:
    kinds = text.encode().decode("latin-1").translate(_KINDS)
    letters = kinds.translate(_NO_LETTERS)
    others = letters.count(" ") - kinds.count(" ") + kinds.count("  ") * 2
    return others + sum(map(_of_word, letters.split()))


@cached
def _of_word(kinds: str) -> int:
    """A word is one token or two. Letters that make no word come apart into pairs."""
    capitals = kinds.count("B", 1)
    odd = kinds.count("x") + kinds.replace("x", "b").count("bbb") + kinds.count("aaa")
    if odd > 1 or "a" not in kinds or len(kinds) > 14:
        return 1 + len(kinds) * (3 if capitals else 2) // (4 if capitals else 3)
    return 1 + len(kinds) // 5 + odd + capitals
