"""Tell from what a session ran whether it followed advice, and what came of that.

Advice in prose, with no command in it, is never seen to be followed, and a session with no
transcript is never judged.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from oncebitten.core.digest import digest
from oncebitten.core.failure import Failure
from oncebitten.core.pattern import Judgement, Use, advice_id
from oncebitten.core.remedy import Remedy
from oncebitten.diagnose.words import command_words, plain_words
from oncebitten.fixes.actions import ExecutedCommand
from oncebitten.fixes.analysis import Analysis
from oncebitten.fixes.shell_fixes import WINDOW_CALLS
from oncebitten.lessons.stops import shell_of
from oncebitten.lessons.triggers import CommandLine, Trigger, cues_of, trigger_id
from oncebitten.lessons.watch_keys import NAMES, essence

_PLACEHOLDERS = ("FILES", "…")

#: A hint that is not acted on within this many calls was not what the agent went by.
_ANSWER_CALLS = 15
#: Of the errors that share a command, or a word of advice, only the latest are watched.
MAX_ALIKE = 40


# The words by which a command shows that it follows a piece of advice.


@dataclass(frozen=True, slots=True)
class Markers:
    #: A command that follows the advice has all of these words, a word with each of these starts…
    words: frozenset[str]
    starts: tuple[str, ...]
    #: …and not all of these.
    avoided: frozenset[str]

    @property
    def is_positive(self) -> bool:
        """Whether it says to do something, and not only to leave something out."""
        return bool(self.words)

    def are_in(self, command: str, program: str) -> bool:
        """`program` is the one that failed."""
        if not (self.words or self.avoided):
            return False
        found = command_words(command)
        return (
            found.issuperset(self.words or program.split() or ("",))
            and all(start in command for start in self.starts)
            and not (self.avoided and found.issuperset(self.avoided))
        )


def markers_of(remedy: Remedy, program: str) -> Markers:
    """`program` is the one that failed."""
    if remedy.kind == "quote":
        return Markers(frozenset(), (), frozenset())
    said = [*remedy.new, *(one.partition("[REDACTED")[0] for one in remedy.variables)]
    wanted = plain_words(said[0]) if said else []
    if remedy.folder not in ("", ".") and not wanted:
        wanted = [*plain_words(remedy.folder), *program.split()[:1]]
    wanted = [one for one in wanted if one not in _PLACEHOLDERS and any(map(str.isalnum, one))]
    return Markers(
        frozenset(word for word in wanted if "*" not in word),
        tuple(word.partition("*")[0] for word in wanted if "*" in word),
        frozenset(plain_words(remedy.old[0]) if remedy.old else ()) - frozenset(wanted),
    )


@dataclass(frozen=True, slots=True)
class Advised:
    """One error's advice."""

    fingerprint: str
    advice: str
    #: The program that failed.
    program: str
    markers: Markers
    #: The failed command's own words work once it is followed: in another folder, say.
    keeps_command: bool

    @staticmethod
    def of(fingerprint: str, remedy: Remedy, program: str) -> Advised:
        keeps_command = remedy.kind in ("folder", "known") or bool(remedy.folder and not remedy.new)
        markers = markers_of(remedy, program)
        return Advised(fingerprint, remedy.advice, program, markers, keeps_command)

    @property
    def word(self) -> str:
        """One that every command which follows it has. Empty if there is none."""
        names = (name for word in self.markers.words for name in NAMES.findall(word))
        return max(sorted(name for name in names if name != "N"), key=len, default="")


class Watchlist:
    """The advice of one project, and the commands whose failure it answers."""

    def __init__(self) -> None:
        self._by_error: defaultdict[str, set[Advised]] = defaultdict(set)
        #: By one word that every command which follows it has.
        self._by_word: defaultdict[str, dict[Advised, None]] = defaultdict(dict)
        self._by_command: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def add(self, advised: Advised, failed_command: str = "") -> None:
        """Oldest first."""
        self._by_error[advised.fingerprint].add(advised)
        if word := advised.word:
            _remember(self._by_word[word], advised)
        if failed_command and not advised.keeps_command:
            _remember(self._by_command[essence(failed_command)], advised.fingerprint)

    def uses(
        self,
        executed: Sequence[ExecutedCommand],
        failures: Sequence[Failure],
        is_new: Callable[[ExecutedCommand], bool],
        met: Container[str] = (),
    ) -> list[Use]:
        """Only a call that `is_new` counts: a copy neither confirms a fix nor refreshes it.

        The session had `met` some errors before these calls.
        """
        executed = [run for run in executed if "oncebitten " not in run.text]
        found = [
            *self._followed(executed, is_new),
            *(one for one in self._unaided(executed, is_new) if one.fingerprint not in met),
        ]
        for fingerprint in {run.fingerprint for run in executed} & self._by_error.keys():
            for advised in self._by_error[fingerprint]:
                answer, worked = _trial(advised, executed, failures, met)
                if (
                    answer
                    and worked is not None
                    and any(map(is_new, executed[executed.index(answer) :]))
                ):
                    name = advice_id(advised.advice)
                    found.append(
                        Use(fingerprint, "worked" if worked else "failed", name, answer.at)
                    )
        return found

    def _followed(
        self, executed: Sequence[ExecutedCommand], is_new: Callable[[ExecutedCommand], bool]
    ) -> Iterator[Use]:
        left = set[Advised]()
        for run in reversed(executed) if self._by_word else ():
            names = self._by_word.keys() & NAMES.findall(run.text) if run.worked else ()
            for advised in {one for name in names for one in self._by_word[name]} - left:
                if advised.markers.are_in(run.text, advised.program):
                    left.add(advised)
                    if is_new(run):
                        yield Use(
                            advised.fingerprint, "followed", advice_id(advised.advice), run.at
                        )

    def _unaided(
        self, executed: Sequence[ExecutedCommand], is_new: Callable[[ExecutedCommand], bool]
    ) -> Iterator[Use]:
        settled = {run.fingerprint for run in executed}
        for index, run in enumerate(executed) if self._by_command else ():
            errors = self._by_command.get(essence(run.text), ()) if run.worked else ()
            for fingerprint in set(errors) - settled:
                settled.add(fingerprint)
                is_aided = any(
                    one.markers.is_positive and one.markers.are_in(earlier.text, one.program)
                    for one in self._by_error[fingerprint]
                    for earlier in executed[: index + 1]
                )
                if not is_aided and is_new(run):
                    yield Use(fingerprint, "unaided", "", run.at)


