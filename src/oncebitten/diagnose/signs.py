"""Marks of one cause that shows as many different errors. A remedy may be kept under one."""

from __future__ import annotations

from oncebitten.core.shell import split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.diagnosis import Problem

#: The shell ran what stood between backticks in double quotes.
BACKTICKS = "backticks"
#: A quoted argument was taken for a flag.
QUOTED_DASH = "quoted dash"
_MAX_PATHS = 3
_MAX_FOLDERS = 24


def missing_file(path: str) -> str:
    """The error is that a file of this name is not where it was looked for."""
    return f"missing {path.rpartition('/')[2]}"


def inside(path: str) -> str:
    """The error comes from a file in this folder, known by its last two names. "" if it has one."""
    names = [name for name in path.split("/") if name.strip(".") and "*" not in name]
    return f"inside {'/'.join(names[-2:])}" if len(names) > 1 else ""


def signs_of(problem: Problem, command: str) -> list[str]:
    found: list[str] = []
    if problem.cause in ("usage", "setup"):
        found += map(missing_file, problem.subjects)
        if "`" in command or '"-' in command or "'-" in command:
            found += _quoting_slips(problem, command)
    paths = [word.strip("'\"`:,") for word in problem.headline.split() if "/" in word]
    for path in [*paths, *problem.files[:1]][:_MAX_PATHS]:
        names = path.split("/")[-_MAX_FOLDERS:-1]
        found += (inside(f"{names[at]}/{name}") for at, name in enumerate(names[1:]))
    return [sign for sign in dict.fromkeys(found) if sign]


def _quoting_slips(problem: Problem, command: str) -> list[str]:
    found = []
    for word in (word for part in split(command) for s in part.leaves() for word in s.written):
        if word[:1] == '"' and "`" in word.replace("\\`", "") and problem.error_class == "shell":
            found.append(BACKTICKS)
        elif word[:2] in ('"-', "'-") and word[1:-1].split(" ")[0][:20] in problem.headline:
            found.append(QUOTED_DASH)
    return found
