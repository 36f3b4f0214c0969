"""Run the rules over a text, a command, or a command and its output.

Modules that most failures never need are imported where they are used: each costs the hook time.
"""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.core.regex import regex
from oncebitten.core.text import clean
from oncebitten.redact import foreign_names
from oncebitten.redact.characters import TOKEN, run_end
from oncebitten.redact.rules import arguments, http, keys, named, statements, unknown, vendors
from oncebitten.redact.scan import SIEVES, Scan
from oncebitten.redact.secret_programs import may_take_a_secret

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from oncebitten.core.settings import Settings
    from oncebitten.redact.scan import Span

RULES = (*vendors.SHAPED, *keys.RULES, *http.RULES, *arguments.RULES, *statements.RULES)
_rules_for = SIEVES.add(RULES, lambda rule: rule.words.split("|"))
_MAX_PASSES = 8
_MAX_KEPT_VALUES, _MAX_KEPT_VALUE_CHARS = 50, 300

# More than a 4096-bit key in PEM, from header to footer.
MARGIN_CHARS = 4096
# Kept clear of a window's blind edge even when cleaning has shrunk the margin.
_GUARD_CHARS = 256
_MARKER_CHARS = 48


class Redactor:
    """`custom_patterns` are regular expressions whose whole match is removed.

    A variable in `keep_env` keeps its value, unless a rule finds a secret there.
    """

    def __init__(
        self,
        custom_patterns: Sequence[str] = (),
        keep_env: Sequence[str] = (),
        keep_harmless_values: bool = True,
    ) -> None:
        self._rules = custom_patterns, keep_env
        self._custom = [regex(pattern) for pattern in custom_patterns]
        self._keep_env, self._keep_harmless_values = frozenset(keep_env), keep_harmless_values
        #: Whether a variable keeps its value. Only a redactor for advice has this test.
        self._keeps: Callable[[str, str], bool] | None = None
        self._for_advice: dict[bool, Redactor] = {}
        self._texts = cached(lambda text: self._settled(clean(text)))
        self._commands = cached(lambda command: self._settled(clean(command), is_command=True))

    @staticmethod
    def of(settings: Settings) -> Redactor:
        """The shared one where that will do, since what is redacted is cached by redactor."""
        rules = settings.custom_patterns, settings.keep_env, settings.keep_harmless_values
        return Redactor(*rules) if rules[0] or rules[1] or not rules[2] else DEFAULT

    def for_advice(self, *, by_person: bool = False) -> Redactor:
        """One for a fix or a correction, in which the value of a variable is often the point.

        It keeps a value whose form can't be a secret's; of a person's, any that looks like none.
        """
        if self._keep_harmless_values and by_person not in self._for_advice:
            from oncebitten.redact import kept_values

            passes = kept_values.is_no_secret if by_person else kept_values.cannot_be_secret
            keeping = type(self)(*self._rules)
            keeping._keeps = lambda name, value: passes(name, value) and self._is_clean(value)
            self._for_advice[by_person] = keeping
        return self._for_advice.get(by_person, self)

    def _is_clean(self, value: str) -> bool:
        return len(value) <= _MAX_KEPT_VALUE_CHARS and self.text(value) == value

    def text(self, text: str) -> str:
        """Clean and redact any text: a task, an edit, a correction, a URL."""
        return self._texts(text)

    def command(self, command: str) -> str:
        """Clean and redact a command line, which then splits into the same parts and words."""
        return self._commands(command)

    def call(self, command: str, output: str, max_output_chars: int = 8000) -> tuple[str, str]:
        """Clean and redact a command and its output, each knowing the other's secrets.

        Long output is cut to its head and tail, and its middle is never read.
        """
        scans = [Scan(clean(command), is_command=True)]
        scans += map(Scan, windows(output, max_output_chars))
        given, head, *tail = zip(scans, self._find(scans), strict=True)
        command = self._redacted(*given)
        if tail:
            ends = (
                self._redacted(*head, end=head_end(scans[1].written, max_output_chars)),
                self._redacted(*tail[0], start=tail_start(scans[2].written, max_output_chars)),
            )
            total_chars = len(output)
        else:
            output = self._redacted(*head)
            if len(output) <= max_output_chars:
                return command, output
            ends, total_chars = (output, output), len(output)
        return command, self._settled(join(*ends, total_chars, max_output_chars))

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
        from oncebitten.redact import continuations, echoes
        from oncebitten.redact.commands import keep_shape

        for output in scans[1:]:
            found[0] = found[0] + continuations.refused(scans[0], found[0], output)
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
        spans, values = keys.find(scan) + vendors.find(scan), []
        if "=" in scan.text:
            from oncebitten.redact.rules import variables

            values = variables.find(scan, self._keep_env)
            spans += values + http.find_cookies(scan)
        if foreign_names.may_hold_one(scan):
            from oncebitten.redact.rules import foreign

            spans += foreign.find(scan)
        elif mentions := named.mentions(scan):
            from oncebitten.redact.rules import fields, prose

            spans += fields.find(scan, mentions) + prose.find(scan, mentions)
        for rule in _rules_for(scan.lines):
            spans += rule.find(scan)
        if may_take_a_secret(scan.lines, is_command=scan.is_command):
            from oncebitten.redact.rules import invocations

            spans += invocations.find(scan)
        spans += statements.find_kubernetes_secrets(scan) + unknown.find(scan)
        if spans:
            from oncebitten.redact import continuations

            spans += continuations.extended(scan, spans)
        for pattern in self._custom:
            spans += [(*match.span(), "custom") for match in pattern.finditer(scan.text)]
        return self._without_kept(scan, spans, values) if values else spans

    def _without_kept(self, scan: Scan, spans: list[Span], values: list[Span]) -> list[Span]:
        """Less those of the variables' `values` that pass, and that no other rule has touched."""
        if not self._keeps:
            return spans
        from oncebitten.redact.rules.variables import name_of_value

        others, kept = list(spans), set()
        for span in values[:_MAX_KEPT_VALUES]:
            others.remove(span)
        secrets = {scan.text[start:end] for start, end, _ in others}
        for start, end, kind in values[:_MAX_KEPT_VALUES]:
            value = scan.text[start:end]
            is_touched = value in secrets or any(one[0] < end and start < one[1] for one in others)
            if not is_touched and self._keeps(name_of_value(scan.text, start), value):
                kept.add((start, end, kind))
        return [span for span in spans if span not in kept]


