"""What differs between a command that failed and one that worked, as a remedy.

Five things can differ: the quoting, how the program is started, its arguments, its variables and
its folder. The advice is the difference that the error points to, never the old command with its
old arguments.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import IntEnum
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import base_name, is_plumbing, is_viewer, names
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import Stage
from oncebitten.diagnose.words import is_blamed, plain_words, without_numbers
from oncebitten.fixes.actions import Run, is_flag
from oncebitten.fixes.retries import job, resembles
from oncebitten.fixes.setups import is_repair
from oncebitten.fixes.wording import is_plain, quotable, relative, runs_code, variables, worded

#: They change what is printed, not what happens.
_COSMETIC = names(
    "-q, -v, -vv, -count, --color, --jq, --no-color, --no-pager, --nocapture, --quiet, --silent,"
    "--verbose"
)
#: After one of these, a program's name is what is acted on, and not what is started.
_ACTS_ON = names(
    "add, build, get, i, info, install, list, ls, remove, search, show, uninstall, view, why"
)
_FOR_DEBUGGING = re.compile(r"(?i)debug|verbose|trace|colou?r|_log$|log_?level|pager")
_TEMPORARY_FILE = re.compile(r"/(?:private/)?(?:tmp|var)/\S{1,400}\.\w{1,5}$")
_LIMIT = re.compile(r"(?i)time|wait|heap|mem|size|buffer|retr")
_AMOUNT = re.compile(r"(\d{1,12})(ms|[smhkg]?)b?")
_UNITS = {"ms": 0.001, "m": 60, "h": 3600, "k": 0.06, "g": 60_000}
_SHELL_CHARACTERS = "`*?[(!&$"
_MAX_HEAD_WORDS = 8
_MAX_FLAGS = 3
#: A longer command is a list of files, and comparing two would take too long.
MAX_WORDS = 300


class Weight(IntEnum):
    """How surely a difference is the one that mattered."""

    #: Agents change flags all the time.
    INCIDENTAL = 1
    #: They seldom change this without a reason.
    DELIBERATE = 2
    NAMED_BY_ERROR = 3


class Difference(NamedTuple):
    weight: Weight
    remedy: Remedy


@dataclass(frozen=True)
class Change:
    old: Run
    new: Run
    problem: Problem
    #: The folder in which the session began.
    root: str
    #: The failure's.
    output: str = ""
    #: The `export` commands of the calls in between.
    exports: tuple[Run, ...] = ()

    @cached_property
    def anchor(self) -> tuple[int, int] | None:
        """Where one program's name stands in both commands, whatever is in front of it."""
        old, new = (_first_names(run) for run in (self.old, self.new))
        for name in (old[len(self.old.launcher) :][:1], new[len(self.new.launcher) :][:1]):
            if name and name[0] in old and name[0] in new:
                at = old.index(name[0]), new.index(name[0])
                if _starts(self.old, at[0]) and _starts(self.new, at[1]):
                    return at
        return None

    @cached_property
    def inner(self) -> tuple[Run, Run]:
        """The two commands from that name on."""
        was, now = self.anchor or (0, 0)
        return _from(self.old, was), _from(self.new, now)

    @property
    def is_same_program(self) -> bool:
        old, new = self.inner
        # An option before the subcommand can hide it.
        has_option = old.program.startswith(new.program) or (
            is_flag("".join(new.words[1:2])) and not new.launcher
        )
        is_hidden = has_option and {*old.program.split()[1:]} <= {*new.words}
        return self.anchor is not None and (old.program == new.program or is_hidden)

    @property
    def has_moved(self) -> bool:
        """A new `cd` counts even to the recorded folder: a client's record of that can lag."""
        has_new_cd = self.new.follows_cd and not self.old.follows_cd
        is_lost = self.problem.cause == "usage" or "missing-file" in self.problem.tags
        return self.old.folder != self.new.folder or (has_new_cd and is_lost)

    @cached_property
    def differences(self) -> list[Difference]:
        """The weightiest first."""
        if max(len(self.old.words), len(self.new.words)) > MAX_WORDS:
            return []
        found = (read(self) for read in (_quoting, _start, _arguments, _variables, _folder))
        return sorted(filter(None, found), key=lambda one: -one.weight)

    def blames(self, word: str) -> bool:
        return is_blamed(word, self.problem)

    def shown(self, words: list[str]) -> str:
        """Without what the error shows to vary from one session to the next."""
        said, kept = (plain_words(text) for text in (self.problem.headline, self.problem.template))
        varying = {word.strip(".") for word in said} - {word.strip(".") for word in kept}
        varying -= {*self.old.program.split(), *self.new.program.split()}
        return quotable(
            ""
            if (word in varying and not is_flag(word)) or _TEMPORARY_FILE.match(word)
            else relative(word, self.root)
            for word in words
        )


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


