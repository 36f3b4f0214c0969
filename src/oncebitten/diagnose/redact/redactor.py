"""Run the rules over a text, a command, or a command and its output."""

from __future__ import annotations

from oncebitten.diagnose.redact.placeholders import placeholder
from oncebitten.text.clean import clean
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Sequence

_ASSIGNMENT = regex(r"\b([A-Z][A-Z0-9_]{0,80})=[\w/.:@+-]{1,4096}")
_RULES = (
    ("github-token", "gh", regex(r"\bgh[pousr]_\w{20,255}")),
    ("aws-access-key", "AKIA", regex(r"\bAKIA[A-Z0-9]{16}")),
    ("api-key", "sk-", regex(r"\bsk-[\w-]{20,255}")),
    ("password", "://", regex(r"(?<=:)[^\s:/@\[\]]{1,255}(?=@)")),
)


class Redactor:
    def __init__(self, custom_patterns: Sequence[str] = (), keep_env: Sequence[str] = ()) -> None:
        self._custom = [regex(pattern) for pattern in custom_patterns]
        self._keep_env = frozenset(keep_env)

    def text(self, text: str) -> str:
        text = clean(text)
        if "=" in text:
            text = _ASSIGNMENT.sub(self._assignment, text)
        for kind, keyword, pattern in _RULES:
            if keyword in text:
                text = pattern.sub(placeholder(kind), text)
        for pattern in self._custom:
            text = pattern.sub(placeholder("custom"), text)
        return text

    def command(self, command: str) -> str:
        return self.text(command)

    def call(self, command: str, output: str, max_output_chars: int = 8000) -> tuple[str, str]:
        output = self.text(output)
        if len(output) > max_output_chars:
            half = max_output_chars // 2 - 30
            head, tail = output[:half].rpartition("\n")[0], output[-half:].partition("\n")[2]
            left_out = len(output) - len(head) - len(tail)
            output = f"{head}\n[… {left_out} characters left out …]\n{tail}"
        return self.command(command), output

    def _assignment(self, match: re.Match[str]) -> str:
        return match[0] if match[1] in self._keep_env else f"{match[1]}={placeholder('value')}"


DEFAULT = Redactor()
