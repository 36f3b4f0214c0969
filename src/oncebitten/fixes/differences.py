"""What differs between a command that failed and one that worked, as a remedy.

Five things can differ: the quoting, how the program is started, its arguments, its variables and
its folder. The advice is the difference that the error points to, never the old command with its
old arguments.
"""

from __future__ import annotations

import re
from functools import cached_property
from itertools import takewhile

from oncebitten.core.programs import base_name, is_viewer
from oncebitten.core.remedy import Remedy
from oncebitten.diagnose.words import without_numbers
from oncebitten.fixes.actions import is_flag
from oncebitten.fixes.arguments import changed_arguments, is_raised, raised_limit
from oncebitten.fixes.command_pair import (
    COSMETIC,
    MAX_FLAGS,
    CommandPair,
    Difference,
    Weight,
    difference,
    from_word,
)
from oncebitten.fixes.retries import job, resembles
from oncebitten.fixes.setups import is_repair
from oncebitten.fixes.wording import is_plain, quotable, relative, runs_code, variables, worded

_FOR_DEBUGGING = re.compile(r"(?i)debug|verbose|trace|colou?r|_log$|log_?level|pager")
_SHELL_CHARACTERS = "`*?[(!&$"
#: A longer command is a list of files, and comparing two would take too long.
MAX_WORDS = 300


class Change(CommandPair):
    """With what differs between them."""

    @cached_property
    def differences(self) -> list[Difference]:
        """The weightiest first."""
        if max(len(self.old.words), len(self.new.words)) > MAX_WORDS:
            return []
        found = (read(self) for read in (_quoting, _start, changed_arguments, _variables, _folder))
        return sorted(filter(None, found), key=lambda one: -one.weight)


def remedy_of(change: Change) -> Remedy | None:
    """The weightiest difference, with any folder or variable that may have mattered as much."""
    if not change.differences:
        return None
    (weight, remedy), *others = change.differences
    lost = (word for word in change.old.operands if word not in change.new.stage.text)
    is_guess = weight < Weight.NAMED_BY_ERROR and remedy.kind != "folder" and change.is_same_program
    if is_guess and any(change.blames(word) for word in lost if "/N" not in without_numbers(word)):
        return None  # what the error names has changed too, in a way that can't be told
    for other in others:
        if other.weight == weight and other.remedy.kind in ("folder", "variable"):
            folder, settings = other.remedy.folder, other.remedy.variables
            remedy = remedy.but(
                folder=remedy.folder or folder, variables=remedy.variables or settings
            )
    worked = " ".join([*remedy.variables, relative(change.new.part.text, change.root)])
    if change.new.stage.assignments or change.new.launcher[:1] == ["env"]:
        worked = " ".join([*remedy.variables, *_bare(change.new.stage.written)])
    failed = relative(change.old.part.text, change.root)
    return worded(remedy.but(failed=failed, commands=(relative(worked, change.root),)))


def _quoting(change: Change) -> Difference | None:
    """An argument that the shell now leaves alone."""
    if change.problem.error_class != "shell":
        return None
    now = dict(zip(change.new.words, change.new.stage.written, strict=True))
    text = change.old.stage.text
    for word, written in now.items():
        char = next((one for one in _SHELL_CHARACTERS if one in word), None)
        is_same = word in text or word.partition("(")[0] in change.old.words[1:]
        if char and is_same and written not in text and len(written) > len(word):
            needs = [char] if char in "`(" else []
            remedy = Remedy(
                key=f"quote: {char}", advice="", kind="quote", old=(char,), needs=tuple(needs)
            )
            return Difference(Weight.NAMED_BY_ERROR, remedy)
    return None


