"""Keep a redacted command in the shape of the original: the same parts, stages and words."""

from __future__ import annotations

from oncebitten.redact.characters import TOKEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

_SYNTAX = " \t\n'\"`\\;&|<>(){}#"
_NEVER_SYNTAX = TOKEN + ".:,@%~"


def keep_shape(scan: Scan, merged: list[Span]) -> list[Span]:
    """The same spans or, if they would take shell syntax with them, the pieces between it."""
    if not any(scan.text[start:end].strip(_NEVER_SYNTAX) for start, end, _ in merged):
        return merged
    if _shape(scan.replace(merged)) == _shape(scan.written):
        return merged
    return scan.merge([piece for span in merged for piece in _between_syntax(scan.text, *span)])


def _shape(command: str) -> list[list[tuple[int, int]]]:
    from oncebitten.core import shell

    # With a line added, a quote or a here-document that was left open shows as a missing part.
    return [
        [(len(leaf.assignments + leaf.words), len(leaf.redirects)) for leaf in part.leaves()]
        for part in shell.split(command) + shell.split(command + "\n:")
    ]


def _between_syntax(text: str, start: int, end: int, kind: str) -> list[Span]:
    pieces = []
    for at in range(start, end):
        if text[at] in _SYNTAX or text.startswith(("$(", "${", "$'"), at):
            pieces.append((start, at, kind))
            start = at + 1
    return [*pieces, (start, end, kind)]
