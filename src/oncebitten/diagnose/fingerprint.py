"""The identity of an error: what two failures share when they have one cause."""

from __future__ import annotations

from oncebitten.core.digest import digest

#: Raise it whenever a change to the rules or the masks regroups errors that users have stored.
VERSION = 2


def fingerprint(error_class: str, template: str, extension: str = "") -> str:
    """Hash an error's class, its masked message and the extension of the file that caused it."""
    # One short commit id in 27 is all digits, and can't be told from a number.
    text = "\n".join((error_class, template.replace("<HASH>", "<N>"), extension))
    return f"sha256:{digest(text)}"
