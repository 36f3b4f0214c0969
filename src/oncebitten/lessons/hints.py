"""Look up the lessons for a failure in the snapshots, and choose one. Light."""

from __future__ import annotations

from oncebitten.core.remedy import known_remedy
from oncebitten.lessons.lesson import MAX_HINT_CHARS, Hint, Lesson, hint_of
from oncebitten.store import fleet_files
from oncebitten.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from oncebitten.core.project import Project
    from oncebitten.lessons.gate import FailedCall

    #: Reads one key of a snapshot.
    Get = Callable[[str], Any]
    Terms = Sequence[tuple[str, tuple[str, ...]]]

#: Among the advice that is silenced for an error, this stands for all.
ALL_ADVICE = "*"
#: Stands for the project in the keys of lessons that hold everywhere.
EVERYWHERE = "*"
#: So many of an error's words are looked up, and so many of the errors that they lead to.
_WORDS_TRIED, _ERRORS_TRIED = 5, 6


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


def error_key(project: object, fingerprint: str) -> str:
    """Holds the lessons that sessions and reports have taught of one error."""
    return snapshot_key(project, "error", fingerprint)


def likeness_keys(project: object, signature: dict[str, Any], words: int) -> list[str]:
    """Each holds the latest fingerprints with a lesson that share one thing with this error."""
    from oncebitten.lessons.gate import telling_words

    shared = [f"shape {signature['shape']}", f"program {signature['program']}"]
    shared += [f"about {subject}" for subject in signature["subjects"][:2]]
    shared += telling_words(signature["words"], words)
    return [snapshot_key(project, "like", one) for one in shared]


#: Holds the name, the last time and the cues of each known cause that a session has got past.
CAUSES_KEY = snapshot_key(EVERYWHERE, "causes")
#: Holds the hashes of the lines that calls print whether or not they fail.
NOISE_KEY = snapshot_key(EVERYWHERE, "noise")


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

    def corrections(self, call: FailedCall, author: str) -> list[Lesson]:
        """A weak error's are for one command."""
        problem = call.problem
        if problem.weak and not call.command.strip():
            return []
        command = call.command if problem.weak else ""
        places = self.project, EVERYWHERE
        return self._under(
            [correction_key(at, problem.fingerprint, command, author) for at in places]
        )

    def learned(self, call: FailedCall) -> list[Lesson]:
        """Of this error, then of the errors that are most like it, then of other projects."""
        own = call.problem.fingerprint
        shared: dict[str, int] = {}
        for key in likeness_keys(self.project, call.signature, _WORDS_TRIED):
            for fingerprint in self.get(key) or ():
                shared[fingerprint] = shared.get(fingerprint, 0) + 1
        shared.pop(own, None)
        nearest = sorted(shared, key=shared.__getitem__, reverse=True)[:_ERRORS_TRIED]
        like = [
            one for one in self._under([error_key(self.project, n) for n in nearest]) if one.met
        ]
        for lesson in like:
            lesson.scope = "like"
        same, everywhere = (self._under([error_key(at, own)]) for at in (self.project, EVERYWHERE))
        for lesson in same:
            if lesson.met and lesson.met["fingerprint"] != own:  # a person has merged the two
                lesson.met |= call.signature
        return [one for one in (*same, *like, *everywhere) if one.remedy.kind != "known"]

    def known_cause(self, call: FailedCall) -> Lesson | None:
        """The failure's, if a session has got past it. The table is loaded only if it may be."""
        seen = {
            name: at
            for name, at, cues in self.get(CAUSES_KEY) or ()
            if any(map(call.output.__contains__, cues))
        }
        if not seen:
            return None
        from oncebitten.causes.match import cause_of

        cause = cause_of(call.chain, call.output, is_shell=call.is_shell)
        if cause is None or cause.name not in seen:
            return None
        return Lesson(known_remedy(cause.name, cause.advice), 1, 1, seen[cause.name], "known")

    def _under(self, keys: Sequence[str]) -> list[Lesson]:
        return [Lesson.from_plain(one) for key in keys for one in self.get(key) or ()]


