"""A redactor for thousands of short texts. It finds just what the hook's does, in half the time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache

import ahocorasick  # type: ignore[import-not-found]

from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.redact.redactor import RULES
from oncebitten.diagnose.redact.scan import Scan, Span
from oncebitten.model.settings import Settings

_MAX_KEPT_CHARS = 500
_MAX_KEPT = 2000


def redactor_of(settings: Settings) -> Redactor:
    """The same one for the same rules, since diagnoses are kept by their redactor."""
    return _kept_redactor(tuple(settings.custom_patterns), tuple(settings.keep_env))


class BulkRedactor(Redactor):
    def __init__(self, custom_patterns: Sequence[str] = (), keep_env: Sequence[str] = ()) -> None:
        super().__init__(custom_patterns, keep_env)
        #: A report's command and error are each looked at beside several other texts.
        self._innocent: set[tuple[str, bool]] = set()

    def _apply_rules(self, scan: Scan) -> list[Span]:
        key = scan.written, scan.is_command
        if key in self._innocent:
            return []
        spans = super()._apply_rules(_IndexedScan(scan))
        if not spans and len(scan.written) <= _MAX_KEPT_CHARS:
            if len(self._innocent) >= _MAX_KEPT:
                self._innocent.clear()
            self._innocent.add(key)
        return spans


_kept_redactor = lru_cache(maxsize=64)(BulkRedactor)


class _IndexedScan(Scan):
    """It looks for the keywords of all the rules in one pass."""

    def __init__(self, scan: Scan) -> None:
        vars(self).update(vars(scan))
        self._indexed, automaton = _index()
        self._held = {one for _, lists in automaton.iter(self._lines) for one in lists}

    def holds_any(self, keywords: str) -> bool:
        if keywords in self._indexed:
            return keywords in self._held
        return super().holds_any(keywords)


class _Listener(Scan):
    """It holds nothing, and notes what it is asked for."""

    def __init__(self) -> None:
        super().__init__("")
        self.asked: set[str] = set()

    def holds_any(self, keywords: str) -> bool:
        self.asked.add(keywords)
        return False


@cache
def _index() -> tuple[frozenset[str], ahocorasick.Automaton]:
    """The rules' lists of keywords, and what gives for each keyword the lists that have it."""
    listener, automaton = _Listener(), ahocorasick.Automaton()
    for rule in RULES:
        rule.find(listener)
    indexed = frozenset(one for one in listener.asked if all(one.split("|")))
    for keywords in indexed:
        for word in keywords.split("|"):
            automaton.add_word(word, (*automaton.get(word, ()), keywords))
    automaton.make_automaton()
    return indexed, automaton
