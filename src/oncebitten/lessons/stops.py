"""Which rules and well-proven lessons say that a command should not run, and why. Light."""

from __future__ import annotations

from oncebitten.core.step import STOPPED
from oncebitten.lessons.lookup import EVERYWHERE, is_silenced, snapshot_key
from oncebitten.lessons.rules import broken_by, rules_in_force

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from oncebitten.core.settings import Settings
    from oncebitten.lessons.lookup import Source
    from oncebitten.lessons.triggers import CommandLine, Trigger

_CLOSING = "None of it ran. Sending the same command again runs it."
_MAX_REASON_CHARS = 900
#: Each session in which the command worked asks for one more failure, up to so many.
_MOST_DOUBT = 4
#: The times of so many sessions are kept for each trigger, of failures and of passes.
SESSIONS_KEPT = 8


def armed_key(project: object) -> str:
    """Holds the triggers that enough sessions have failed by, each with its cues and its id."""
    return snapshot_key(project, "armed")


def watched_key(project: object) -> str:
    """Holds every trigger, proven or not, so that a session in which it was wrong is noticed."""
    return snapshot_key(project, "watched")


def stop_key(project: object, trigger_id: str) -> str:
    """Holds when commands that fit a trigger failed and worked, and its lesson's card."""
    return snapshot_key(project, "stop", trigger_id)


def vetoed_key(project: object) -> str:
    """Holds advice that was marked wrong. A known cause's is then neither briefed nor enforced."""
    return snapshot_key(project, "vetoed")


def vetoed_for(place: object, own: Source, fleet: Source | None) -> list[str]:
    keys = [
        (one, EVERYWHERE if place == EVERYWHERE else one.project) for one in (own, fleet) if one
    ]
    return [advice for one, key in keys for advice in one.get(vetoed_key(key)) or ()]


def shell_of(client: str, tool: str) -> str:
    """Each client starts a shell of its own choice, and some have a tool for PowerShell too."""
    return f"{client} powershell" if tool.lower() == "powershell" else client


class Stop:
    def __init__(self, name: str, why: str, trigger_id: str = "") -> None:
        #: The rule's or the lesson's. A session is stopped once for each.
        self.name = name
        self.why = why
        #: Empty for a rule, which never backs off.
        self.trigger_id = trigger_id


def reason_of(stops: Sequence[Stop]) -> str:
    text = f"{STOPPED}. {stops[0].why}"
    for why in dict.fromkeys(one.why for one in stops[1:] if one.why != stops[0].why):
        text += f" {why}" if len(text) + len(why) < _MAX_REASON_CHARS else ""
    return f"{text} {_CLOSING}"


