"""The keys under which lessons are kept, and the order in which an error tries them. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from oncebitten.model.diagnosis import Problem
    from oncebitten.model.project import Project

    #: Reads one key of a snapshot.
    Get = Callable[[str], Any]

#: Stands for the project in the keys of lessons that hold everywhere.
EVERYWHERE = "*"
_MISSING = frozenset(("missing-command", "missing-module"))


def key(project: object, kind: str, *what: str) -> str:
    return "\0".join((str(project), kind, *what))


def project_key(alias: str) -> str:
    """Holds the id of the project with this key, root or "alias:" and name."""
    return key("", "project", alias)


def project_id_in(get: Get, project: Project) -> int | None:
    aliases = [project.key, project.root, f"name:{project.name}"]
    if project.key.startswith("name:"):
        aliases.append(f"alias:{project.name}")
    return next(filter(None, (get(project_key(one)) for one in aliases)), None)


def hosts_key(host: str, local_key: str) -> str:
    """The key that a fleet gives one host's project without a remote. It holds no path."""
    from oncebitten.text.digest import short_id

    return f"{local_key.partition(':')[0]}:{short_id(f'{host} {local_key}')}"


def correction_key(project: object, fingerprint: str, command: str, author: str) -> str:
    """`command` is empty, or the one command to which a weak error's correction applies."""
    return key(project, author, fingerprint, " ".join(command.split()))


def silence_key(project: object, fingerprint: str = "") -> str:
    """Holds the advice that is not to be given for this error, or with none for any."""
    return key(project, "silenced", fingerprint)


def silenced_for(get: Get, project: object, fingerprint: str) -> list[str]:
    return [one for what in (fingerprint, "") for one in get(silence_key(project, what)) or ()]


def shape_key(project: object, program: str, problem: Problem) -> str:
    # A checkout with nothing installed lacks commands and modules alike.
    shape = "missing" if _MISSING.intersection(problem.tags) else problem.shape
    return key(project, "shape", program.partition(" ")[0], shape)


def keys_for(project: object, problem: Problem, program: str, command: str) -> list[str]:
    """The most specific first. `command` is the part that failed."""
    from oncebitten.diagnose.signs import signs_of  # a briefing needs none of `diagnose`

    by_person, by_agent = (
        [
            correction_key(place, problem.fingerprint, command if problem.weak else "", author)
            for place in (project, EVERYWHERE)
        ]
        for author in ("person", "agent")
    )
    if problem.weak:
        return by_person + by_agent if command.strip() else []
    learned = [key(project, "error", problem.fingerprint)]
    learned += [key(project, "sign", sign) for sign in signs_of(problem, command)]
    learned += [shape_key(project, program, problem), key(project, "any tool", problem.shape)]
    return [*by_person, *learned, key(EVERYWHERE, "error", problem.fingerprint), *by_agent]
