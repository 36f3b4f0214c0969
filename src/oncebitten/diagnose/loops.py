"""Is a failure the same one yet again, with nothing changed and nothing waited for?"""

from __future__ import annotations

from oncebitten.core.programs import does_work, launched, names, program, writes_file
from oncebitten.core.regex import regex
from oncebitten.core.shell import split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from oncebitten.core.shell import Stage
    from oncebitten.core.step import Step

#: A second and a third try are how an agent finds out whether a failure is chance.
TIMES = 4
#: An agent that comes back later than this has given the world time to change.
_MAX_GAP_S = 180

_WAITS = regex(r"(?i)(?<![a-z])(?:sleep|wait|watch|poll|until)(?![a-z])")
#: They ask after something that changes by itself.
_STATUS_PROGRAMS = names(
    "curl, dig, http, mysqladmin, nc, nslookup, pg_isready, ping, wget, gh pr checks, gh pr view,"
    "gh api, gh run, glab ci, kubectl get, kubectl rollout, systemctl is-active"
)
_STATUS_WORDS = regex(
    r"(?i)(?<![a-z])(?:status|health\w{0,5}|ready|ping|logs|ps|describe)(?![a-z])"
)
_NOT_YET = regex(
    r"(?i)\b(?:pending|queued|in[ _]progress|still running|starting|initiali[sz]ing|is locked"
    r"|not (?:yet|ready)|try again (?:later|in|shortly)|retry (?:in|after)|rate.?limit"
    r"|temporar(?:il)?y (?:fail|unavail)|service unavail|too many requests|connection refused"
    r"|econnrefused|(?:could not|couldn't|cannot|failed to) connect|another \w{0,20} ?process)"
)
#: Further up, "Starting" is what any build says.
_LAST_LINES = 3
#: What differs between two runs that did the same: durations, times of day and addresses.
_INCIDENTAL = regex(
    r"\b\d[\d.]{0,12} ?(?:[mµn]?s|secs?|seconds)\b|\d\d[:_]\d\d[:_]\d\d[\d._]{0,10}"
    r"|\b0x[0-9a-f]{6,16}|duration_ms:? [\d.]{1,20}|\bpytest-\d{1,9}|\btmp\w{8}\b"
)
#: The clients' tools for keeping notes and for looking things up.
_CHANGES_NOTHING = regex(r"(?i)todo|update_plan|^task(?:create|update|list|get)$|search|fetch")


class Try:
    """One failure of a shell command. It holds no text of the command or of the output."""

    def __init__(self, command: str, result: str, at: float, call_id: str, is_change: bool) -> None:
        #: Hashes.
        self.command, self.result = command, result
        self.at = at
        self.call_id = call_id
        #: Whether it may have changed something, or waited, before it failed.
        self.is_change = is_change


def latest_run(tries: Sequence[Try]) -> list[Try]:
    """The last try, and before it those that were the same. Other failures may lie between."""
    last, run = tries[-1], [tries[-1]]
    for one in reversed(tries[:-1]):
        if one.command != last.command:
            if one.is_change:
                break
        elif one.result != last.result or abs(run[0].at - one.at) > _MAX_GAP_S:
            break
        elif not one.call_id or one.call_id != run[0].call_id:  # the hook may be installed twice
            run.insert(0, one)
    return run


def essence(output: str) -> str:
    """Its lines are sorted, since two streams or several workers print in any order."""
    return "\n".join(sorted(_INCIDENTAL.sub("", output).split("\n")))


def is_change(step: Step, *, has_failed: bool = False) -> bool:
    """Whether a command may fare otherwise after this call: it did some work, or let time pass."""
    if step.kind != "shell":
        return step.kind in ("edit", "other") and not _CHANGES_NOTHING.search(step.tool)
    stages = _stages(step.command)
    if any(writes_file(one) or _writes_or_waits(one) for one in stages):
        return True
    return sum(map(does_work, stages)) > has_failed


def is_poll(step: Step, output: str) -> bool:
    """Whether it makes sense to send this command again and again."""
    return bool(
        _WAITS.search(step.command)
        or any(map(_asks_status, _stages(step.command)))
        or _NOT_YET.search("\n".join(output.rstrip().split("\n")[-_LAST_LINES:]))
    )


def _stages(command: str) -> list[Stage]:
    return [stage for part in split(command) for stage in part.leaves(substituted=True)]


def _writes_or_waits(stage: Stage) -> bool:
    """Of the commands that are otherwise taken for viewers and glue."""
    name = program(stage)
    if name in ("tee", "export", "unset", "source", "."):
        return True
    if name == "find":
        return any(word.startswith(("-delete", "-exec")) for word in stage.words)
    return bool(_WAITS.search(" ".join([name, *(one for one in stage.words if one[:2] == "--")])))


def _asks_status(stage: Stage) -> bool:
    words = program(stage).split()
    if any(" ".join(words[:count]) in _STATUS_PROGRAMS for count in (1, 2, 3)):
        return True
    return bool(_STATUS_WORDS.search(" ".join(launched(stage)[:3])))
