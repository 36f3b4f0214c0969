"""Word a remedy. An agent's commands are quoted short, on one line, and without their prose.

Advice is built from the agent's own calls and never from an output, which anyone may have written.
"""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.core.remedy import Remedy
from oncebitten.core.text import shorten
from oncebitten.core.variables import kind_of_value
from oncebitten.fixes.actions import Run
from oncebitten.redact import holds_placeholder

_MAX_WORD_CHARS = 100
_MAX_COMMAND_CHARS = 170
_QUOTED = {"`": "backticks", "(": "parentheses", " ": "spaces"}


def worded(remedy: Remedy) -> Remedy:
    """With its advice made from its fields."""
    return remedy.but(advice=_advice(remedy))


def _advice(remedy: Remedy) -> str:
    old, new = ([f"`{one}`" for one in some] for some in (remedy.old, remedy.new))
    folder = "the project root" if remedy.folder == "." else f"`{remedy.folder}`"
    settings = listing(map(variable, remedy.variables)) if remedy.variables else ""
    match remedy.kind:
        case "variable":
            return f"Set {settings} for the command." + f" Run it from {folder}." * bool(
                remedy.folder
            )
        case "folder" if remedy.folder:
            return f"Run it from {folder}."
        case "folder":
            return "The shell is already in that folder: drop the `cd`."
        case "step":
            where = f" in {folder}" * bool(remedy.folder) + f" (set {settings} for it)" * bool(
                settings
            )
            return f"Run {', then '.join(new)}{where} first."
        case "wrap":
            said = f"Run it as {new[0]}."
        case "unwrap":
            said = f"Drop the {old[0]} prefix, and run the rest directly."
        case "quote":
            what = _QUOTED.get(remedy.old[0], old[0])
            said = f"Quote the argument with {what}, in single quotes, or the shell acts on it."
        case "shell":
            said = f"Use the shell for this: {new[0]}."
        case "input" if new:
            said = f"Give {listing(new)}{f' in place of {listing(old)}' if old else ''}."
        case _ if old and new:
            said = f"Use {listing(new)} in place of {listing(old)}."
        case _ if old:
            said = f"{'Call' if remedy.kind == 'input' else 'Run'} it without {listing(old)}."
        case _:
            said = f"{'Add' if remedy.kind == 'flag' else 'Use'} {listing(new)}."
    said += f" Set {settings} for it." * bool(settings)
    return said + f" Run it from {folder}." * bool(remedy.folder)


def is_plain(word: str) -> bool:
    """Whether a word may be quoted. One with spaces is a message or a script, and could say
    anything; a placeholder would pose as something to type."""
    return (
        0 < len(word) <= _MAX_WORD_CHARS
        and word.isprintable()
        and not any(map(word.__contains__, " `<>"))
        and not holds_placeholder(word)
    )


def code(words: Iterable[str]) -> str:
    return f"`{quotable(words)}`"


def quotable(words: Iterable[str]) -> str:
    """The words in a row, with "…" for any that may not be quoted."""
    shown: list[str] = []
    for word in words:
        name, equals, _ = word.partition("=")
        if not is_plain(word):
            word = f"{name}=…" if equals and name.lstrip("-").isidentifier() else "…"
        if shown[-1:] != ["…"] or word != "…":
            shown.append(word)
    while len(shown) > 2 and len(" ".join(shown)) > _MAX_COMMAND_CHARS:
        shown[-2:] = ["…"]
    return shorten(" ".join(shown), _MAX_COMMAND_CHARS)


def example(run: Run, root: str) -> str:
    return code(relative(word, root) for word in run.stage.written)


def relative(path: str, root: str) -> str:
    """A path as seen from the folder in which the session began; other clones are elsewhere."""
    return path.replace(f"{root}/", "") if len(root) > 1 else path


def variable(assignment: str) -> str:
    """As in "`CGO_ENABLED=0`", or where the value is not kept "`GOCACHE` to a temporary folder"."""
    name, _, value = assignment.partition("=")
    are_flags = value.lstrip("\"'").startswith("-")  # which are no message, though they have spaces
    if is_plain(assignment.replace(" ", "") if are_flags else assignment):
        return f"`{assignment}`"
    kind = value.strip("\"'[]").rpartition(":")[2]
    return f"{code([name])} to {kind_of_value(name, kind)}"


def runs_code(assignment: str) -> bool:
    """Whether its value holds a command, which no vetting of the advice would see."""
    return "`" in assignment or "$(" in assignment.replace("$(pwd)", "")


def variables(run: Run, root: str) -> dict[str, str]:
    """A run's assignments by name, as another checkout can use them."""
    here = f"{root}/" if len(root) > 1 and run.folder == root else "\0"
    return {
        word.partition("=")[0]: word if "'" in word else word.replace(here, "$PWD/")
        for word in run.keeping_values()
    }


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
