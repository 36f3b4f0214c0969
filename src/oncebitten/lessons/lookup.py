"""The keys under which a snapshot holds lessons, and the snapshots that a project reads. Light."""

from __future__ import annotations

from oncebitten.core.errors import OncebittenError
from oncebitten.store import fleet_files
from oncebitten.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from oncebitten.core.project import Project

    #: Reads one key of a snapshot.
    Get = Callable[[str], Any]

#: Among the advice that is silenced for an error, this stands for all.
ALL_ADVICE = "*"
#: Stands for the project in the keys of lessons that hold everywhere.
EVERYWHERE = "*"


def snapshot_key(project: object, kind: str, *what: str) -> str:
    return "\0".join((str(project), kind, *what))


def project_key(alias: str) -> str:
    """Holds the id of the project with this key, root or "alias:" and name.

    For one that has been called by a name but has another key, "called:" and that name holds it
    too, and so does "unclaimed:" and that name until it has a remote.
    """
    return snapshot_key("", "project", alias)


def project_id_in(get: Get, project: Project) -> int | None:
    aliases = [project.key, project.root, f"name:{project.name}"]
    if project.key.startswith("name:"):
        aliases.append(f"alias:{project.name}")
    return next(filter(None, (get(project_key(one)) for one in aliases)), None)


def hosts_key(host: str, local_key: str) -> str:
    """The key that a fleet gives one host's project without a remote. It holds no path."""
    from oncebitten.core.digest import short_id

    return f"{local_key.partition(':')[0]}:{short_id(f'{host} {local_key}')}"


def correction_key(project: object, fingerprint: str, command: str, author: str) -> str:
    """`command` is empty, or the one command to which a weak error's correction applies."""
    return snapshot_key(project, author, fingerprint, " ".join(command.split()))


def silence_key(project: object, fingerprint: str = "") -> str:
    """Holds the advice that is not to be given for this error, or with none for any."""
    return snapshot_key(project, "silenced", fingerprint)


def silenced_for(get: Get, project: object, fingerprint: str) -> list[str]:
    return [one for what in (fingerprint, "") for one in get(silence_key(project, what)) or ()]


def error_key(project: object, fingerprint: str) -> str:
    """Holds the lessons that sessions and reports have taught of one error."""
    return snapshot_key(project, "error", fingerprint)


def rules_key(project: object) -> str:
    """Holds a person's rules, as `lessons.rules` describes them."""
    return snapshot_key(project, "rules")


#: Holds the name, the last time and the cues of each known cause that a session has got past.
CAUSES_KEY = snapshot_key(EVERYWHERE, "causes")
#: Holds the hashes of the lines that calls print whether or not they fail.
NOISE_KEY = snapshot_key(EVERYWHERE, "noise")
#: In a snapshot that holds only some projects' lessons, their ids.
PROJECTS_KEY = snapshot_key("", "projects")


# A host's own snapshot and its fleet's, consulted as one.


class Source:
    """A snapshot, and the id that it gives the project at hand."""

    def __init__(self, get: Get, project: object) -> None:
        self.get = get
        self.project = project
        self._silenced: dict[str, list[str]] = {}

    def silenced(self, fingerprint: str) -> list[str]:
        if fingerprint not in self._silenced:
            self._silenced[fingerprint] = silenced_for(self.get, self.project, fingerprint)
        return self._silenced[fingerprint]

    def is_corrected(self, fingerprint: str) -> bool:
        """By a person."""
        keys = (
            correction_key(one, fingerprint, "", "person") for one in (self.project, EVERYWHERE)
        )
        return any(map(self.get, keys))


def is_silenced(
    own: Source, fleet: Source | None, fingerprint: str, advice: str, is_persons: bool = False
) -> bool:
    """Whether this advice may not be given for an error. `is_persons`: of a person on this host."""
    here, elsewhere = own.silenced(fingerprint), fleet.silenced(fingerprint) if fleet else []
    # To the fleet this person's word may be a mere claim, which any agent can dispute.
    named = here if is_persons else here + elsewhere
    return ALL_ADVICE in here or ALL_ADVICE in elsewhere or advice in named


# Open the snapshots that a project's advice comes from.


class Sources:
    """Gives the host's own, and the fleet's or None, for as long as the `with` lasts."""

    def __init__(self, home: str, project: Project) -> None:
        self._home, self._project = home, project
        self._own, self._fleets = Snapshot(home), Snapshot(home, fleet_files.SNAPSHOT)

    def __enter__(self) -> tuple[Source, Source | None]:
        try:
            self._own.__enter__()
            self._fleets.__enter__()
            return self.of(self._project)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_error: object) -> None:
        self._own.__exit__()
        self._fleets.__exit__()

    def of(self, project: Project) -> tuple[Source, Source | None]:
        """The same for any other project, while they are open."""
        own, fleets = self._own, self._fleets
        source = Source(own.get, project_id_in(own.get, project))
        if not fleets.version():
            return source, None
        return source, Source(fleets.get, fleet_id(fleets.get, project, self._home))


def fleet_id(get: Get, project: Project, home: str) -> int | None:
    """Never by a path, which on another host may be another project's."""
    key, name = project.key, project.name
    if key.startswith("name:"):
        aliases = key, f"called:{name}", f"alias:{name}"
    elif key.startswith("remote:"):
        aliases = key, f"name:{name}", f"unclaimed:{name}"
    else:
        aliases = f"name:{name}", f"called:{name}", hosts_key(fleet_files.host_id(home), key)
    return next(filter(None, (get(project_key(one)) for one in aliases)), None)


def lacks_fleets_lessons(home: str, project: Project) -> bool:
    """Whether the fleet knows this project, and this host has yet to fetch its lessons."""
    try:
        with Snapshot(home, fleet_files.SNAPSHOT) as fleets:
            held = fleets.get(PROJECTS_KEY)
            return held is not None and fleet_id(fleets.get, project, home) not in (None, *held)
    except (OncebittenError, OSError):  # whoever looks a lesson up in it will say so
        return False
