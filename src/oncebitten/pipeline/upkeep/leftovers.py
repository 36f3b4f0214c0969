"""Secrets that today's rules find in stored text, and so remove wherever else they were copied."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.redact.placeholders import HIDDEN, hide_placeholders
from oncebitten.model.settings import Settings

#: A shorter run could be there by chance.
_MIN_CHARS = 8


def removed_from(before: str, after: str) -> Iterator[str]:
    """What the placeholders stand for, where it is unlike a word, a number or a path."""
    before, at = hide_placeholders(before), 0
    for kept, following in pairwise(re.split(f"{HIDDEN}+", hide_placeholders(after))):
        start = before.find(kept, at)
        end = before.find(following, start + len(kept) + 1) if following else len(before)
        if min(start, end) < 0:
            return
        value, at = before[start + len(kept) : end].strip(HIDDEN), end
        is_plain = value.isdigit() or not any(map(str.isdigit, value)) or value[:1] in "/~.$"
        if len(value) >= _MIN_CHARS and not is_plain and HIDDEN not in value and " " not in value:
            yield value


def knowing(secrets: Iterable[str], settings: Settings) -> Redactor:
    """A project's redactor, which also removes these: whole, or cut short with an ellipsis."""
    longest_first = sorted(secrets, key=len, reverse=True)
    forms = [
        rf"{re.escape(secret)}|{re.escape(secret[:_MIN_CHARS])}[^\s…]{{0,{len(secret)}}}(?=…)"
        for secret in longest_first
    ]
    echoes = [f"(?i:{'|'.join(forms)})"] if forms else []
    return Redactor(
        [*settings.custom_patterns, *echoes], settings.keep_env, settings.keep_harmless_values
    )
