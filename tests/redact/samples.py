"""Texts that hold a secret, and near misses that hold none.

In a sample, `«kind»` stands for a fake secret that the method of `Fakes` of that name draws.
"""

import re

from oncebitten.redact import DEFAULT, holds_placeholder
from tests.support.fakes import Fakes, leaks

BEFORE = "Starting the deployment\n"
AFTER = "\nError: the request was refused (status 401)"


def fill(sample: str, seed: int = 0) -> tuple[str, list[str]]:
    """The sample's text, and the secrets that were put in it."""
    fakes, secrets = Fakes(f"{seed}{sample}"), []

    def draw(slot: re.Match[str]) -> str:
        method, _, count = slot[1].partition(" ")
        secrets.append(getattr(fakes, method)(*map(int, count.split())))
        return secrets[-1]

    return re.sub("«(.+?)»", draw, sample), secrets


def assert_removed(sample: str, seeds: int = 3) -> None:
    """Alone and inside other text, as text and as a command."""
    for seed in range(seeds):
        text, secrets = fill(sample, seed)
        surrounded = DEFAULT.text(BEFORE + text + AFTER)
        assert surrounded.startswith(BEFORE)
        assert surrounded.endswith(AFTER)
        for redacted in (DEFAULT.text(text), DEFAULT.command(text), surrounded):
            assert holds_placeholder(redacted)
            assert not any(leaks(secret, redacted) for secret in secrets), redacted
        assert DEFAULT.text(surrounded) == surrounded


def assert_kept(near_miss: str) -> None:
    text, _ = fill(near_miss)
    assert DEFAULT.text(text) == text


def redacted(sample: str) -> str:
    return DEFAULT.text(fill(sample)[0])