def is_silenced(
    own: Source, fleet: Source | None, fingerprint: str, advice: str, is_persons: bool = False
) -> bool:
    """Whether this advice may not be given for an error. `is_persons`: of a person on this host."""
    here, elsewhere = own.silenced(fingerprint), fleet.silenced(fingerprint) if fleet else []
    # To the fleet this person's word may be a mere claim, which any agent can dispute.
    named = here if is_persons else here + elsewhere
    return ALL_ADVICE in here or ALL_ADVICE in elsewhere or advice in named


# Choose the lesson for a failure.


class Candidates:
    """All that the snapshots have for one failure, less what is silenced, in the order tried."""

    def __init__(self, own: Source, fleet: Source | None, call: FailedCall) -> None:
        self._own, self._fleet, self._call = own, fleet, call
        sources = [fleet, own] if fleet else [own]
        self.silenced: list[Lesson] = []
        self.persons = self._allowed(own.corrections(call, "person"), is_persons=True)
        self.persons += self._allowed(fleet.corrections(call, "person") if fleet else [])
        self.learned = self._allowed([one for s in sources for one in s.learned(call)])
        self.notes = self._allowed([one for s in sources for one in s.corrections(call, "agent")])
        self.notes.sort(key=lambda one: one.scope == "agent")
        known = next(filter(None, (source.known_cause(call) for source in sources)), None)
        self.known = next(iter(self._allowed([known] if known else [])), None)

    def _allowed(self, found: list[Lesson], *, is_persons: bool = False) -> list[Lesson]:
        allowed: list[Lesson] = []
        for one in found:
            error = self._own, self._fleet, self._call.problem.fingerprint
            is_out = is_silenced(*error, one.remedy.advice, is_persons)
            (self.silenced if is_out else allowed).append(one)
        return allowed

    def judged(self) -> list[tuple[float, Lesson]]:
        """The learned lessons that no rule keeps from it, each with its chance, the best first."""
        from oncebitten.lessons import gate

        call, cause = self._call, self.known.remedy.cause if self.known else ""
        found = [
            (gate.chance(one, call, self.learned) if one.met else gate.LEAST_CHANCE, one)
            for one in self.learned
            if not gate.why_not(one, call) and (one.remedy.cause == cause or not one.met)
        ]
        return sorted(found, key=lambda pair: -pair[0])

    def hint(self, terms: Terms, now: float) -> Hint | None:
        """From a person; a known cause, with its cure here; an episode; a report or a note."""
        from oncebitten.lessons import gate

        call, known = self._call, self.known
        passed = [one for chance, one in self.judged() if chance >= gate.LEAST_CHANCE]
        for lesson in passed:
            more = gate.sessions_of(lesson, passed) - lesson.worked if lesson.met else 0
            lesson.worked, lesson.tried = lesson.worked + more, lesson.tried + more
        notes = [one for one in self.notes if not gate.why_not(one, call)]
        for lesson in (*self.persons, *passed):
            is_cure = known and lesson.met and lesson.scope != "global"
            if hint := (is_cure and hint_of(lesson, now, known)) or hint_of(lesson, now):
                return hint
        hints = (hint_of(one, now) for one in notes)
        return (
            (known and (from_terms(terms, call) or hint_of(known, now)))
            or next(filter(None, hints), None)
            or from_terms(terms, call)
        )


def hint_from(
    own: Source, fleet: Source | None, terms: Terms, call: FailedCall, now: float
) -> Hint | None:
    """What the snapshots, or else the user's terms, have to say of a failure."""
    if is_silenced(own, fleet, call.problem.fingerprint, ALL_ADVICE):
        return None
    return Candidates(own, fleet, call).hint(terms, now)


def from_terms(terms: Terms, call: FailedCall) -> Hint | None:
    if not terms:
        return None
    from oncebitten.lessons.terms import suggest

    found = suggest(terms, call.command, call.problem.headline)
    if found is None:
        return None
    hint = Hint(found[0], "the user's notes give `{}` for `{}`.".format(*found))
    return hint if len(hint.text) <= MAX_HINT_CHARS else None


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
