"""Run the rules over a text, a command, or a command and its output.

Modules that most failures never need are imported where they are used: each costs the hook time.
"""

from __future__ import annotations

from oncebitten.diagnose.redact import cap
from oncebitten.diagnose.redact.rules import (
    arguments,
    http,
    keys,
    named,
    statements,
    unknown,
    vendors,
)
from oncebitten.diagnose.redact.scan import Scan
from oncebitten.text.clean import clean
from oncebitten.text.regex import regex
from oncebitten.text.sieve import sieve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from oncebitten.diagnose.redact.scan import Span
    from oncebitten.model.settings import Settings

RULES = (*vendors.SHAPED, *keys.RULES, *http.RULES, *arguments.RULES, *statements.RULES)
_rules_for = sieve(RULES, lambda rule: rule.words.split("|"))
_MAX_PASSES = 8


class Redactor:
    """`custom_patterns` are regular expressions whose whole match is removed.

    A variable in `keep_env` keeps its value, unless a rule finds a secret there.
    """

    def __init__(self, custom_patterns: Sequence[str] = (), keep_env: Sequence[str] = ()) -> None:
        self._custom = [regex(pattern) for pattern in custom_patterns]
        self._keep_env = frozenset(keep_env)

    @staticmethod
    def of(settings: Settings) -> Redactor:
        """The shared one where that will do, since what is redacted is cached by redactor."""
        is_special = settings.custom_patterns or settings.keep_env
        return Redactor(settings.custom_patterns, settings.keep_env) if is_special else DEFAULT

    def text(self, text: str) -> str:
        """Clean and redact any text: a task, an edit, a correction, a URL."""
        return self._settled(clean(text))

    def command(self, command: str) -> str:
        """Clean and redact a command line, which then splits into the same parts and words."""
        return self._settled(clean(command), is_command=True)

    def call(self, command: str, output: str, max_output_chars: int = 8000) -> tuple[str, str]:
        """Clean and redact a command and its output, each knowing the other's secrets.

        Long output is cut to its head and tail, and its middle is never read.
        """
        scans = [Scan(clean(command), is_command=True)]
        scans += map(Scan, cap.windows(output, max_output_chars))
        given, head, *tail = zip(scans, self._find(scans), strict=True)
        command = self._redacted(*given)
        if tail:
            ends = (
                self._redacted(*head, end=cap.head_end(scans[1].written, max_output_chars)),
                self._redacted(*tail[0], start=cap.tail_start(scans[2].written, max_output_chars)),
            )
            total_chars = len(output)
        else:
            output = self._redacted(*head)
            if len(output) <= max_output_chars:
                return command, output
            ends, total_chars = (output, output), len(output)
        return command, self._settled(cap.join(*ends, total_chars, max_output_chars))

    def _redacted(
        self, scan: Scan, spans: list[Span], start: int = 0, end: int | None = None
    ) -> str:
        text = scan.replace(spans, start, end)
        return self._settled(text, is_command=scan.is_command) if spans else text

    def _settled(self, text: str, *, is_command: bool = False) -> str:
        """Redact until nothing changes: a placeholder can alter how the text around it reads."""
        for _ in range(_MAX_PASSES):
            scan = Scan(text, is_command=is_command)
            [spans] = self._find([scan])
            if not spans:
                break
            text = scan.replace(spans)
        return text

    def _find(self, scans: list[Scan]) -> list[list[Span]]:
        """The merged spans of each text, with the echoes of any secret that one of them holds."""
        found = [self._apply_rules(scan) for scan in scans]
        if not any(found):
            return found
        from oncebitten.diagnose.redact import echoes
        from oncebitten.diagnose.redact.commands import keep_shape

        secrets: dict[str, str] = {}
        for scan, spans in zip(scans, found, strict=True):
            secrets = echoes.secrets_in(scan, spans) | secrets
        merged = []
        for scan, spans in zip(scans, found, strict=True):
            spans = scan.merge(spans + echoes.find(scan, secrets))
            merged.append(keep_shape(scan, spans) if scan.is_command else spans)
        return merged

    def _apply_rules(self, scan: Scan) -> list[Span]:
        """In order of how well each names the kind, which decides between equal spans."""
        if not scan.text:
            return []
        spans = keys.find(scan) + vendors.find(scan)
        if "=" in scan.text:
            from oncebitten.diagnose.redact.rules import variables

            spans += variables.find(scan, self._keep_env) + http.find_cookies(scan)
        if mentions := named.mentions(scan):
            from oncebitten.diagnose.redact.rules import fields, prose

            spans += fields.find(scan, mentions) + prose.find(scan, mentions)
        for rule in _rules_for(scan.lines):
            spans += rule.find(scan)
        spans += statements.find_kubernetes_secrets(scan) + unknown.find(scan)
        for pattern in self._custom:
            spans += [(*match.span(), "custom") for match in pattern.finditer(scan.text)]
        return spans


DEFAULT = Redactor()
