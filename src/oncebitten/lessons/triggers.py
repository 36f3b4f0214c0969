"""A trigger says which commands will fail, from their text alone. Light.

It is plain data, in one of four forms:

    cause            A command that fits this known cause's row in `causes.foresight`
    runs             Any command that starts with these words, and is of `program` if that is given
    program, has     Any call of this program that has all these arguments
    words            This very command

`folder` keeps it to one folder of the project, whose top is ".", and `shell` to a client's shell.
With `unset`, a command line that names one of those variables is let through.
"""

from __future__ import annotations

from oncebitten.core.programs import is_glue, is_viewer, launched, program, writes_file
from oncebitten.core.regex import regex
from oncebitten.core.shell import MAX_GUARDED_CHARS, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from oncebitten.core.shell import Part, Stage

Trigger = dict[str, "Any"]

#: The folder of a command that runs outside the project, or where the text does not say.
ELSEWHERE = "/"
_QUOTED = regex(r"""\\.|'[^']{0,20000}'|"(?:[^"\\]|\\.){0,20000}+"|\$\([^()]{0,2000}\)""")
#: After one of these, a name may lead to another program than it did.
_SETS_UP = frozenset((".", "alias", "conda", "eval", "nvm", "setopt", "source", "unsetopt"))
_FILTERS = ("awk", "egrep", "grep", "rg", "select-string", "wc")
_INSTALLS = frozenset(("add", "install", "sync", "venv"))


class Call:
    """One simple command of a line, and what the rest of the line does to it."""

    def __init__(self, stage: Stage, folder: str, *, is_bare: bool, is_first: bool) -> None:
        self.stage = stage
        #: From the top of the project, after any `cd`.
        self.folder = folder
        #: Its failure is neither expected nor hidden, and nothing before it sets a program up.
        self.is_bare = is_bare
        #: Nothing before it has changed anything.
        self.is_first = is_first


class CommandLine:
    """It is split only if a trigger's cues are in it, and then once."""

    def __init__(self, text: str, cwd: str = "", top: str = "", shell: str = "") -> None:
        """It starts in `cwd`, in the checkout at `top`. `shell` is from `stops.shell_of`."""
        self.text = text if len(text) <= MAX_GUARDED_CHARS else ""
        self._top, self.shell = top.replace("\\", "/").rstrip("/"), shell
        self._cwd = cwd.replace("\\", "/") or self._top
        self._calls: list[Call] | None = None

    @property
    def calls(self) -> list[Call]:
        if self._calls is None:
            self._calls = list(_calls_of(split(self.text), self._cwd, self._top))
        return self._calls

    def fits(self, trigger: Trigger) -> bool:
        if trigger.get("shell", self.shell) != self.shell:
            return False
        if "cause" in trigger:
            return self._shows(trigger["cause"])
        text = self.text
        if cues_of(trigger)[0] not in text:
            return False
        if any(map(text.__contains__, trigger.get("unset", ()))):
            return False
        return any(call.is_bare and _fits(trigger, call) for call in self.calls)

    def _shows(self, cause: str) -> bool:
        from oncebitten.causes.foresight import FORESIGHTS

        row = FORESIGHTS.get(cause)
        if row is None or not any(map(self.text.__contains__, row.cues)):
            return False
        for call in self.calls:
            stage = call.stage
            if not any(map(stage.text.__contains__, row.cues)):
                continue
            if row.is_of_shell and "setopt" not in self.text:
                words = stage.assignments + stage.written + [op for op, _ in stage.redirects]
            elif not call.is_bare or (row.is_of_project and call.folder != "."):
                continue
            elif row.may_change and not row.is_of_project:  # a launcher finds its own programs
                words = stage.written
            else:
                words = stage.written[len(stage.words) - len(launched(stage)) :]
            outline = " ".join(words)
            if row.pattern.match(outline if row.sees_quoted else _QUOTED.sub("Q", outline)):
                return True
        return False


