"""A trigger says which commands will fail, from their text alone. Light.

It is plain data, in one of four forms:

    cause            A command that fits this known cause's row in `causes.foresight`
    runs             Any command that starts with this word, and is of `program` if that is given
    program, has     Any call of this program that has all these arguments
    words, folder    This very command, after a `cd` into that folder if there is one

With `unset`, a command line that names one of those variables is let through.
"""

from __future__ import annotations

from oncebitten.core.programs import is_glue, is_viewer, launched, program, writes_file
from oncebitten.core.regex import regex
from oncebitten.core.shell import MAX_GUARDED_CHARS, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from oncebitten.core.diagnosis import Problem
    from oncebitten.core.remedy import Remedy
    from oncebitten.core.shell import Part, Stage

Trigger = dict[str, "Any"]

KEYS = {
    "cause": str,
    "runs": str,
    "program": str,
    "has": list,
    "words": list,
    "folder": str,
    "unset": list,
}
_MAX_WORDS, _MAX_WORD_CHARS = 12, 100
_QUOTED = regex(r"""\\.|'[^']{0,20000}'|"(?:[^"\\]|\\.){0,20000}+"|\$\([^()]{0,2000}\)""")
#: After one of these, a name may lead to another program than it did.
_SETS_UP = frozenset((".", "alias", "conda", "eval", "nvm", "setopt", "source", "unsetopt"))
_OF_THE_PLACE = ("infra:permission", "infra:network", "infra:resource", "api:ratelimit")
_FILTERS = ("awk", "egrep", "grep", "rg", "select-string", "wc")
_INSTALLS = frozenset(("add", "install", "sync", "venv"))


class Call:
    """One simple command of a line, and what the rest of the line does to it."""

    def __init__(self, stage: Stage, folder: str, *, is_bare: bool, is_first: bool) -> None:
        self.stage = stage
        #: Where a relative `cd` has taken it.
        self.folder = folder
        #: Its failure is neither expected nor hidden, and nothing before it sets a program up.
        self.is_bare = is_bare
        #: Nothing before it has changed anything.
        self.is_first = is_first


class CommandLine:
    """It is split only if a trigger's cues are in it, and then once."""

    def __init__(self, text: str) -> None:
        self.text = text if len(text) <= MAX_GUARDED_CHARS else ""
        self._calls: list[Call] | None = None

    @property
    def calls(self) -> list[Call]:
        if self._calls is None:
            self._calls = list(_calls_of(split(self.text)))
        return self._calls

    def fits(self, trigger: Trigger) -> bool:
        if "cause" in trigger:
            return self._shows(trigger["cause"])
        text = self.text
        if cues_of(trigger)[0] not in text:
            return False
        if any(map(text.__contains__, trigger.get("unset", ()))):
            return False
        return any(call.is_bare and _fits(trigger, call) for call in self.calls)

    def _shows(self, cause: str) -> bool:
        from oncebitten.causes.foresight import FORESIGHTS

        row = FORESIGHTS.get(cause)
        if row is None or not any(map(self.text.__contains__, row.cues)):
            return False
        for call in self.calls:
            stage = call.stage
            if not any(map(stage.text.__contains__, row.cues)):
                continue
            if row.is_of_shell and "setopt" not in self.text:
                words = stage.assignments + stage.written + [op for op, _ in stage.redirects]
            elif not call.is_bare:
                continue
            elif row.may_change and not row.is_of_project:  # a launcher finds its own programs
                words = stage.written
            else:
                words = stage.written[len(stage.words) - len(launched(stage)) :]
            outline = " ".join(words)
            if row.pattern.match(outline if row.sees_quoted else _QUOTED.sub("Q", outline)):
                return True
        return False


def cues_of(trigger: Trigger) -> list[str]:
    """Plain text, some of which is in any command that fits it."""
    if "cause" in trigger:
        from oncebitten.causes.foresight import FORESIGHTS

        return list(row.cues) if (row := FORESIGHTS.get(trigger["cause"])) else []
    said = (trigger.get("runs", ""), *trigger.get("program", "").split())
    return [max((*said, *trigger.get("has", ()), *trigger.get("words", ())), key=len)]


def trigger_id(trigger: Trigger) -> str:
    from oncebitten.core.digest import short_id

    return short_id(ascii(sorted(trigger.items())))


def _fits(trigger: Trigger, call: Call) -> bool:
    stage = call.stage
    if "runs" in trigger:
        is_program = trigger.get("program") in (None, program(stage))
        return stage.words[:1] == [trigger["runs"]] and is_program
    if "words" in trigger:
        is_same = stage.words == trigger["words"] and call.folder == trigger.get("folder", "")
        return is_same and call.is_first and not stage.assignments
    given = {word.partition("=")[0] for word in stage.words} | set(stage.words)
    return program(stage) == trigger.get("program") and given.issuperset(trigger.get("has", ()))


