"""Reduce a reported solution to its actions, so that two wordings of it compare equal.

It knows English keywords only, and a rare wording counts as a fix of its own.
"""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from oncebitten.core.english import ACTIONS, PROGRAMS, action_of, stem
from oncebitten.core.programs import launched, names, program
from oncebitten.core.shell import Stage

_CLAUSE = re.compile(r"(?:`[^`]*`|(?![;,] |(?<=\S)[.!] | (?:and|then|so|&&|[-–—]) ).)+")
_TOKEN = re.compile(r"[()`]|[^\s()`]+")
#: A command in a sentence comes after one of these, and ends before one of those.
_CUES = names("(, `, $, by, did, executed, fix, ran, re-ran, re-run, reran, rerun, run, running,"
    "then, try, use, used, using, via, with")  # fmt: skip
_ENDS = names("), `, after, again, as, at, because, before, beforehand, first, fixed, fixes, for,"
    "from, in, inside, instead, into, is, it, on, once, rather, since, sure, the, to, until,"
    "was, when, which, with, worked, works")  # fmt: skip
_FILLER_WORDS = """
$ a after afterwards again all also an and as at attempt be by command container daemon did error
execute finally first fix for had have i in instance into is issue it its just local locally
manually missing my need new now of on once our pass problem ran re-ran re-run reran rerun resolve
retry run server service simply so solve succeed that the then this to try up use used using via was
we were which with work
"""
_FILLER = frozenset(map(stem, _FILLER_WORDS.split()))
#: When it was done, or why, is no part of what was done.
_ASIDE = re.compile(r"(?i)(?<=\w) (?:before|because|since|prior to) .*")
_AGAIN = re.compile(
    r"\b(?:re-?tr(?:y|ied|ying|ies)|re-?r[au]n\w*|again|flak[ye]\w*|transient|intermittent"
    r"|(?:second|third|next|2nd|3rd) (?:attempt|try|run|time)|went away|itself|its own)\b"
)
_WAITING_WORDS = """
2nd 3rd away bit blip build ci eventually failure few fine flake flakiness flaky green intermittent
itself job later moment more next ok own re-tried re-try request same second simple step success
successfully suite test third time transient twice unchanged wait went while
"""
_WAITING = frozenset(map(stem, _WAITING_WORDS.split()))


class Gist(NamedTuple):
    #: Equal for two solutions that say the same.
    key: str
    #: The words that it adds to the failing command, if that is all that it does.
    added: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def gist_of(advice: str, command: str = "", *, is_missing: bool = False) -> Gist:
    """`command` is the one that failed; `is_missing`, that it lacked a module or a program."""
    failed = _words(command)
    steps: list[Gist] = []
    said: list[str] = []
    done: list[str] = []
    for clause in _clauses(advice):
        words, rest = _command_in(clause, failed)
        if words and words != failed:
            step = _difference(words, failed, is_missing)
            steps.append(step._replace(key=" ".join([step.key, *_place(rest)])))
            continue
        content = _content(rest)
        said += content
        # Beside a command, a clause that is no action only explains it.
        done += content if action_of(rest[0] if rest else "") else []
    if not steps:
        return Gist("reported prose: " + " ".join(_verbs_first(said) or advice.lower().split()))
    key = " + ".join([*(step.key for step in steps), *filter(None, [" ".join(done)])])
    return Gist(f"reported: {key}", steps[0].added if len(steps) == 1 and not done else ())


@lru_cache(maxsize=4096)
def is_retry(solution: str, command: str = "") -> bool:
    """Whether all that was done is to run it again."""
    failed, is_same = _words(command), False
    for clause in _clauses(solution):
        words, rest = _command_in(clause, failed)
        is_same = is_same or bool(words)
        if words not in ([], failed) or any(stem(one) not in _WAITING for one in _content(rest)):
            return False
    # Two commands that read the same may differ in a value that was removed.
    return (is_same and "=" not in command) or bool(_AGAIN.search(solution.lower()))


def _clauses(text: str) -> list[str]:
    found = (
        re.sub(r"^(?:(?:and|then|so|&&|[-–—]) )+", "", c.strip()) for c in _CLAUSE.findall(text)
    )
    return [re.sub(r"(?<=[^\s.])[.!]$", "", clause) for clause in found if clause]


def _words(command: str) -> list[str]:
    words = [word.strip("\"'").removeprefix("./") for word in command.split()]
    return [word.lower() for word in words[:1]] + words[1:]


def _command_in(clause: str, failed: list[str]) -> tuple[list[str], list[str]]:
    """The words of the command that it quotes, if any, and its other words."""
    tokens = _TOKEN.findall(clause)
    for start, token in enumerate(tokens):
        before = tokens[start - 1].lower() if start else "("
        is_code = tokens[:start].count("`") % 2 == 1
        if token in "()`" or not (before in _CUES or before.endswith(":")):
            continue
        ends = ("`",) if is_code else _ENDS
        end = next((n for n in range(start + 1, len(tokens)) if tokens[n] in ends), len(tokens))
        words = _words(" ".join(tokens[start:end]))
        is_known = words[0] in PROGRAMS or words[:1] == failed[:1]
        has_flag = is_code and any(word.startswith("-") for word in words[1:])
        is_prose = token.istitle() and words[0] in ("go", "just", "make", "source", "service")
        is_whole = len(words) > 1 or words == failed
        if token.startswith("./") or ((is_known or has_flag) and is_whole and not is_prose):
            return words, tokens[:start] + tokens[end:]
    return [], [one for one in _TOKEN.findall(_ASIDE.sub("", clause)) if one not in ("I", "We")]


def _difference(words: list[str], failed: list[str], is_missing: bool) -> Gist:
    """Without the operands of the failing command, which differ from one session to the next."""
    stage = Stage()
    stage.words = words
    own = launched(stage)
    launcher = words[: len(words) - len(own)]
    if launcher and is_missing and not failed and re.fullmatch(r"python[0-9.]*|pytest", own[0]):
        return Gist(" ".join(launcher), tuple(launcher))
    added = [word for word in words if word not in failed]
    gone = [word for word in failed if word not in words]
    if not added or not failed:
        return Gist(" ".join(words))
    if not gone or (own[0] == failed[0] and added == launcher):
        start = words.index(failed[0])
        name = program(stage).split() if added != words[:start] else []
        kept = [word for word in words if word in added or word in name]
        return Gist(" ".join(kept), tuple(added))
    if gone == failed[:1] and words[len(added) :] == failed[1:] and "." in " ".join(failed[1:]):
        return Gist(f"{' '.join(added)} for {gone[0]}")
    return Gist(" ".join(words))


def _place(rest: list[str]) -> list[str]:
    """The folder in "`npm ci` in web"."""
    words = [word for word in rest if word not in ("`", "the", "a")]
    pairs = pairwise(words)
    return [
        f"in {word.strip('./')}" for before, word in pairs if before in ("in", "inside", "from")
    ]


def _content(tokens: list[str]) -> list[str]:
    words = (token.strip("\"':") for token in tokens if token not in "()`")
    plain = (word if word[:1] == "-" else word.lower() for word in words if word)
    return [action_of(word) or stem(word) for word in plain if stem(word) not in _FILLER]


def _verbs_first(words: list[str]) -> list[str]:
    return sorted(dict.fromkeys(words), key=lambda word: word not in ACTIONS)