def _start(change: Change) -> Difference | None:
    """A prefix that came or went, or another program."""
    if change.anchor is None or not change.is_same_program:
        return _other_program(change)
    old, new = change.inner
    was, now = (
        _bare(run.words[:at])
        for run, at in zip((change.old, change.new), change.anchor, strict=True)
    )
    if old.words[0].removeprefix("./") != new.words[0].removeprefix("./") and not now:
        is_alone = old.words[1:] == new.words[1:] or change.blames(old.words[0])
        return _swapped(change, old.words[:1], new.words[:1]) if is_alone else None
    if was == now or not all(map(is_plain, now)):
        return None
    is_named = any(map(change.blames, [*was[:1], old.tool]))
    weight = Weight.NAMED_BY_ERROR if is_named else Weight.DELIBERATE
    if not now and was[-1] == "-m":
        return _swapped(change, [*was, old.words[0]], new.words[:1])
    if not now:
        key = f"drop prefix: {was[0]}"
        return difference(weight, key, was[:1], [], kind="unwrap", old=(quotable(was[:1]),))
    if was[:1] == now[:1] and is_raised(was[0], was[-1], now[-1]):
        return raised_limit(was[0], " ".join(now), " ".join(was))
    if was and change.blames(was[0]) and was[1:] == now[1:]:
        return _swapped(change, was[:1], now[:1])
    if not is_named and base_name(now[0]) in ("timeout", "time", "nohup"):
        return None
    shown = change.shown([*now, new.words[0]])
    fresh = [word for word in now if word not in was]
    key = f"add prefix: {change.shown(now)}"
    # What starts one missing program most likely starts the next.
    return difference(weight, key, [old.tool], fresh, kind="wrap", new=(shown,))


def _other_program(change: Change) -> Difference | None:
    old, new = change.old, change.new
    was, now = _bare(old.words), _bare(new.words)
    same = 0
    while same < min(len(was), len(now)) - 1 and was[-1 - same] == now[-1 - same]:
        same += 1
    heads = was[: len(was) - same], now[: len(now) - same]
    if same and not any(map(is_flag, heads[0] + heads[1])) and len(heads[0]) == 1:
        return _swapped(change, *heads)
    # What the new command takes over from the old is that session's own work.
    fresh = [word for word in new.words[1:] if word not in old.words]
    tied = [word for word in old.operands if any(_is_same_thing(word, one) for one in fresh)]
    said = [*old.flags, *(w for w in old.operands[:3] if w.replace("-", "").isalpha())]
    cause = [word for word in said if change.blames(word) and word not in new.words]
    named = [*_bare(old.launcher), *old.program.split(), *dict.fromkeys([*cause[:1], *tied[:1]])]
    named = [without_numbers(relative(word, change.root)) for word in named]
    shown = change.shown(_outline(change))
    if not all(map(is_plain, named)) or shown.startswith("…"):
        return None
    is_named = bool(cause) or any(map(change.blames, old.program.split()))
    return difference(
        Weight.NAMED_BY_ERROR if is_named else Weight.DELIBERATE,
        f"use: {new.program}",
        [old.tool, *cause[:1]] if cause else named[len(_bare(old.launcher)) :],
        [],
        kind="replace",
        old=(quotable(named),),
        new=(shown,),
    )


def _outline(change: Change) -> list[str]:
    """The new command's words, with an empty one for each that belongs to its session alone."""
    new, found = change.new, list[str]()
    head = {*new.launcher, *new.words[len(new.launcher) :][:1], *new.program.split()}
    verbs = [
        word
        for word in takewhile(str.isalpha, new.words[:4])
        if not is_viewer(from_word(new, 0, 1).stage)
    ]
    is_own_work = is_viewer(new.stage) or job(new) in ("lint", "test") or is_repair(new)
    for word, written in zip(new.words, new.stage.written, strict=True):
        if word not in _bare(new.words):
            continue
        is_value = bool(found) and is_flag(found[-1]) and len(word) <= 12 and "." not in word
        if word in COSMETIC and word != "--jq":
            continue
        if is_flag(word) or word in (".", "./...") or (is_value and word.isalnum()):
            found.append(written if is_flag(word) else without_numbers(word))
        elif word in head or word in change.old.program.split() or word in verbs:
            found.append(word)
        elif word in change.old.words or is_own_work or _is_passing(word, change.root):
            found.append("")
        else:
            name, equals, _ = word.partition("=")
            found.append(f"{name}= " if equals and "?" not in name else without_numbers(word))
    return found


