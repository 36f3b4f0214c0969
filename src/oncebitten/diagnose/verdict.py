"""Is a step a real failure? A status can say yes of a probe, and no of a failure behind a pipe."""

from __future__ import annotations

from oncebitten.core.programs import (
    base_name,
    does_work,
    drops_errors,
    is_ours,
    launched,
    names,
    program,
    signs_errors,
)
from oncebitten.core.shell import split
from oncebitten.core.text import clean
from oncebitten.diagnose.chain import is_from_shell, speaker, status_candidates
from oncebitten.diagnose.noise import has_false_status, without_known_noise
from oncebitten.diagnose.problems import error_line
from oncebitten.diagnose.sign_off import gave_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Part, Stage
    from oncebitten.core.step import Step

#: They answer "no" with status 1.
_PROBES = names(
    "[, [[, ag, cmp, diff, egrep, fgrep, grep, hash, lsof, pgrep, pidof, pkill, printenv, rg, test,"
    "type, which, zgrep, command -v, git check-ignore, git config, git diff, git grep,"
    "git merge-base, git show-ref, gh pr checks, npm ls, npm outdated, tmux"
)
#: They are asked about a path in order to learn whether it is there.
_LOOKERS = names("du, egrep, fd, file, find, grep, ls, rg, stat, tree, wc")
#: From their first line on, they print what another program wrote.
_RELAYS = (" logs", " capture", " cat")
_ABSENT = ("No such file or directory", "Not a directory", "Is a directory", "is a directory")
#: 128 + SIGINT, and 128 + SIGPIPE from a reader such as `head` that had enough.
_STOPPED = (130, 141, -2, -13)
_SHELL_COMPLAINTS = ("command not found", "no matches found", "syntax error", "parse error")
_REFUSALS = (
    "Found argument '", "illegal option --", "illegal time format", "invalid option --",
    "regex parse error:", "unexpected argument '", "unrecognized file type: ",
)  # fmt: skip
#: How much of each end of an output is searched for signs of failure.
_JUDGED_END_CHARS = 8000
_PLAIN_SUCCESS = "it exited with status 0, and nothing in it can hide another status"


class Verdict:
    def __init__(self, reason: str, *, failed: bool = False, masked: bool = False) -> None:
        self.reason = reason
        self.failed = failed
        self.masked = masked
        #: What is left of the output without that of oncebitten's own commands, if any ran.
        self.output: str | None = None
        #: It worked, though its status says otherwise.
        self.is_success = False


def judge(step: Step) -> Verdict:
    """The cheap first stage, which most steps don't get past."""
    if step.status == "cancelled" or step.was_stopped:
        return Verdict("it was cancelled, denied or interrupted")
    if step.kind != "shell":
        if step.status == "error" and "oncebitten" not in step.tool:
            return Verdict("the tool reported an error", failed=True)
        return Verdict("the tool reported no error")
    if step.status == "ok" and not any(map(step.command.__contains__, "|;&(\n")):
        return Verdict(_PLAIN_SUCCESS)
    parts = split(clean(step.command))
    stages = [stage for part in parts for stage in part.leaves(substituted=True)]
    if not any(map(is_ours, stages)):
        return _judge_shell(step, parts, stages, step.output)
    from oncebitten.diagnose.own_commands import others_output

    theirs = others_output(step, parts, clean(step.output))
    if theirs is None:
        return Verdict("it is one of oncebitten's own commands")
    verdict = _judge_shell(step, parts, [one for one in stages if not is_ours(one)], theirs)
    verdict.output = theirs
    return verdict


def has_failed(step: Step) -> bool:
    return judge(step).failed


def _judge_shell(step: Step, parts: list[Part], stages: list[Stage], output: str) -> Verdict:
    if step.status == "ok" and not _can_hide_status(parts):
        return Verdict(_PLAIN_SUCCESS)
    output = _ends(output)
    is_status_false = step.status == "error" and has_false_status(output)
    output = without_known_noise(output, step.command)
    if is_status_false and not _shows_failure(stages, output) and not gave_up(parts, output):
        verdict = Verdict("its status is only that of the client's own last step")
        verdict.is_success = True
        return verdict
    if step.status == "error":
        return _judge_reported(step, parts, stages, output)
    if _shows_failure(stages, output) or gave_up(parts, output):
        masked = step.status == "ok"
        reason = "its status was hidden" if masked else "it has no status"
        return Verdict(f"{reason}, but its output shows an error", failed=True, masked=masked)
    return Verdict("its output shows no error of its own")


def _ends(output: str) -> str:
    if len(output) > 2 * _JUDGED_END_CHARS:
        head = output[:_JUDGED_END_CHARS].rpartition("\n")[0]
        output = head + "\n" + output[-_JUDGED_END_CHARS:].partition("\n")[2]
    return clean(output)