def cues_of(trigger: Trigger) -> list[str]:
    """Plain text, some of which is in any command that fits it."""
    if "cause" in trigger:
        from oncebitten.causes.foresight import FORESIGHTS

        return list(row.cues) if (row := FORESIGHTS.get(trigger["cause"])) else []
    said = [trigger.get(key, "") for key in ("runs", "program")]
    words = " ".join((*said, *trigger.get("has", ()), *trigger.get("words", ()))).split()
    return [max(words, key=len, default="")]


def top_of(started_in: str, root: str) -> str:
    """The top of a session's checkout: its project's root, unless it began in another clone."""
    is_inside = bool(root) and f"{started_in}/".startswith(f"{root}/")
    return (
        root
        if not started_in or (is_inside and "worktree" not in started_in[len(root) :])
        else started_in
    )


def trigger_id(trigger: Trigger) -> str:
    from oncebitten.core.digest import short_id

    return short_id(ascii(sorted(trigger.items())))


def _fits(trigger: Trigger, call: Call) -> bool:
    stage = call.stage
    if trigger.get("folder", call.folder) != call.folder:
        return False
    if "words" in trigger:
        is_same = " ".join(stage.words) == " ".join(trigger["words"])
        return is_same and call.is_first and not stage.assignments
    given = {word.partition("=")[0] for word in stage.words} | set(stage.words)
    return (
        _starts_with(" ".join(stage.words), trigger.get("runs", ""))
        and _starts_with(program(stage), trigger.get("program", ""))
        and given.issuperset(" ".join(trigger.get("has", ())).split())
    )


def _starts_with(text: str, words: str) -> bool:
    return not words or f"{text} ".startswith(f"{words} ")


def _calls_of(parts: list[Part], cwd: str, top: str) -> Iterator[Call]:
    is_set_up, is_first = False, True
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        has_fallback = part.joiner == "||" or bool(following and following.joiner == "||")
        for stage in part.leaves(substituted=True):
            is_hidden = any(
                op in ("2>", "&>") or (op == ">" and target == "/dev/null")
                for op, target in stage.redirects
            )
            is_hidden = is_hidden or _is_filtered(stage, part)
            is_bare = stage in part.stages and not (has_fallback or is_hidden or part.background)
            sets_path = any(word.startswith("PATH=") for word in stage.assignments + stage.words)
            is_bare = is_bare and not (is_set_up or sets_path)
            yield Call(stage, _folder_in(top, cwd), is_bare=is_bare, is_first=is_first)
            name = stage.words[0] if stage.words else ""
            is_probe = name in ("command", "type", "which") and bool(following)
            is_set_up |= name in _SETS_UP or (
                not _INSTALLS.isdisjoint(stage.words[1:4]) and name != "git"
            )
            is_set_up |= sets_path or (
                is_probe and following is not None and following.joiner == "&&"
            )
            is_looking = is_viewer(stage) and not writes_file(stage)
            is_first &= is_looking or (is_glue(stage) and name != "export")
            if name in ("cd", "pushd", "popd"):
                cwd = _entered(cwd, stage.words[-1] if len(stage.words) > 1 else "-", top)


def _entered(cwd: str, target: str, top: str) -> str:
    """Where `cd` goes. "?" where the text does not say."""
    first, _, rest = target.replace("\\", "/").partition("/")
    if first in ("~", "$HOME") and top.startswith(("/Users/", "/home/", "/root/")):
        return "/".join((*top.split("/")[: 2 if top[1] == "r" else 3], rest))
    if first[:1] in ("~", "-") or "$" in target:
        return "?"
    return f"{first}/{rest}" if not first or first[1:] == ":" else f"{cwd}/{first}/{rest}"


def _folder_in(top: str, cwd: str) -> str:
    names: list[str] = []
    for name in cwd.split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    above = [name for name in top.split("/") if name]
    if cwd[:1] == "?" or names[: len(above)] != above:
        return ELSEWHERE
    return "/".join(names[len(above) :]) or "."


def _is_filtered(stage: Stage, part: Part) -> bool:
    """Whether its errors go through a filter that would drop them."""
    later = part.stages[part.stages.index(stage) + 1 :] if stage in part.stages else []
    return ("2>&", "1") in stage.redirects and any(program(one) in _FILTERS for one in later)
