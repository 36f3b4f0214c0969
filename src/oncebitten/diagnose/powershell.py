"""Put each of PowerShell's errors on one line, as `NAME : message`.

Version 5 wraps the message and follows it with its place. Version 7 draws it under the source.

Its messages are known in English only. Its commands are split as bash would split them, so the
failing part of a long script may not be found.
"""

from __future__ import annotations

from oncebitten.core.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

_WRAPPED = regex(
    r"(?m)^(?P<name>\S{1,200}) : (?P<message>.{1,1000}(?:\n.{1,1000}){0,4}?)\n"
    r"At .{1,400} char:\d{1,6}$(?P<rest>(?:\n *+\+ .*+){0,8})"
)
_DRAWN = regex(
    r"(?m)^(?>(?P<name>\S{1,200}):.{0,400}\n)Line \|\n {0,4}\d{1,6} \|.*+\n {4,7}\|[ ~]*+"
    r"(?P<message>(?:\n {4,7}\| .*+){1,8})(?P<rest>)"
)


def flattened(output: str) -> str:
    """Every line keeps its number."""
    if " char:" in output:
        output = _WRAPPED.sub(_on_one_line, output)
    return _DRAWN.sub(_on_one_line, output) if "\nLine |\n" in output else output


def _on_one_line(error: Match[str]) -> str:
    lines = [line.strip().removeprefix("| ") for line in error["message"].strip().split("\n")]
    # What a program wrote to stderr is its own error, which PowerShell only passes on.
    signature = "" if "NativeCommandError" in error["rest"] else f"{error['name']} : "
    return signature + " ".join(lines) + "\n" * error[0].count("\n")