def _judge_reported(step: Step, parts: list[Part], stages: list[Stage], output: str) -> Verdict:
    if step.exit_code in _STOPPED:
        return Verdict("it was interrupted")
    deciders = [stage for index in status_candidates(parts) for stage in _deciders(parts[index])]
    only_looks = not any(map(does_work, stages))
    if only_looks and _is_unmatched_glob(output):
        return Verdict("it looked for files, and there are none")
    if not _shows_failure(stages, output):
        complaints = _complaints(stages, output)
        has_answer = len(output.strip().split("\n")) > len(complaints)
        if complaints and has_answer and all(speaker(line) in _LOOKERS for line in complaints):
            return Verdict("it looked in several places, and one of them is not there")
        if not complaints and _answered_no(deciders, step.exit_code, output):
            return Verdict("its status is the answer to a question: no match, or a difference")
    status = "an error" if step.exit_code is None else f"status {step.exit_code}"
    return Verdict(f"it ended with {status}", failed=True)


def _deciders(part: Part) -> list[Stage]:
    """The commands whose status can be a part's own: the last, or any of a loop or a group."""
    return part.leaves() if part.stages[-1].body else part.stages[-1:]


def _is_unmatched_glob(output: str) -> bool:
    """zsh refuses a glob that matches no file, where bash would leave it to the command."""
    glob = output.partition(": no matches found: ")[2].partition("\n")[0]
    return "*" in glob and "/" in glob and "=" not in glob


def _answered_no(deciders: list[Stage], exit_code: int | None, output: str) -> bool:
    # A working program in the same chain may be the one that failed, and have said why.
    if output.strip() and not all(
        _is_probe(stage, exit_code) or not does_work(stage) for stage in deciders[-1:]
    ):
        return False
    for stage in deciders:
        if _is_probe(stage, exit_code):
            return True
        if does_work(stage) and output.strip() and not drops_errors(stage):
            return False
    return False


def _is_probe(stage: Stage, exit_code: int | None) -> bool:
    if drops_errors(stage) and not does_work(stage):
        return True
    return program(stage) in _PROBES and exit_code in (1, 8, None)


def _can_hide_status(parts: list[Part]) -> bool:
    return any(
        len(part.stages) > 1
        or part.joiner in (";", "||")
        or part.background
        or part.stages[0].body
        or part.stages[0].substitutions
        for part in parts
    )


def _shows_failure(stages: list[Stage], output: str) -> bool:
    """Whether the output holds an error that one of these commands made, not merely showed."""
    if any(not any(why in line for why in _ABSENT) for line in _complaints(stages, output)):
        return True
    if not any(map(does_work, stages)):
        # What a viewer says of its own failure comes first; anything later is what it showed.
        first = output.lstrip().partition("\n")[0]
        run = [program(stage) for stage in stages]
        if len(output) < 2000 and _refuses_call(first, run):
            return True
        is_tool = any(" " in name for name in run) and not any(n.endswith(_RELAYS) for n in run)
        is_tool = is_tool or _names_its_input(stages, first)
        return is_tool and len(output) < 2000 and error_line(first) is not None
    line = error_line(output)
    return line is not None and not (speaker(line) in _LOOKERS and line.endswith(_ABSENT))


def _refuses_call(line: str, programs: list[str]) -> bool:
    """Whether a viewer says that it was called wrongly, in words that no file would start with."""
    if speaker(line) in (*programs, "error", "eza"):
        line = line.partition(": ")[2]
    return line.startswith(_REFUSALS)


def _names_its_input(stages: list[Stage], line: str) -> bool:
    """Whether a line is an error about a file that a viewer which signs nothing was given."""
    given = (word for stage in stages if not signs_errors(stage) for word in stage.words[1:])
    return any("." in word[1:] and word in line for word in given)


def _complaints(stages: list[Stage], output: str) -> list[str]:
    """The lines in which the shell, or a small tool of this command, speaks under its own name."""
    own = {base_name(words[0]) for stage in stages if (words := launched(stage))}
    small = own & {program(stage) for stage in stages if not does_work(stage)}
    small -= {"echo", "printf", "test", "file", "type", "date", "env", "source"}
    # Further down, a shell's complaint may be text that a viewer showed.
    # Only zsh's last word is taken for its own too, since it then gives up.
    last = output.rstrip().rpartition("\n")[2]
    ends = [*output.split("\n", 2)[:2], *[last] * last.startswith(("zsh:", "(eval):"))]
    found = [line for line in dict.fromkeys(ends) if is_from_shell(line) and ": " in line]
    signed = len(found)
    cues = (*(f"{name}:" for name in small), *_SHELL_COMPLAINTS)
    if any(map(output.__contains__, cues)):
        for line in output.split("\n"):
            if line[:1].isspace() or ": " not in line or line in found[:signed]:
                continue
            who = speaker(line)
            is_theirs = is_from_shell(line) and who in own
            if who in small or (is_theirs and any(c in line for c in _SHELL_COMPLAINTS)):
                found.append(line)
    return [line for line in found if "warning" not in line.lower()]