def _swapped(change: Change, was: list[str], now: list[str]) -> Difference | None:
    """Another name at the start, and the same work after it."""
    if not all(map(is_plain, was + now)):
        return None
    is_named = change.blames(was[0]) or change.blames(base_name(was[0]))
    old, new = (quotable(relative(word, change.root) for word in words) for words in (was, now))
    weight = Weight.NAMED_BY_ERROR if is_named else Weight.DELIBERATE
    return difference(weight, f"use: {new}", [old], [new], kind="replace", old=(old,), new=(new,))


def _variables(change: Change) -> Difference | None:
    old = variables(change.old, change.root)
    given: dict[str, str] = {}
    for run in (*change.exports, change.new):
        given |= variables(run, change.root)
    new = {name: word for name, word in sorted(given.items()) if name not in old}
    # One that the command spells out is the script's own.
    new = {
        name: word
        for name, word in new.items()
        if name.isidentifier()
        and is_plain(name)
        and f"${name}" not in change.new.stage.text
        and not _FOR_DEBUGGING.search(name)
    }
    if not 0 < len(new) <= MAX_FLAGS or any(map(runs_code, new.values())):
        return None
    is_named = any(name in change.output for name in new)
    settings = (word.replace(" ", ",") if _is_choice(word) else name for name, word in new.items())
    return difference(
        Weight.NAMED_BY_ERROR if is_named else Weight.DELIBERATE,
        f"set: {' '.join(settings)}",
        [],
        list(new),
        kind="variable",
        variables=tuple(new.values()),
    )


def _folder(change: Change) -> Difference | None:
    old, new, root = change.old, change.new, change.root
    if not change.has_moved or not change.is_same_program or "$" in new.folder:
        return None
    # A session may have begun below the root, but another checkout is no folder of this one.
    is_above = len(new.folder) > 1 and f"{root}/".startswith(f"{new.folder}/")
    if not (is_above or new.folder.startswith(f"{root}/")) or not old.folder.startswith(root):
        return None
    folder = "." if is_above else relative(new.folder, root)
    paths = [word for word in old.operands if "/" in word and word not in new.words]
    if any(word.rpartition("/")[2] not in new.stage.text or word[0] == "/" for word in paths):
        return None  # it was given other files too
    names_files = is_viewer(old.stage) and old.operands
    if not is_plain(folder) or "worktrees/" in folder or (folder != "." and names_files):
        return None
    return difference(
        Weight.DELIBERATE, f"from: {folder}", [old.tool], [], kind="folder", folder=folder
    )


def _bare(words: list[str]) -> list[str]:
    """Without `env` and its assignments."""
    if words[:1] != ["env"] or "-u" in words[:2]:
        return words
    rest = words[1:]
    while rest and "=" in rest[0]:
        del rest[0]
    return rest


def _is_same_thing(one: str, other: str) -> bool:
    """As `a/gen.py` and `a.gen` are."""
    return len(one) > 4 and "." in one and resembles(one.replace("/", "."), other)


def _is_passing(word: str, root: str) -> bool:
    """Whether it names something that is gone with its session."""
    is_hash = bool(re.search(r"(?=[a-f]{0,6}\d)[0-9a-f]{7}", word.replace("/", " "))) and (
        "/" not in word
    )
    return is_hash or "$" in word or (word[:1] == "/" and not word.startswith(f"{root}/"))


def _is_choice(assignment: str) -> bool:
    """Whether another value would be another fix. Any folder, port or size does as well as this."""
    value = assignment.partition("=")[2].strip("\"'")
    is_amount = value not in ("0", "1") and any(map(str.isdigit, value))
    return not (is_amount or any(char in value for char in "/$[."))