DEFAULT = Redactor()


# Choose the head and tail of a long output.
#
# Each is read with a margin beyond its cut, so the rules see the whole of a secret that crosses it.


def windows(output: str, max_chars: int) -> list[str]:
    """The whole output if it is short enough to read, else its two ends. Cleaned."""
    size = max_chars // 2 + MARGIN_CHARS
    if len(output) <= 2 * size:
        return [clean(output)]
    if "\0" in output[:size]:
        return [clean(output[:size])]
    return [clean(output[:size]), clean(output[-size:])]


def head_end(window: str, max_chars: int) -> int:
    whole_words = len(window.rstrip(TOKEN + "."))
    return min(
        _head_end(window, _share(max_chars)), _head_end(window, max(whole_words - _GUARD_CHARS, 0))
    )


def tail_start(window: str, max_chars: int) -> int:
    first_safe = run_end(window, 0, TOKEN + ".") + _GUARD_CHARS
    return _tail_start(window, min(_share(max_chars), max(len(window) - first_safe, 0)))


def join(head: str, tail: str, total_chars: int, max_chars: int) -> str:
    """Both must be redacted already: placeholders may have made them longer than their share."""
    share = _share(max_chars)
    head, tail = head[: _head_end(head, share)], tail[_tail_start(tail, share) :]
    left_out = max(total_chars - len(head) - len(tail), 1)
    return "\n".join(filter(None, (head, f"[… {left_out} characters left out …]", tail)))


def _share(max_chars: int) -> int:
    return max(max_chars - _MARKER_CHARS, 0) // 2


def _head_end(text: str, max_chars: int) -> int:
    """The end of the last whole line that fits or, if that wastes most of the room, a word's."""
    if len(text) <= max_chars:
        return len(text)
    line_end = text.rfind("\n", 0, max_chars + 1)
    if line_end >= max_chars // 4:
        return line_end
    return _outside_placeholder(text, max_chars)[0]


def _tail_start(text: str, max_chars: int) -> int:
    if len(text) <= max_chars:
        return 0
    earliest = len(text) - max_chars
    line_end = text.find("\n", earliest - 1, len(text) - max_chars // 4)
    return line_end + 1 if line_end >= 0 else _outside_placeholder(text, earliest)[1]


def _outside_placeholder(text: str, at: int) -> tuple[int, int]:
    """The nearest places to cut, before and after `at`, that leave a placeholder whole."""
    start = text.rfind("[", max(at - _MARKER_CHARS, 0), at)
    end = text.find("]", max(start, 0), at + _MARKER_CHARS) + 1
    return (start, end) if start >= 0 and end > at else (at, at)
