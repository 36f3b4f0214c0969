"""Look up the lessons for a failure in the snapshots, choose one, and word it. Light."""

from __future__ import annotations

from oncebitten.core.remedy import Remedy
from oncebitten.core.variables import without_placeholders
from oncebitten.diagnose.words import command_words
from oncebitten.store import fleet_files
from oncebitten.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from oncebitten.core.diagnosis import Problem
    from oncebitten.core.project import Project

    #: Reads one key of a snapshot.
    Get = Callable[[str], Any]

MAX_HINT_CHARS = 600
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))
_EVIDENCE = " What worked: {advice} ({evidence})"
_REPORTED = "an earlier agent's report gives a fix for this error: {advice} ({evidence})"
_WORDINGS = {
    "error": "this error was fixed before in this project." + _EVIDENCE,
    "shape": "errors like this one were fixed before in this project." + _EVIDENCE,
    "sign": "errors like this one were fixed before in this project." + _EVIDENCE,
    "global": "this error was fixed before in other projects." + _EVIDENCE,
    "person": "the user has recorded a correction for this error: {advice}",
    "agent": "an earlier agent left a note on this error, which nobody has checked: {advice}",
    "proven": "an earlier agent left a note on this error." + _EVIDENCE,
}
_AUTHORS = {"person": "person", "agent": "agent", "proven": "agent"}
#: Among the advice that is silenced for an error, this stands for all.
ALL_ADVICE = "*"

#: Stands for the project in the keys of lessons that hold everywhere.
EVERYWHERE = "*"
_MISSING = frozenset(("missing-command", "missing-module"))


# Pick the lesson that applies to a failure, if one does, and word it.


class Lesson:
    """A remedy with its evidence, counted in sessions."""

    def __init__(self, remedy: Remedy, worked: int, tried: int, last_at: float, scope: str) -> None:
        self.remedy = remedy
        self.worked = worked
        self.tried = tried
        self.last_at = last_at
        #: Where it is from: a key of `_WORDINGS`.
        self.scope = scope

    @property
    def origin(self) -> str:
        """Whose word it is."""
        if self.scope in ("person", "agent"):
            return self.scope
        return "reported" if self.remedy.reported else "observed"

    def evidence(self, now: float) -> str:
        last = f"last {ago(now - self.last_at)}."
        times = "time" if self.tried == 1 else "times"
        if self.remedy.reported:
            return f"Reported to work {self.worked} of {self.tried} {times}, {last}"
        return f"Worked {self.worked} of {self.tried} {times}, {last}"

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {"remedy": vars(self.remedy)}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> Lesson:
        return Lesson(**{**plain, "remedy": Remedy(**plain["remedy"])})


class Hint:
    def __init__(self, advice: str, text: str, author: str | None = None) -> None:
        #: What to do, alone.
        self.advice = advice
        #: "person" or "agent", if it is a correction.
        self.author = author
        #: What the agent is told.
        self.text = f"oncebitten: {text}"


def choose(
    lessons: Iterable[Lesson], problem: Problem, command: str, cwd: str, now: float
) -> Hint | None:
    """The first lesson that applies to this command line."""
    for lesson in lessons:
        if _applies(lesson.remedy, problem, command, cwd):
            hint = _worded(lesson, now)
            if len(hint.text) <= MAX_HINT_CHARS:
                return hint
    return None


def from_terms(
    terms: Sequence[tuple[str, tuple[str, ...]]], failed_command: str, headline: str
) -> Hint | None:
    if not terms:
        return None
    from oncebitten.lessons.terms import suggest

    found = suggest(terms, failed_command, headline)
    if found is None:
        return None
    hint = Hint(found[0], "the user's notes give `{}` for `{}`.".format(*found))
    return hint if len(hint.text) <= MAX_HINT_CHARS else None


