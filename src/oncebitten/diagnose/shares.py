"""Share out the output of a chain in which more than one part failed."""

from __future__ import annotations

from oncebitten.diagnose.chain import is_from_shell, speaker
from oncebitten.diagnose.problems import error_line
from oncebitten.diagnose.programs import base_name, does_work, is_plumbing, launched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.shell import Part

_MAX_SHARES = 8


def shares(parts: list[Part], output: str) -> list[tuple[list[int], str]]:
    """Each failure's text, with the parts that it may be from. Empty unless there are several.

    Only the shell and small tools sign each line, so only theirs can be told from the rest.
    """
    if all(part.joiner in ("", "&&") and len(part.stages) == 1 for part in parts):
        return []
    owners: dict[str, set[int]] = {}
    small = set()
    for index, part in enumerate(parts):
        for stage in part.leaves():
            if stage.words:
                name = base_name(launched(stage)[0])
                owners.setdefault(name, set()).add(index)
                small |= set() if does_work(stage) and not is_plumbing(name) else {name}
    signed: dict[int, list[str]] = {}
    rest = []
    for line in output.split("\n"):
        who = speaker(line) if ": " in line and not line[:1].isspace() else ""
        if len(owners.get(who, ())) == 1 and (who in small or is_from_shell(line)):
            signed.setdefault(min(owners[who]), []).append(line)
        else:
            rest.append(line)
    texts = {index: "\n".join(lines) for index, lines in list(signed.items())[-_MAX_SHARES:]}
    found = [([index], text) for index, text in texts.items() if error_line(text)]
    working = [
        index
        for index, part in enumerate(parts)
        if index not in signed and any(map(does_work, part.leaves()))
    ]
    if found and working and error_line("\n".join(rest)):
        found.append((working, "\n".join(rest)))
    return found if len(found) > 1 else []
