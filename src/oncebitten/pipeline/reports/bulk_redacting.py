"""A redactor for thousands of short texts. It remembers those that hold no secret."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.redact.scan import Scan, Span
from oncebitten.model.settings import Settings

_MAX_KEPT_CHARS = 500
_MAX_KEPT = 2000


def redactor_of(settings: Settings) -> Redactor:
    """The same one for the same rules, since diagnoses are kept by their redactor."""
    lists = tuple(settings.custom_patterns), tuple(settings.keep_env)
    return _kept_redactor(*lists, settings.keep_harmless_values)


class BulkRedactor(Redactor):
    def __init__(
        self,
        custom_patterns: Sequence[str] = (),
        keep_env: Sequence[str] = (),
        keep_harmless_values: bool = True,
    ) -> None:
        super().__init__(custom_patterns, keep_env, keep_harmless_values)
        #: A report's command and error are each looked at beside several other texts.
        self._innocent: set[tuple[str, bool]] = set()

    def _apply_rules(self, scan: Scan) -> list[Span]:
        key = scan.written, scan.is_command
        if key in self._innocent:
            return []
        spans = super()._apply_rules(scan)
        if not spans and len(scan.written) <= _MAX_KEPT_CHARS:
            if len(self._innocent) >= _MAX_KEPT:
                self._innocent.clear()
            self._innocent.add(key)
        return spans


_kept_redactor = lru_cache(maxsize=64)(BulkRedactor)
