"""Guess from one failure, and its remedy, which other commands will fail in the same way."""

from __future__ import annotations

from oncebitten.causes.foresight import FORESIGHTS
from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import names, program
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import split
from oncebitten.diagnose.words import is_blamed, plain_words
from oncebitten.fixes.setups import is_needed_again
from oncebitten.lessons.triggers import ELSEWHERE, Call, CommandLine, Trigger

_MAX_WORDS, _MAX_WORD_CHARS = 12, 100
#: No command's text shows these.
_OF_THE_PLACE = ("infra:permission", "infra:network", "infra:resource", "api:ratelimit")
_OF_A_SANDBOX = ("unwritable-", "no-file-", "no-socket-")
_OF_ONE_SHELL = ("bash-", "powershell-", "windows-", "zsh-")
#: Their subcommands are one folder's scripts, and what they need depends on the script.
_SCRIPT_RUNNERS = names("bun, just, make, mise, npm, pnpm, rake, task, yarn")
_INTERPRETERS = names("bash, node, perl, python, ruby, sh")
#: With one of these, free text says to do something and then run the same command.
_SEQUENCE = names("again, before, first, install, then")


def triggers_of(
    remedy: Remedy, line: CommandLine, part: str, failed_program: str, problem: Problem
) -> list[Trigger]:
    """The widest first. `part` of the `line` failed. Only later sessions can bear one out."""
    found: list[Trigger] = []
    calls = [one for one in line.calls if one.stage.words and one.stage.text in part]
    call = next((one for one in calls if program(one.stage) == failed_program), None)
    if remedy.kind == "known" and remedy.cause in FORESIGHTS:
        found.append({"cause": remedy.cause})
    elif call and _lies_in_command(remedy, problem):
        # Where the part that failed can't be told, this command may have had no share in it.
        is_alone = len(split(part)) == 1 and not _is_of_shell(problem, line.text)
        found += _of_call(remedy, call, problem, is_alone=is_alone)
    if line.shell.endswith(" powershell") or (
        line.shell and remedy.cause.startswith(_OF_ONE_SHELL)
    ):
        found = [one | {"shell": line.shell} for one in found]
    return [one for one in found if line.fits(one)]


def is_generalised(trigger: Trigger) -> bool:
    """Whether it is wider than its error says, so that only unlike commands can bear it out."""
    return "program" in trigger and "has" not in trigger


def is_of_missing_program(trigger: Trigger) -> bool:
    return "runs" in trigger and "program" not in trigger


def _of_call(remedy: Remedy, call: Call, problem: Problem, *, is_alone: bool) -> list[Trigger]:
    words, failed, found = call.stage.words, program(call.stage), list[Trigger]()
    unset = {"unset": [one.partition("=")[0] for one in remedy.variables]}
    unset = unset if remedy.variables else {}
    here = {"folder": call.folder, **unset}
    is_script = failed.partition(" ")[0] in _SCRIPT_RUNNERS
    refused = remedy.old[0].split() if remedy.kind == "flag" and remedy.old else []
    if not (refused or is_script) and problem.cause == "usage":
        refused = failed.split()[1:][-1:]
    if "missing-command" in problem.tags and words[0] in problem.subjects and "/" not in words[0]:
        found.append({"runs": words[0], **unset})
    elif any(is_blamed(word, problem) for word in refused):
        found.append({"program": failed, "has": refused} | (here if is_script else unset))
    elif remedy.kind == "wrap" and _is_tool_of_project(words[0], remedy):
        found.append({"runs": words[0], "program": failed, **here})
    elif unset and " " in failed:
        found.append({"program": failed, **here})
    if is_alone and len(words) <= _MAX_WORDS and all(map(_is_plain, words)):
        found.append({"words": words, **here})
    return [one for one in found if one.get("folder") != ELSEWHERE]


def _lies_in_command(remedy: Remedy, problem: Problem) -> bool:
    """Not a state that a step mends, a wrong folder, a sandbox, a bad moment or a bug."""
    if remedy.folder or remedy.cause.startswith(_OF_A_SANDBOX):
        return False
    if problem.cause == "transient" or problem.category in _OF_THE_PLACE:
        return False
    if remedy.kind != "text":
        return remedy.kind in ("replace", "wrap", "unwrap", "flag", "variable")
    said = {word.strip(".:") for word in plain_words(remedy.advice.lower())}
    is_step = (
        "&&" in remedy.advice
        or bool(said & _SEQUENCE)
        or (not remedy.old and is_needed_again(remedy))
    )
    return problem.cause != "code" and not is_step


def _is_of_shell(problem: Problem, chain: str) -> bool:
    """The shell's complaint of a glob or a quote may be of any part of the line."""
    is_named = bool({"missing-command", "missing-file"} & {*problem.tags})
    return problem.error_class == "shell" and not is_named and any(map(chain.__contains__, "*?[`("))


def _is_tool_of_project(word: str, remedy: Remedy) -> bool:
    """As `pytest` is in `uv run pytest`."""
    return remedy.new[0].endswith(f" {word}") and word.rstrip("0123456789.") not in _INTERPRETERS


def _is_plain(word: str) -> bool:
    return len(word) <= _MAX_WORD_CHARS and not any(map(word.__contains__, ("$", " ", "[REDACTED")))
