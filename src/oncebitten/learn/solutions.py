"""Make a fix of the solution that a report gives."""

from __future__ import annotations

import re

from oncebitten.diagnose.programs import names
from oncebitten.diagnose.redact import holds_placeholder
from oncebitten.learn.phrasing import listing, variable
from oncebitten.model.failure import Fix
from oncebitten.model.remedy import Remedy
from oncebitten.text.clean import shorten

#: A hint has 600 characters, with its evidence.
_MAX_ADVICE_CHARS = 300
_MAX_SUMMARY_CHARS = 500
_MAX_COMMANDS = 40
_LEAD = re.compile(
    r"(?:(?:i|we|just) )?(?:(?:fixed|resolved|solved)(?: it)? (?:by|with) )?"
    r"(?:(?:re-?)?(?:running|ran|run)|used?|using)?:? ?(?:\$ )?"
)
_VARIABLE = re.compile(r"""(?:export |env )?(\w+=["']?\[REDACTED:[a-z-]+\]["']?)(?:;| &&)? ?""")
_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?=[A-Z])")
#: In prose, a command with a risk may begin at any of these.
_PROGRAMS = names(
    "aws, bash, chmod, curl, dd, doas, docker, dropdb, eval, gcloud, gh, git, helm, iwr, kill,"
    "killall, kubectl, mkfs, pkill, remove-item, rm, rmdir, sh, shred, su, sudo, terraform,"
    "truncate, wget"
)


def reported_fix(solution: str) -> Fix:
    """From redacted text. It has no remedy where it can't be told whole."""
    line = _one_line(solution)
    advice, commands = _advice(line), _commands(solution, line)
    remedy = None
    if advice and len(commands) <= _MAX_COMMANDS:
        remedy = Remedy(key=_key(advice), advice=advice, commands=commands, reported=True)
    return Fix("reported", (), "", shorten(line, _MAX_SUMMARY_CHARS), remedy)


def _one_line(text: str) -> str:
    lines = [" ".join(line.split()) for line in text.replace("\\\n", " ").split("\n")]
    *others, last = [line.removeprefix("$ ") for line in lines if line] or [""]
    line = " ".join([*(one if one[-1:] in ".,;:&|" else f"{one};" for one in others), last])
    return line[1:-1] if line.count("`") == 2 and line[0] == line[-1] == "`" else line


def _advice(line: str) -> str:
    """As many whole sentences as fit: half a command may do harm."""
    settings = []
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


def _key(advice: str) -> str:
    words = " ".join(re.sub("[`\"']", "", advice).split())
    # A flag's case may be all that differs.
    words = " ".join(one if one[:1] == "-" else one.lower() for one in words.split(" "))
    lead = _LEAD.match(f"{words} ")
    is_whole_word = lead and lead[0].endswith(" ")
    return "reported " + re.sub(
        r"(?<=[^\s.])[.!]$", "", words[lead.end() :] if lead and is_whole_word else words
    )


def _commands(solution: str, line: str) -> tuple[str, ...]:
    """Every stretch of it that may be a command, so that each can be vetted."""
    found = [line, *line.split("`"), *solution.replace("\\\n", " ").split("\n")]
    for sentence in _SENTENCE_END.split(line):
        words = [
            re.sub(r"^[(\"']+|(?<=[^.])[.,!)\"']+$", "", one)
            for one in sentence.replace("`", "").split()
        ]
        found += [
            " ".join(words[start : start + 30])
            for start, word in enumerate(words)
            if not start or word.lower() in _PROGRAMS
        ]
    return tuple(dict.fromkeys(filter(None, map(str.strip, found))))
