"""Choose the head and tail of a long output.

Each is read with a margin beyond its cut, so the rules see the whole of a secret that crosses it.
"""

from __future__ import annotations

from oncebitten.diagnose.redact.characters import TOKEN, run_end
from oncebitten.text.clean import clean

# More than a 4096-bit key in PEM, from header to footer.
MARGIN_CHARS = 4096
# Kept clear of a window's blind edge even when cleaning has shrunk the margin.
_GUARD_CHARS = 256
_MARKER_CHARS = 48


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