def line_of(run: ExecutedCommand, client: str, top: str) -> CommandLine:
    return CommandLine(run.text + run.rest, run.cwd, top, shell_of(client, run.shell_tool))


#: A trigger with its cues.
Cued = tuple[Trigger, list[str]]
#: Of a project, the latest. Each session is checked against them all, and the guard arms far fewer.
_MOST_TRIGGERS = 1000


class TriggerWatch:
    """The guard's triggers, proven or not. One is wrong if a command that fits it works."""

    def __init__(self, causes: dict[str, Cued]) -> None:
        """`causes` is shared between projects."""
        self._causes, self._own = causes, dict[str, Cued]()

    def add(self, triggers: Iterable[Trigger]) -> None:
        for one in triggers:
            known, name = self._causes if "cause" in one else self._own, trigger_id(one)
            known[name] = known.pop(name) if name in known else (one, cues_of(one))
            if len(self._own) > _MOST_TRIGGERS:
                del self._own[next(iter(self._own))]

    def passes(self, analysis: Analysis, top: str) -> Iterator[Use]:
        """One for each, under a fingerprint of its own, since it may be of many patterns."""
        lines = [
            (run.at, line_of(run, analysis.session.client, top))
            for run in analysis.executed
            # A command that reaches a bug was found, and was understood.
            if run.shell_tool and (run.worked or run.met_bug)
        ]
        whole = "\n".join(line.text for _, line in lines)
        for name, (trigger, cues) in (*self._causes.items(), *self._own.items()):
            if any(map(whole.__contains__, cues)):
                near = (one for one in reversed(lines) if any(map(one[1].text.__contains__, cues)))
                if at := next((at for at, line in near if line.fits(trigger)), None):
                    yield Use(f"sha256:{digest(name)}", "unaided", name, at)


def judge_hint(advised: Advised, analysis: Analysis, before: Judgement | None = None) -> Judgement:
    """`before` is how an earlier reading of the session judged it."""
    met = analysis.earlier.errors
    answer, worked = _trial(advised, list(analysis.executed), analysis.failures, met)
    if before and answer is None and advised.fingerprint in met:
        return before
    return Judgement(matched=True, followed=answer is not None, worked=worked)


def judge_briefing(
    advised: Advised, analysis: Analysis, before: Judgement | None = None
) -> Judgement:
    """It worked if an advised command did, and the error never came.

    A session that met the error first had ignored it, whatever it did next.
    """
    if not (before and analysis.earlier.calls):
        before = Judgement(matched=False, followed=False, worked=None)
    followed, worked = before.followed, bool(before.worked)
    has_met = advised.fingerprint in analysis.earlier.errors
    for run in () if has_met else analysis.executed:
        if advised.markers.are_in(run.text, advised.program):
            followed, worked = True, worked or run.worked
        if has_met := run.fingerprint == advised.fingerprint:
            break
    if has_met or followed:
        shown = not has_met and (worked or None)
        return Judgement(matched=True, followed=followed, worked=shown if followed else None)
    program = advised.program.split()
    matched = any(command_words(one.text).issuperset(program) for one in analysis.executed)
    return Judgement(before.matched or (bool(program) and matched), followed=False, worked=None)


def _trial(
    advised: Advised,
    executed: Sequence[ExecutedCommand],
    failures: Sequence[Failure],
    met: Container[str],
) -> tuple[ExecutedCommand | None, bool | None]:
    """The call that followed the advice after the error, and whether the error was then gone.

    The answer to an error that was first `met` before these calls has been judged already.
    """
    theirs = [one for one in failures if one.problem.fingerprint == advised.fingerprint]
    start = next(
        (n for n, one in enumerate(executed) if one.fingerprint == advised.fingerprint), None
    )
    if start is None:
        return None, None
    later, fixes = executed[start + 1 :], [one.fix for one in theirs if one.fix]
    for known in fixes:
        if known.remedy and known.remedy.advice == advised.advice:
            shown = (run for run in later if run.call_id == known.verify_call_id)
            return next(shown, executed[start]), True
    for index, answer in enumerate(() if advised.fingerprint in met else later[:_ANSWER_CALLS]):
        if advised.markers.are_in(answer.text, advised.program):
            for run in later[index:WINDOW_CALLS]:
                if run.fingerprint == advised.fingerprint:
                    return answer, False
                if fix := next((f for f in fixes if f.verify_call_id == run.call_id), None):
                    # An edit or a lucky retry is no credit to the advice.
                    return answer, answer.call_id in (*fix.call_ids, run.call_id) or None
            return answer, None
    return None, None


def _remember(latest: dict[Any, None], item: object) -> None:
    latest.pop(item, None)
    latest[item] = None
    if len(latest) > MAX_ALIKE:
        del latest[next(iter(latest))]