def _calls_of(parts: list[Part]) -> Iterator[Call]:
    folder, is_set_up, is_first = "", False, True
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        has_fallback = part.joiner == "||" or bool(following and following.joiner == "||")
        for stage in part.leaves(substituted=True):
            is_hidden = any(
                op in ("2>", "&>") or (op == ">" and target == "/dev/null")
                for op, target in stage.redirects
            )
            is_hidden = is_hidden or _is_filtered(stage, part)
            is_bare = stage in part.stages and not (has_fallback or is_hidden or part.background)
            sets_path = any(word.startswith("PATH=") for word in stage.assignments + stage.words)
            is_bare = is_bare and not (is_set_up or sets_path)
            yield Call(stage, folder, is_bare=is_bare, is_first=is_first)
            name = stage.words[0] if stage.words else ""
            is_probe = name in ("command", "type", "which") and bool(following)
            is_set_up |= name in _SETS_UP or (
                not _INSTALLS.isdisjoint(stage.words[1:4]) and name != "git"
            )
            is_set_up |= sets_path or (
                is_probe and following is not None and following.joiner == "&&"
            )
            is_looking = is_viewer(stage) and not writes_file(stage)
            is_first &= is_looking or (is_glue(stage) and name != "export")
            if name in ("cd", "pushd") and len(stage.words) > 1:
                target = stage.words[-1]
                folder = "" if target[:1] in "/~$" else f"{folder}/{target}".strip("/")


def _is_filtered(stage: Stage, part: Part) -> bool:
    """Whether its errors go through a filter that would drop them."""
    later = part.stages[part.stages.index(stage) + 1 :] if stage in part.stages else []
    return ("2>&", "1") in stage.redirects and any(program(one) in _FILTERS for one in later)


# The triggers that a remedy may have.


def is_step(remedy: Remedy, failed_program: str) -> bool:
    """Whether it is something to do first, after which the same command works."""
    if remedy.kind != "text":
        return remedy.kind == "step"
    is_rewrite = bool(remedy.new) and f" {failed_program} " in f" {remedy.new[0]} "
    return not (remedy.old or is_rewrite)


def trigger_of(remedy: Remedy, failed_program: str) -> Trigger | None:
    """The surest one that the remedy itself shows."""
    found = triggers_of(remedy, failed_program, remedy.failed, remedy.failed)
    return found[-1] if found else _of_cause(remedy)


def triggers_of(
    remedy: Remedy, failed_program: str, part: str, chain: str, problem: Problem | None = None
) -> list[Trigger]:
    """Those that one failure fits, the widest first. Each is a guess until sessions bear it out."""
    line, found = CommandLine(chain), list(filter(None, [_of_cause(remedy)]))
    calls = [one for one in line.calls if one.stage.words and one.stage.text in part]
    call = next((one for one in calls if program(one.stage) == failed_program), None)
    if call and not found and _lies_in_command(remedy, failed_program, problem):
        words = call.stage.words
        unset = {"unset": [one.partition("=")[0] for one in remedy.variables]}
        unset = unset if remedy.variables else {}
        if problem and (named := _named_by(problem, remedy, words[0], failed_program)):
            found.append(named | unset)
        elif remedy.kind == "wrap" and _is_tool_of_project(words[0], remedy):
            found.append({"runs": words[0], "program": failed_program})
        elif unset and " " in failed_program:
            found.append({"program": failed_program, **unset})
        # Where the part that failed can't be told, this command may have had no share in it.
        is_blamed = len(split(part)) == 1 and not (problem and _is_of_shell(problem, chain))
        if is_blamed and len(words) <= _MAX_WORDS and all(map(_is_plain, words)):
            folder = {"folder": call.folder} if call.folder else {}
            found.append({"words": words} | folder | unset)
    return [one for one in found if line.fits(one)]


def is_generalised(trigger: Trigger) -> bool:
    """Whether it is wider than its error says, so that only unlike commands can bear it out."""
    return "program" in trigger and "has" not in trigger


def _lies_in_command(remedy: Remedy, failed_program: str, problem: Problem | None) -> bool:
    """No command's text shows a state that a step mends, a folder, a sandbox or a bad moment."""
    if remedy.kind not in ("replace", "wrap", "unwrap", "flag", "variable", "text"):
        return False
    is_of_place = (
        remedy.cause.startswith(("unwritable-", "no-file-", "no-socket-")) or remedy.folder
    )
    if problem and (problem.cause == "transient" or problem.category in _OF_THE_PLACE):
        return False
    return not (is_of_place or is_step(remedy, failed_program))


def _is_of_shell(problem: Problem, chain: str) -> bool:
    """The shell's complaint of a glob or a quote may be of any part of the line."""
    is_named = bool({"missing-command", "missing-file"} & {*problem.tags})
    return problem.error_class == "shell" and not is_named and any(map(chain.__contains__, "*?[`("))


def _named_by(problem: Problem, remedy: Remedy, first: str, failed_program: str) -> Trigger | None:
    """The program that is missing, or the flag or subcommand that was refused."""
    from oncebitten.diagnose.words import is_blamed

    if "missing-command" in problem.tags and first in problem.subjects and "/" not in first:
        return {"runs": first}
    refused = remedy.old[0].split() if remedy.kind == "flag" and remedy.old else []
    if not refused and problem.cause == "usage":
        refused = failed_program.split()[1:][-1:]
    if any(is_blamed(word, problem) for word in refused):
        return {"program": failed_program, "has": refused}
    return None


def _of_cause(remedy: Remedy) -> Trigger | None:
    from oncebitten.causes.foresight import FORESIGHTS

    return {"cause": remedy.cause} if remedy.cause in FORESIGHTS else None


def _is_tool_of_project(word: str, remedy: Remedy) -> bool:
    """As `pytest` is in `uv run pytest`. What an interpreter needs depends on its script."""
    is_interpreter = word.rstrip("0123456789.") in ("python", "node", "ruby", "bash", "sh", "perl")
    return remedy.new[0].endswith(f" {word}") and not is_interpreter


def _is_plain(word: str) -> bool:
    return len(word) <= _MAX_WORD_CHARS and not any(
        mark in word for mark in ("$", " ", "[REDACTED")
    )
