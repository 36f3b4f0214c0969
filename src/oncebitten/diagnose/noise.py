"""Lines that a shell or a sandbox adds to every output, and that are no command's error. Light.

A few kinds are known by their form. Any other is learned: calls that worked print it too.
"""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.core.programs import names
from oncebitten.diagnose.chain import is_from_shell
from oncebitten.diagnose.error_words import TROUBLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

_START_UP_FILES = names(
    "bash.bashrc, bash_aliases, bash_login, bash_profile, bashrc, profile, zlogin, zprofile,"
    "zshenv, zshrc"
)
_CUES = ("shrc:", "profile", "shenv:", "login:", "aliases:", "snapshot", "cwd")
#: Learned noise is within so many lines of an output's start or end.
_EDGE_LINES = 3
_MAX_LINE_CHARS = 400
_DIGITS = str.maketrans("", "", "0123456789")
_PRIME = 4_294_967_291


def without_known_noise(output: str, command: str) -> str:
    has_path = output[:1] == "/" or "\n/" in output or "/claude" in output
    if not (has_path and any(map(output.__contains__, _CUES))):
        return output
    lines = output.split("\n")
    return "\n".join(
        line for line in lines if not (_is_of_start_up(line, command) or _is_of_client(line))
    )


def has_false_status(output: str) -> bool:
    """Whether the status is that of the client's own last step, which a sandbox refused."""
    return _is_of_client(output[-_MAX_LINE_CHARS:].rstrip().rpartition("\n")[2])


def edge_complaints(output: str) -> set[str]:
    """The lines at either end that sound like an error, and so could be taken for one."""
    reach = _EDGE_LINES * _MAX_LINE_CHARS
    head = output[:reach].split("\n", _EDGE_LINES)
    tail = output[-reach:].rstrip().rsplit("\n", _EDGE_LINES)
    lines = (*head[:_EDGE_LINES], *tail[-_EDGE_LINES:])
    return {line for line in lines if ":" in line and _is_complaint(line)}


@cached
def _is_complaint(line: str) -> bool:
    is_said = 12 < len(line) < _MAX_LINE_CHARS and line[0] > " "
    return is_said and any(map(line.lower().__contains__, TROUBLE))


def line_id(line: str) -> int:
    """The same whatever its numbers are."""
    return int.from_bytes(line.strip().translate(_DIGITS).encode(errors="replace")) % _PRIME


def without_lines(output: str, ids: Container[int]) -> str:
    """Where that would leave nothing, the line may be this call's own error after all."""
    noise = {line for line in edge_complaints(output) if line_id(line) in ids}
    rest = "\n".join(line for line in output.split("\n") if line not in noise) if noise else ""
    return rest if rest.strip() else output


def _is_of_start_up(line: str, command: str) -> bool:
    """As in "/home/ann/.bashrc: line 3: nvm: command not found"."""
    if line[:1] != "/":
        return False
    path, _, rest = line[:_MAX_LINE_CHARS].partition(":")
    folder, _, name = path.rpartition("/")
    is_file = name.lstrip(".") in _START_UP_FILES or folder.endswith(("/profile.d", "snapshots"))
    place = [one.strip().removeprefix("line ") for one in rest.split(":", 2)[:2]]
    return is_file and any(map(str.isdigit, place)) and name not in command


def _is_of_client(line: str) -> bool:
    """Claude Code notes the shell's folder in a file after each command."""
    return "cwd" in line and "/claude" in line and is_from_shell(line)