def _difference(
    weight: Weight, key: str, needs: list[str], lacks: list[str], **fields: Any
) -> Difference:
    wanted, unwanted = (plain_words(" ".join(words).replace("…", " ")) for words in (needs, lacks))
    unwanted = [] if set(unwanted) <= set(wanted) else unwanted
    remedy = Remedy(key=key, advice="", needs=tuple(wanted), lacks=tuple(unwanted), **fields)
    return Difference(weight, remedy)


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
        return _difference(weight, key, was[:1], [], kind="unwrap", old=(quotable(was[:1]),))
    if was[:1] == now[:1] and _is_raised(was[0], was[-1], now[-1]):
        return _limit(was[0], " ".join(now), " ".join(was))
    if was and change.blames(was[0]) and was[1:] == now[1:]:
        return _swapped(change, was[:1], now[:1])
    if not is_named and base_name(now[0]) in ("timeout", "time", "nohup"):
        return None
    shown = change.shown([*now, new.words[0]])
    fresh = [word for word in now if word not in was]
    key = f"add prefix: {change.shown(now)}"
    # What starts one missing program most likely starts the next.
    return _difference(weight, key, [old.tool], fresh, kind="wrap", new=(shown,))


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
    return _difference(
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
        if not is_viewer(_from(new, 0, 1).stage)
    ]
    is_own_work = is_viewer(new.stage) or job(new) in ("lint", "test") or is_repair(new)
    for word, written in zip(new.words, new.stage.written, strict=True):
        if word not in _bare(new.words):
            continue
        is_value = bool(found) and is_flag(found[-1]) and len(word) <= 12 and "." not in word
        if word in _COSMETIC and word != "--jq":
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
    return _difference(weight, f"use: {new}", [old], [new], kind="replace", old=(old,), new=(new,))


def _arguments(change: Change) -> Difference | None:
    if not change.is_same_program:
        return None
    old, new = change.inner
    was, now = _items(old, old.program), _items(new, old.program)
    gone = [word for word in was if word not in now and word not in _COSMETIC]
    added = [word for word in now if word not in was and word not in _COSMETIC]
    if change.has_moved:  # the same file, seen from the other folder
        moved = {
            one for a in gone for b in added if a.endswith(b) or b.endswith(a) for one in (a, b)
        }
        gone, added = ([word for word in some if word not in moved] for some in (gone, added))
    program = [old.tool]
    flags = list(dict.fromkeys(word for word in added if is_flag(word) and word != "--"))
    brought = _with_values(flags, new, added)
    blamed = next((word for word in gone if change.blames(word)), None)
    if blamed and change.problem.error_class == "shell" and set(blamed) & set("*?["):
        return None  # the shell's complaint is of its quoting
    passed_on = now[now.index("--") + 1 :][:1] if "--" in added else []
    if passed_on and is_flag(passed_on[0]) and is_plain(passed_on[0]) and passed_on[0] in was:
        return _flags(change, Weight.DELIBERATE, program, passed_on, ["--", *passed_on])
    if blamed and is_flag(blamed):
        # Where the operands changed too, a new flag may have nothing to do with the old one.
        is_swap = len(flags) == 1 and (
            set(added) <= set(plain_words(" ".join(brought))) | {*brought, *flags}
            or resembles(blamed, flags[0])
        )
        return _flags(change, Weight.NAMED_BY_ERROR, program, [blamed], brought * is_swap)
    if found := _operand(change, program, was, now, gone, added):
        return found
    lost = [word for word in gone if is_flag(word)]
    is_other_work = any(word in old.operands for word in gone) and any(
        word in new.operands and word not in " ".join(brought) for word in added
    )
    if 0 < len(flags) <= _MAX_FLAGS:
        is_told = any(len(flag) > 3 and flag in change.output for flag in flags)
        is_told = is_told and "usage" not in change.problem.tags  # which lists every flag
        weight = Weight.NAMED_BY_ERROR if is_told else Weight.INCIDENTAL
        is_swap = len(lost) == len(flags) == len(gone) == 1
        if is_told or not is_other_work:
            return _flags(change, weight, program, lost * is_swap, brought)
    if len(lost) == 1 and not flags and (not added or change.problem.cause == "usage"):
        value = [w for w in was[was.index(lost[0]) + 1 :][:1] if w in gone and w.isalpha()]
        return _flags(change, Weight.INCIDENTAL, program, [*lost, *value], [])
    return None


