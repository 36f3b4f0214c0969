"""Write a capture as Markdown with YAML front matter. Light."""

from __future__ import annotations

import os
import time

from oncebitten.core.files import write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.capture import Capture

FORMAT = 1
#: In the order in which they are written. `correction` is always there, for a person to fill in.
FIELDS = (
    "id",
    "captured_at",
    "command",
    "full_chain",
    "failed_at",
    "exit_code",
    "masked",
    "fingerprint",
    "fingerprint_version",
    "tool",
    "project",
    "project_name",
    "project_root",
    "working_dir",
    "client",
    "agent",
    "session_id",
    "call_id",
    "suggestion",
    "correction",
    "corrected_by",
    "corrected_at",
    "correction_scope",
)
TIME_FIELDS = ("captured_at", "corrected_at")
_ALWAYS_WRITTEN = ("command", "full_chain", "failed_at", "exit_code", "correction")
IGNORE_CAPTURES = b"/.gitignore\n/learning-*\n/.learning-*\n"
ERROR_HEADING = "## Error Output"
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def write(folder: str, capture: Capture) -> str:
    """Write a new capture, and return its path. The name is unique, so no lock is needed."""
    ignore_file = os.path.join(folder, ".gitignore")
    if not os.path.lexists(ignore_file) and _is_unused(folder):
        # Output is for this machine alone until a person decides to share it.
        write_whole(ignore_file, IGNORE_CAPTURES)
    moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime(capture.captured_at))
    path = os.path.join(folder, f"learning-{moment}-{capture.id[:6]}.md")
    while os.path.lexists(path):
        path = os.path.join(folder, f"learning-{moment}-{os.urandom(3).hex()}.md")
    write_whole(path, render(capture).encode())
    return path


def _is_unused(folder: str) -> bool:
    """Whether the folder is missing, or has only dot files, such as a failed writer's draft."""
    if not os.path.isdir(folder):
        return True
    with os.scandir(folder) as entries:
        return all(entry.name.startswith(".") for entry in entries)


def render(capture: Capture) -> str:
    lines = [line for name in FIELDS for line in field_lines(name, getattr(capture, name))]
    # The fence is longer than any run of backticks inside it.
    length = 3
    while "`" * length in capture.error:
        length *= 2
    fence = "`" * length
    return "\n".join(
        [
            "---",
            f"format: {FORMAT}",
            *lines,
            "---",
            "",
            ERROR_HEADING,
            "",
            fence,
            capture.error,
            fence,
            "",
        ]
    )


def field_lines(name: str, value: object) -> list[str]:
    """A field's line of front matter, or none if it is left out when empty."""
    if value in ("", None) and name not in _ALWAYS_WRITTEN:
        return []
    if name in TIME_FIELDS and isinstance(value, int | float):
        # The fraction is rounded alone, as `datetime` does for the database's copy.
        seconds, micros = divmod(int(value) * 1_000_000 + round(value % 1 * 1e6), 1_000_000)
        value = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{micros:06}Z"
    return [f"{name}: {_scalar(value)}"]


def _scalar(value: object) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if value.isprintable():
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    escaped = (
        _ESCAPES.get(char) or (char if char.isprintable() else f"\\U{ord(char):08x}")
        for char in value
    )
    return '"' + "".join(escaped) + '"'
