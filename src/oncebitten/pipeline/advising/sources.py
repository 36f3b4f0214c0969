"""Open the snapshots that a project's advice comes from. Light."""

from __future__ import annotations

from oncebitten.recall.lookup import hosts_key, project_id_in, project_key
from oncebitten.recall.sources import Source
from oncebitten.store.fleet import fleet_files
from oncebitten.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.model.project import Project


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
        return source, Source(fleets.get, self._fleet_id(project)) if fleets.version() else None

    def _fleet_id(self, project: Project) -> object:
        """Never by a path, which on another host may be another project's."""
        key, name, get = project.key, project.name, self._fleets.get
        if key.startswith("name:"):
            return get(project_key(key)) or get(project_key(f"alias:{name}"))
        if key.startswith("remote:"):
            return get(project_key(key)) or get(project_key(f"name:{name}"))
        own = hosts_key(fleet_files.host_id(self._home), key)
        return get(project_key(f"name:{name}")) or get(project_key(own))