def _flags(
    change: Change, weight: Weight, program: list[str], old: list[str], new: list[str]
) -> Difference | None:
    flags = [word.partition("=")[0] for word in new if is_flag(word) or word == "--"]
    if not (old or new) or not all(map(is_plain, old + flags)) or any(" " in word for word in new):
        return None
    key = f"add: {' '.join(sorted(flags))}" if not old else f"drop: {old[0]}"
    key = f"swap: {old[0]} {flags[0]}" if old and flags else key
    shown = change.shown(["''" if word == "" else word for word in new])
    return _difference(
        weight,
        key,
        program + old,
        [] if old else flags,
        kind="flag",
        old=(" ".join(old),) * bool(old),
        new=(shown,) * bool(new),
    )


def _operand(
    change: Change,
    program: list[str],
    was: list[str],
    now: list[str],
    gone: list[str],
    added: list[str],
) -> Difference | None:
    """A value that was raised, corrected or left out."""
    fresh = [word for word in added if not is_flag(word)]
    for word in (word for word in gone if not is_flag(word)):
        flag = was[was.index(word) - 1] if was.index(word) else ""
        heir = now[now.index(flag) + 1 :][:1] if is_flag(flag) and flag in now else []
        if heir and _is_raised(flag, word, heir[0]):
            joiner = "=" if f"{flag}={heir[0]}" in change.new.words else " "
            return _limit(flag, f"{flag}{joiner}{heir[0]}", f"{flag}{joiner}{word}")
        is_named = change.blames(word)
        for other in fresh:
            if found := _respelt(change, program, word, other, is_named=is_named):
                return found
        is_needless = not fresh or any("," in one and word in one for one in change.old.words)
        is_listed = is_flag(flag) and flag not in now
        is_value = is_flag(flag) and word in change.old.words
        if (
            is_named
            and is_needless
            and is_plain(word)
            and (is_listed or (change.new.operands and not is_value))
        ):
            if is_viewer(change.old.stage) and "missing-file" in change.problem.tags:
                return None
            old = quotable([flag] * is_listed + [relative(word, change.root)])
            return _difference(
                Weight.NAMED_BY_ERROR, f"drop: {old}", [*program, old], [], kind="flag", old=(old,)
            )
    return None


def _respelt(
    change: Change, program: list[str], was: str, now: str, *, is_named: bool
) -> Difference | None:
    """One argument in place of another, where they plainly mean the same thing."""
    old, new = without_numbers(was), without_numbers(now)
    if is_named and old == was and (remedy := corrected(was, now, change.root)):
        return Difference(Weight.NAMED_BY_ERROR, remedy)
    # An API's path with the same ids in another structure, or a program inside the command.
    is_address = "/N" in old and old != new and resembles(old, new)
    is_lacking = "missing-command" in change.problem.tags or "executable" in change.problem.headline
    is_only = [w for w in change.old.words if w != was] == [w for w in change.new.words if w != now]
    is_program = (
        is_lacking and is_only and was in plain_words(change.problem.headline.replace(":", " "))
    )
    is_field = is_named and "/" not in was + now and now.startswith(was) and now.isalpha()
    # The error may have proposed it, but it is learned only from the agent's using it.
    is_proposed = is_named and is_only and "usage" in change.problem.tags and change.blames(now)
    if not (is_address or is_program or is_field or is_proposed) or not (
        is_plain(old) and is_plain(new)
    ):
        return None
    weight = Weight.DELIBERATE if is_address else Weight.NAMED_BY_ERROR
    key = f"use: {new.partition('?')[0]}"
    return _difference(weight, key, [*program, old], [], kind="replace", old=(old,), new=(new,))


def corrected(was: str, now: str, root: str) -> Remedy | None:
    """Advice to use one path or name for another, where they are plainly the same thing."""
    was, now = relative(was, root), relative(now, root)
    old_folder, _, old_name = was.rstrip("/").rpartition("/")
    new_folder, _, new_name = now.rstrip("/").rpartition("/")
    stem = old_name.rpartition(".")[0]
    if old_folder == new_folder and stem and stem == new_name.rpartition(".")[0]:
        was, now = old_name, new_name
    elif old_name != new_name and (old_folder or new_folder or not _is_misspelt(was, now)):
        return None
    if was == now or not (is_plain(was) and is_plain(now)) or set(was + now) & set("*?$"):
        return None
    if not old_name.strip("."):
        return None
    if is_elsewhere := _other_root(was, now):
        was, now = is_elsewhere
        return Remedy(
            key=f"use: {now}", advice="", kind="replace", old=(was,), new=(now,), needs=(was,)
        )
    # A file outside the project is missed by every guess at a folder inside it.
    is_outside = old_name == new_name and now.startswith(("/", "~")) and "." in old_name
    is_outside = is_outside and not was.startswith(("/", "~"))
    return Remedy(
        key=f"use: {now}",
        advice="",
        kind="replace",
        old=() if is_outside else (was,),
        new=(now,),
        needs=tuple(plain_words(old_name if is_outside else was.removeprefix("./"))),
        lacks=() if was.endswith(now) else tuple(plain_words(now)),
    )


