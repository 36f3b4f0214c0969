"""Tell random strings from names.

Shannon entropy can't: `AbstractSingletonProxyFactoryBean` scores as high as a key of its length.
Counting the neighbours that words never have can.
"""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.redact.characters import ALPHANUMERIC, DIGITS, split_outside

# Each letter, then those that commonly follow it. They make 97% of the pairs in the words of
# Python's standard library, and 40% of all possible pairs.
_COMMON_PAIRS = (
    "abcdfgiklmnprstuvxy baceijlorsuy cacehiklortu dadeilorsu eabcdefgilmnpqrstvwxy faefilortu "
    "gaehilnorsu haeiort iabcdefgklmnoprstvxz jeos keis ladefilopstuy mabeimopsu "
    "nacdefgiklnostuvy oabcdefgiklmnoprstuvw paeiloprstuy qu racdefgiklmnorstuwy sacehiklopstuy "
    "tacdefhiloprstuwy uabcdefgilmnprst vaei waehinors xaceipt yipst ze"
)
_FOLLOWERS = {row[0]: row[1:] for row in _COMMON_PAIRS.split()}
_HEX = DIGITS + "abcdefABCDEF"
_MAX_JUDGED_CHARS = 256


@cached
def oddness(text: str) -> float:
    """The share of neighbouring letters and digits that are unusual in a name.

    Identifiers stay under 0.25 or so; random letters and digits come to about 0.7.
    """
    odd, pairs = 0.0, 0
    for run in split_outside(text[:_MAX_JUDGED_CHARS], ALPHANUMERIC):
        pairs += len(run) - 1
        for left, right in zip(run, run[1:], strict=False):  # noqa: RUF007
            if left.isdigit() or right.isdigit():
                odd += left.isdigit() != right.isdigit()
            elif left.islower() and right.isupper():
                odd += 0.7
            else:
                odd += right.lower() not in _FOLLOWERS[left.lower()]
    return odd / pairs if pairs else 0.0


def is_hex(text: str) -> bool:
    """True of UUIDs too."""
    return bool(text) and not text.strip(_HEX + "-")


def looks_generated(text: str, min_chars: int = 16) -> bool:
    """Whether it may be a key, a hash or a random id. Only its context can say which."""
    if len(text) < min_chars:
        return False
    runs = split_outside(text[:_MAX_JUDGED_CHARS], ALPHANUMERIC)
    if is_hex(text):
        return bool(text.strip(DIGITS + "-")) and len(set(text)) > 4
    return (oddness(text) >= 0.36 and any(len(run) >= 4 for run in runs)) or any(
        len(run) >= 16 and (is_hex(run) or oddness(run) >= 0.36) and not run.isdigit()
        for run in runs
    )