class Guard:
    def __init__(
        self,
        own: Source,
        fleet: Source | None,
        settings: Settings,
        now: float,
        seen_to_pass: Callable[[str], list[float]] = lambda _: [],
    ) -> None:
        """`seen_to_pass` gives the times at which a trigger's command worked on a second try."""
        self._own, self._fleet, self._settings, self._now = own, fleet, settings, now
        self._seen_to_pass = seen_to_pass
        self._rules = rules_in_force(own, fleet, settings)
        self._armed: list[tuple[Source, object, list[Any]]] = [
            (source, place, source.get(armed_key(place)) or [])
            for source, place in (
                (own, own.project),
                (own, EVERYWHERE),
                (fleet, fleet and fleet.project),
            )
            if source and place
        ]

    def stops(self, command: str, cwd: str, top: str, shell: str) -> list[Stop]:
        """A person's word first, then the project's lessons, then the machine's.

        The arguments are those of `triggers.CommandLine`.
        """
        found = [
            Stop(
                one["id"],
                f"It breaks the user's rule for `{one['pattern']}`: {_ended(one['say'])}",
            )
            for one in broken_by(command, self._rules)
        ]
        shared = [one for one in self._settings.lessons if one["stop"]]
        shared = [one for one in shared if _may_fit(one["stop"], command)]
        armed = [
            (source, place, trigger, name)
            for source, place, some in self._armed
            for cues, trigger, name in some
            if any(map(command.__contains__, cues)) and _may_fit(trigger, command)
        ]
        if not (shared or armed):
            return found
        from oncebitten.lessons.triggers import CommandLine

        return found + list(self._of_lessons(CommandLine(command, cwd, top, shell), shared, armed))

    def _of_lessons(
        self,
        line: CommandLine,
        shared: list[dict[str, Any]],
        armed: list[tuple[Source, object, Trigger, str]],
    ) -> Iterator[Stop]:
        from oncebitten.lessons.triggers import trigger_id

        told = set()
        for one in shared:
            name = trigger_id(one["stop"]) if line.fits(one["stop"]) else ""
            if name and not self._is_overruled(one):
                told.add(one["fingerprint"])
                if self._is_shared_borne_out(name):
                    why = f"{one['path']} says that it fails. {one['when']} {_ended(one['fix'])}"
                    yield Stop(one["id"], " ".join(why.split()), name)
        for source, place, trigger, name in armed:
            if line.fits(trigger):
                entry = source.get(stop_key(place, name))
                if (
                    told.isdisjoint((name, *entry["errors"]))
                    and self._may_enforce(entry, source, place)
                    and self._is_borne_out(name, entry, entry["least"])
                ):
                    told.update((name, *entry["errors"]))
                    yield Stop(entry["lesson"], _why(entry), name)

    def lessons_in_force(self) -> Iterator[tuple[str, list[str]]]:
        """The name and the fingerprints of each lesson that would stop a command that fits it."""
        from oncebitten.lessons.triggers import trigger_id

        for one in self._settings.lessons:
            may_stop = one["stop"] and not self._is_overruled(one)
            if may_stop and self._is_shared_borne_out(trigger_id(one["stop"])):
                yield one["id"], [one["fingerprint"]]
        for source, place, some in self._armed:
            for _, _, name in some:
                entry = source.get(stop_key(place, name))
                may_stop = self._may_enforce(entry, source, place)
                if may_stop and self._is_borne_out(name, entry, entry["least"]):
                    yield entry["lesson"], entry["errors"]

    def _is_overruled(self, shared: dict[str, Any]) -> bool:
        own, error = self._own, shared["fingerprint"]
        is_ruled_out = is_silenced(own, self._fleet, error, shared["fix"], is_persons=True)
        return is_ruled_out or own.is_corrected(error)

    def _is_shared_borne_out(self, trigger_id: str) -> bool:
        entry = self._own.get(stop_key(self._own.project, trigger_id))
        return self._is_borne_out(trigger_id, entry or {}, 0)

    def _may_enforce(self, entry: dict[str, Any], source: Source, place: object) -> bool:
        own, fleet, advice = self._own, self._fleet, entry["advice"]
        is_persons = source is own and entry["is_persons"]
        return not (
            self._now > entry["expires"]
            or (self._settings.approved_only and not entry["is_vouched_for"])
            or is_silenced(own, fleet, entry["fingerprint"], advice, is_persons)
            or (source is not own and entry["is_of_machine"])
            or (source is not own and own.is_corrected(entry["fingerprint"]))
            or (entry["is_known"] and advice in vetoed_for(place, own, fleet))
        )

    def _is_borne_out(self, trigger_id: str, entry: dict[str, Any], least: int) -> bool:
        """Whether enough sessions have failed by it since such a command last worked."""
        passes = entry.get("passes", []), self._seen_to_pass(trigger_id)
        latest = max((*passes[0], *passes[1], 0.0))
        # A second try is seen by the hook, and then again in the transcript.
        doubt = min(max(map(len, passes)), _MOST_DOUBT)
        needed = max(least, 2 if doubt else 0) + max(doubt - 1, 0)
        return sum(at > latest for at in entry.get("failures", ())) >= needed


def _may_fit(trigger: Trigger, command: str) -> bool:
    """A quick test, which spares most calls the splitting of their command."""
    said = [trigger.get(key, "") for key in ("runs", "program")]
    words = " ".join((*said, *trigger.get("has", ()), *trigger.get("words", ()))).split()
    return all(map(command.__contains__, words))


def _why(entry: dict[str, Any]) -> str:
    count = entry["sessions"]
    sessions = f"{count} earlier sessions" if count > 1 else "an earlier session"
    fact = " ".join(f"{entry['when']} {_ended(entry['fix'])}".split())
    return f"Such a command failed in {sessions} (lesson {entry['id'][:8]}). {fact}"


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."