def _other_root(was: str, now: str) -> tuple[str, str] | None:
    """Two folders of one name, if one is outside the project: all that is in it is found there."""
    old, new = was.split("/"), now.split("/")
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, old[::-1], new[::-1])))
    if shared < 3 or not any(path.startswith(("/", "~")) for path in (was, now)):
        return None
    return "/".join([*old[: 2 - shared], ""]), "/".join([*new[: 2 - shared], ""])


def _limit(name: str, new: str, old: str) -> Difference:
    key = f"raise: {name}"
    return _difference(Weight.DELIBERATE, key, [name], [], kind="flag", old=(old,), new=(new,))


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
    if not 0 < len(new) <= _MAX_FLAGS or any(map(runs_code, new.values())):
        return None
    is_named = any(name in change.output for name in new)
    settings = (word.replace(" ", ",") if _is_choice(word) else name for name, word in new.items())
    return _difference(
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
    return _difference(
        Weight.DELIBERATE, f"from: {folder}", [old.tool], [], kind="folder", folder=folder
    )


def _first_names(run: Run) -> list[str]:
    return [base_name(word) for word in run.words[:_MAX_HEAD_WORDS]]


def _starts(run: Run, at: int) -> bool:
    """Whether the words before this one can be what starts it."""
    head = run.words[:at]
    if at <= len(run.launcher):
        return True
    is_wrapper = not (is_viewer(_from(run, 0, 1).stage) or is_plumbing(base_name(head[0])))
    return is_wrapper and _ACTS_ON.isdisjoint(head) and head[0] not in ("git", "gh")


def _from(run: Run, start: int, end: int | None = None) -> Run:
    if not start and end is None:
        return run
    stage = Stage()
    stage.words, stage.written = run.words[start:end], run.stage.written[start:end]
    return replace(run, stage=stage)


def _bare(words: list[str]) -> list[str]:
    """Without `env` and its assignments."""
    if words[:1] != ["env"] or "-u" in words[:2]:
        return words
    rest = words[1:]
    while rest and "=" in rest[0]:
        del rest[0]
    return rest


def _items(run: Run, program: str) -> list[str]:
    """Its arguments to that program, with each item of a list such as `a,b,c` by itself."""
    subcommands, found = program.split()[1:], list[str]()
    for word in run.words[1:]:
        if subcommands[:1] == [word]:
            del subcommands[0]
            continue
        for piece in word.split("=", 1) if is_flag(word) else [word]:
            is_list = is_plain(piece) and not is_flag(piece) and ",-" not in piece
            found += piece.split(",") if is_list else [piece]
    return found


def _with_values(flags: list[str], run: Run, added: list[str]) -> list[str]:
    """The flags as written, each with the words after it that are new too."""
    found: list[str] = []
    room = 0
    for word in run.words:
        if word.partition("=")[0] in flags:
            found.append(word)
            room = 0 if "=" in word or (word[1] != "-" and len(word) == 3) else 2
        elif room and not is_flag(word) and word.partition(",")[0] in added and "://" not in word:
            found.append(word)
            room -= 1
        else:
            room = 0
    return found


def _is_raised(name: str, was: str, now: str) -> bool:
    """Whether a limit on time or memory is higher."""
    amounts = [_AMOUNT.fullmatch(word.lower()) for word in (was, now)]
    old, new = (int(one[1]) * _UNITS.get(one[2], 1) if one else 0 for one in amounts)
    return bool(_LIMIT.search(name)) and 0 < old < new


def _is_same_thing(one: str, other: str) -> bool:
    """As `a/gen.py` and `a.gen` are."""
    return len(one) > 4 and "." in one and resembles(one.replace("/", "."), other)


def _is_passing(word: str, root: str) -> bool:
    """Whether it names something that is gone with its session."""
    is_hash = bool(re.search(r"(?=[a-f]{0,6}\d)[0-9a-f]{7}", word.replace("/", " "))) and (
        "/" not in word
    )
    return is_hash or "$" in word or (word[:1] == "/" and not word.startswith(f"{root}/"))


def _is_misspelt(was: str, now: str) -> bool:
    if any(map(str.isdigit, was + now)) or len(was) > 30:
        return False  # another id or version, not another spelling
    return SequenceMatcher(None, was, now).ratio() >= 0.85 or now.endswith((f":{was}", f"-{was}"))


def _is_choice(assignment: str) -> bool:
    """Whether another value would be another fix. Any folder, port or size does as well as this."""
    value = assignment.partition("=")[2].strip("\"'")
    is_amount = value not in ("0", "1") and any(map(str.isdigit, value))
    return not (is_amount or any(char in value for char in "/$[."))
