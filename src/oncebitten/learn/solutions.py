"""Make a fix of the solution that a report gives."""

from __future__ import annotations

import re

from oncebitten.diagnose import fit
from oncebitten.diagnose.redact import holds_placeholder
from oncebitten.diagnose.words import command_words, plain_words
from oncebitten.learn.gist import gist_of, is_retry
from oncebitten.learn.phrasing import listing, variable
from oncebitten.model.failure import Failure, Fix
from oncebitten.model.remedy import Remedy
from oncebitten.text.clean import shorten

#: A hint has 600 characters, with its evidence.
_MAX_ADVICE_CHARS = 300
_MAX_SUMMARY_CHARS = 500
_MAX_COMMANDS = 40
_LEAD = re.compile(r"(?i)(?:re-?)?(?:ran|run|used?)(?: it)?(?: with| as)?:? (?=\w+=)")
_VARIABLE = re.compile(r"""(?:export |env )?(\w+=["']?\[REDACTED:[a-z-]+\]["']?)(?:;| &&)? ?""")
_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?=[A-Z])")


def reported_fix(solution: str, failure: Failure | None = None) -> Fix:
    """From redacted text. It has no remedy where it is a mere retry, or can't be told whole."""
    line, command = _one_line(solution), failure.command if failure else ""
    summary = shorten(line, _MAX_SUMMARY_CHARS)
    lines = map(str.strip, solution.replace("\\\n", " ").split("\n"))
    advice, commands = _advice(line), tuple(dict.fromkeys(filter(None, (line, *lines))))
    if not advice or len(commands) > _MAX_COMMANDS or is_retry(summary, command):
        return Fix("reported", (), "", summary)
    is_missing = bool(failure and failure.problem.category == "runtime:import")
    key, added = gist_of(advice, command, is_missing=is_missing)
    needs, sign = _fit(failure) if failure else ((), "")
    remedy = Remedy(
        key=key,
        advice=advice,
        needs=needs,
        lacks=tuple(plain_words(" ".join(added))),
        sign=sign,
        commands=commands,
        reported=True,
    )
    return Fix("reported", (), "", summary, remedy)


def _fit(failure: Failure) -> tuple[tuple[str, ...], str]:
    """A remedy's `needs` and `sign`. An error that names its cause asks for neither."""
    problem, name = failure.problem, failure.program.split()
    if not fit.is_general(problem):
        return (), fit.port_sign(problem)
    # A program's name is in lower case, and the command's word may not be.
    needs = tuple(sorted(word for word in command_words(failure.command) if word.lower() in name))
    if problem.weak and failure.command:
        return needs, fit.FOR_COMMAND + " ".join(failure.command.split())
    is_placed = needs or "<PORT>" in problem.template
    return needs, fit.port_sign(problem) if is_placed else fit.UNPLACED


def _one_line(text: str) -> str:
    lines = [" ".join(line.split()) for line in text.replace("\\\n", " ").split("\n")]
    *others, last = [line.removeprefix("$ ") for line in lines if line] or [""]
    line = " ".join([*(one if one[-1:] in ".,;:&|" else f"{one};" for one in others), last])
    return line[1:-1] if line.count("`") == 2 and line[0] == line[-1] == "`" else line


def _advice(line: str) -> str:
    """As many whole sentences as fit: half a command may do harm."""
    settings = []
    if "=[REDACTED:" in line:
        line = re.sub(r"`([^`=]{1,80}=\[REDACTED:[^`]*)`", r"\1", line)
        line = line[lead.end() :] if (lead := _LEAD.match(line)) else line
    while match := _VARIABLE.match(line):
        settings.append(variable(match[1]))
        line = line[match.end() :]
    line = _VARIABLE.sub(_as_prose, line)
    if settings:
        line = f"Set {listing(settings)}" + (f", then: {line}" if line else ".")
    advice = ""
    for sentence in _SENTENCE_END.split(line):
        longer = f"{advice} {sentence}".strip()
        if len(longer) > _MAX_ADVICE_CHARS:
            break
        advice = longer
    return "" if holds_placeholder(advice) else advice


def _as_prose(assignment: re.Match[str]) -> str:
    """Only after "set" does a variable read well without its value."""
    if not assignment.string[: assignment.start()].lower().endswith(("set ", "setting ")):
        return assignment[0]
    return variable(assignment[1]) + assignment.string[assignment.end(1) : assignment.end()]
