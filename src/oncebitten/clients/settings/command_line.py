"""The shell commands that a client runs, and how to know them again."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

_NAME = "oncebitten"
#: A link to the launcher's interpreter. A shell would complain of a missing one on stderr, which
#: has to stay open for our warnings, and a link lets it be tested for with no path and no process.
INTERPRETER_LINK = "python"
_GUARDS = ("[", "test", "true", ":", "exit", "command")
_OUR_PROGRAM = re.compile(rf"(^|[ /]){_NAME} hook( |$)")
_OUR_SERVER = re.compile(rf"/bin'?/mcp [a-z-]+( # {_NAME})?$|(^|[ /]){_NAME} mcp( |$)")


def command_for(client: str, launcher: Path, user_home: Path, *, is_shared: bool) -> str:
    """A change to this text voids every user's approval in Codex.

    It assigns no variable: Codex runs it in the user's own shell, which may be fish.
    """
    folder = _spelled(launcher.parent, user_home, is_shared=is_shared)
    hook = f"{folder}/{launcher.name}"
    return _signed(
        f"[ -x {folder}/{INTERPRETER_LINK} ] && [ -x {hook} ] && {hook} {client} || true"
    )


def server_command_for(client: str, launcher: Path, user_home: Path, *, is_shared: bool) -> str:
    folder = _spelled(launcher.parent, user_home, is_shared=is_shared)
    return _signed(f"exec {folder}/{launcher.name} {client}")


def server_words(command: str) -> list[str]:
    """Clients start a server with no shell, and only a shell can find the home folder."""
    return ["/bin/sh", "-c", command]


def is_our_server(entry: object) -> bool:
    """Whether a client's entry starts our server, as `install` or as a person would spell it."""
    parts = [entry.get("command"), entry.get("args")] if isinstance(entry, dict) else []
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    line = " ".join(word for word in words if isinstance(word, str))
    return _NAME in line and bool(_OUR_SERVER.search(line))


def is_ours(command: object) -> bool:
    """Whether it runs our hook, however that is spelled, and does nothing of the user's too."""
    if not isinstance(command, str) or _NAME not in command.lower() or "\n" in command.strip():
        return False
    lexer = shlex.shlex(command, posix=True, punctuation_chars="&|;")
    lexer.whitespace_split = True
    parts: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in ("&&", "||", ";", "|"):
                parts.append([])
            else:
                parts[-1].append(word)
    except ValueError:
        return False
    work = [part for part in parts if part and part[0] not in _GUARDS]
    return len(work) == 1 and (
        any(word.endswith("/bin/hook") for word in work[0][:2])
        or bool(_OUR_PROGRAM.search(" ".join(work[0])))
    )


def _signed(line: str) -> str:
    return line if _NAME in line else f"{line} # {_NAME}"


def _spelled(folder: Path, user_home: Path, *, is_shared: bool) -> str:
    if is_shared and folder.parent != user_home / f".{_NAME}":
        return f'"${{ONCEBITTEN_HOME:-$HOME/.{_NAME}}}"/{folder.name}'
    lead = "~/" if folder.is_relative_to(user_home) else ""
    quoted = shlex.quote(str(folder.relative_to(user_home) if lead else folder))
    # Gemini CLI expands $NAME in its settings, inside quotes too.
    return lead + quoted.replace("$", "$''")