def ago(seconds: float) -> str:
    for unit, size in _UNITS:
        if (count := int(seconds // size)) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "within the hour"


def _worded(lesson: Lesson, now: float) -> Hint:
    wording = _REPORTED if lesson.remedy.reported else _WORDINGS[lesson.scope]
    advice, author = lesson.remedy.advice, _AUTHORS.get(lesson.scope)
    text = wording.format(advice=without_placeholders(advice), evidence=lesson.evidence(now))
    return Hint(advice, text, author)


def _applies(remedy: Remedy, problem: Problem, command: str, cwd: str) -> bool:
    words = command_words(command)
    if remedy.lacks and words.issuperset(remedy.lacks):
        return False
    if remedy.reported and remedy.sign:
        from oncebitten.diagnose import fit

        if remedy.sign == fit.UNPLACED:
            return False
        if remedy.sign.startswith(fit.FOR_PORT) and (port := fit.port_sign(problem)):
            return port == remedy.sign
    if not words.issuperset(remedy.needs):
        return False
    if remedy.only_if_inside:
        cwd = cwd.replace("\\", "/")
        return any(cwd.endswith("/" + subject.strip("./")) for subject in problem.subjects)
    return True


# The keys under which lessons are kept, and the order in which an error tries them.


def snapshot_key(project: object, kind: str, *what: str) -> str:
    return "\0".join((str(project), kind, *what))


def project_key(alias: str) -> str:
    """Holds the id of the project with this key, root or "alias:" and name."""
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


def shape_key(project: object, program: str, problem: Problem) -> str:
    # A checkout with nothing installed lacks commands and modules alike.
    shape = "missing" if _MISSING.intersection(problem.tags) else problem.shape
    return snapshot_key(project, "shape", program.partition(" ")[0], shape)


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
    learned = [snapshot_key(project, "error", problem.fingerprint)]
    learned += [snapshot_key(project, "sign", sign) for sign in signs_of(problem, command)]
    learned += [
        shape_key(project, program, problem),
        snapshot_key(project, "any tool", problem.shape),
    ]
    return [*by_person, *learned, snapshot_key(EVERYWHERE, "error", problem.fingerprint), *by_agent]


# A host's own snapshot and its fleet's, consulted as one.


class Source:
    """A snapshot, and the id that it gives the project at hand."""

    def __init__(self, get: Get, project: object) -> None:
        self.get = get
        self.project = project

    def silenced(self, fingerprint: str) -> list[str]:
        return silenced_for(self.get, self.project, fingerprint)

    def is_corrected(self, fingerprint: str) -> bool:
        """By a person."""
        keys = (
            correction_key(one, fingerprint, "", "person") for one in (self.project, EVERYWHERE)
        )
        return any(map(self.get, keys))

    def lessons(self, problem: Problem, program: str, command: str) -> Iterator[Lesson]:
        """The most specific first."""
        for name in keys_for(self.project, problem, program, command):
            yield from map(Lesson.from_plain, self.get(name) or ())


def is_silenced(
    own: Source, fleet: Source | None, fingerprint: str, advice: str, is_persons: bool = False
) -> bool:
    """Whether this advice may not be given for an error. `is_persons`: of a person on this host."""
    here, elsewhere = own.silenced(fingerprint), fleet.silenced(fingerprint) if fleet else []
    # To the fleet this person's word may be a mere claim, which any agent can dispute.
    named = here if is_persons else here + elsewhere
    return ALL_ADVICE in here or ALL_ADVICE in elsewhere or advice in named


def hint_from(
    own: Source,
    fleet: Source | None,
    terms: Sequence[tuple[str, tuple[str, ...]]],
    problem: Problem,
    program: str,
    failed_command: str,
    command: str,
    cwd: str,
    now: float,
) -> Hint | None:
    """What the snapshots, or else the user's terms, have to say of a failure."""
    if is_silenced(own, fleet, problem.fingerprint, ALL_ADVICE):
        return None
    lessons = _allowed(own, fleet, problem, program, failed_command)
    hint = choose(lessons, problem, command, cwd, now)
    return hint or from_terms(terms, failed_command, problem.headline)


def _allowed(
    own: Source, fleet: Source | None, problem: Problem, program: str, command: str
) -> Iterator[Lesson]:
    """In the order in which they are tried."""
    found: Iterable[Lesson] = own.lessons(problem, program, command)
    persons = []
    if fleet:
        found = list(found)
        persons = [one for one in found if one.scope == "person"]
        rest = (*fleet.lessons(problem, program, command), *found)
        found = [*persons, *sorted(rest, key=lambda one: one.scope == "agent")]
    for lesson in found:
        advice = lesson.remedy.advice
        if not is_silenced(own, fleet, problem.fingerprint, advice, lesson in persons):
            yield lesson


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
