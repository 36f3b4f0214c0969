"""Fake secrets, drawn at run time so that no file of the repository looks like a leak."""

import base64
import json
import random
import string
import textwrap

ALPHANUMERIC = string.ascii_letters + string.digits
# A shorter run of a secret's characters could be there by chance.
LEAK_CHARS = 8


class Fakes:
    """The same seed gives the same secrets."""

    def __init__(self, seed: int | str = 0) -> None:
        self._random = random.Random(seed)

    def chars(self, count: int, alphabet: str = ALPHANUMERIC) -> str:
        return "".join(self._random.choices(alphabet, k=count))

    def hex(self, count: int = 32) -> str:
        return self.chars(count, "0123456789abcdef")

    def uuid(self) -> str:
        return "-".join(self.hex(count) for count in (8, 4, 4, 4, 12))

    def base64(self, byte_count: int = 30) -> str:
        return base64.b64encode(self._random.randbytes(byte_count)).decode()

    def word(self) -> str:
        """Pronounceable, so that only its context can give it away."""
        return "".join(self.chars(1, "bdlmnprst") + self.chars(1, "aeio") for _ in range(6))

    def password(self) -> str:
        return self.word().capitalize() + self.chars(2, string.digits)

    def github_token(self) -> str:
        return "ghp" + "_" + self.chars(36)

    def aws_access_key(self) -> str:
        return "AK" + "IA" + self.chars(16, string.ascii_uppercase + "234567")

    def jwt(self) -> str:
        claims = ({"alg": "HS256"}, {"sub": self.chars(12)})
        parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in claims]
        return ".".join([*(part.rstrip("=") for part in parts), self.chars(43)])

    def key_lines(self, byte_count: int = 400) -> list[str]:
        return textwrap.wrap(self.base64(byte_count), 64)

    def private_key(self, byte_count: int = 400) -> str:
        return "\n".join([armour("BEGIN"), *self.key_lines(byte_count), armour("END")])


def armour(edge: str, label: str = "RSA PRIVATE KEY") -> str:
    """The line that opens or closes a PEM block."""
    return f"-----{edge} {label}-----"


def leaks(secret: str, text: str) -> bool:
    """Whether any telling part of the secret is in the text."""
    starts = range(max(len(secret) - LEAK_CHARS, 0) + 1)
    return any(secret[start : start + LEAK_CHARS] in text for start in starts)
