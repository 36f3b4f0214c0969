"""What differs between the arguments of two calls of one program: a flag, a limit or a path."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import takewhile

from oncebitten.core.programs import is_viewer
from oncebitten.core.remedy import Remedy
from oncebitten.diagnose.words import plain_words, without_numbers
from oncebitten.fixes.actions import Run, is_flag
from oncebitten.fixes.command_pair import (
    COSMETIC,
    MAX_FLAGS,
    CommandPair,
    Difference,
    Weight,
    difference,
)
from oncebitten.fixes.retries import resembles
from oncebitten.fixes.wording import is_plain, quotable, relative

_LIMIT = re.compile(r"(?i)time|wait|heap|mem|size|buffer|retr")
_AMOUNT = re.compile(r"(\d{1,12})(ms|[smhkg]?)b?")
_UNITS = {"ms": 0.001, "m": 60, "h": 3600, "k": 0.06, "g": 60_000}


def changed_arguments(change: CommandPair) -> Difference | None:
    if not change.is_same_program:
        return None
    old, new = change.inner
    was, now = _items(old, old.program), _items(new, old.program)
    gone = [word for word in was if word not in now and word not in COSMETIC]
    added = [word for word in now if word not in was and word not in COSMETIC]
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
    if 0 < len(flags) <= MAX_FLAGS:
        is_told = any(len(flag) > 3 and flag in change.output for flag in flags)
        is_told = is_told and "usage" not in change.problem.tags  # which lists every flag
        weight = Weight.NAMED_BY_ERROR if is_told else Weight.INCIDENTAL
        is_swap = len(lost) == len(flags) == len(gone) == 1
        if is_told or not is_other_work:
            return _flags(change, weight, program, lost * is_swap, brought)
    if len(lost) == 1 and not flags and change.problem.cause == "usage":
        value = [w for w in was[was.index(lost[0]) + 1 :][:1] if w in gone and w.isalpha()]
        return _flags(change, Weight.INCIDENTAL, program, [*lost, *value], [])
    return None


def _flags(
    change: CommandPair, weight: Weight, program: list[str], old: list[str], new: list[str]
) -> Difference | None:
    flags = [word.partition("=")[0] for word in new if is_flag(word) or word == "--"]
    if not (old or new) or not all(map(is_plain, old + flags)) or any(" " in word for word in new):
        return None
    key = f"add: {' '.join(sorted(flags))}" if not old else f"drop: {old[0]}"
    key = f"swap: {old[0]} {flags[0]}" if old and flags else key
    shown = change.shown(["''" if word == "" else word for word in new])
    return difference(
        weight,
        key,
        program + old,
        [] if old else flags,
        kind="flag",
        old=(" ".join(old),) * bool(old),
        new=(shown,) * bool(new),
    )


def _operand(
    change: CommandPair,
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
        if heir and is_raised(flag, word, heir[0]):
            joiner = "=" if f"{flag}={heir[0]}" in change.new.words else " "
            return raised_limit(flag, f"{flag}{joiner}{heir[0]}", f"{flag}{joiner}{word}")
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
            return difference(
                Weight.NAMED_BY_ERROR, f"drop: {old}", [*program, old], [], kind="flag", old=(old,)
            )
    return None


def _respelt(
    change: CommandPair, program: list[str], was: str, now: str, *, is_named: bool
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
    return difference(weight, key, [*program, old], [], kind="replace", old=(old,), new=(new,))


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


def raised_limit(name: str, new: str, old: str) -> Difference:
    key = f"raise: {name}"
    return difference(Weight.DELIBERATE, key, [name], [], kind="flag", old=(old,), new=(new,))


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


def is_raised(name: str, was: str, now: str) -> bool:
    """Whether a limit on time or memory is higher."""
    amounts = [_AMOUNT.fullmatch(word.lower()) for word in (was, now)]
    old, new = (int(one[1]) * _UNITS.get(one[2], 1) if one else 0 for one in amounts)
    return bool(_LIMIT.search(name)) and 0 < old < new


def _is_misspelt(was: str, now: str) -> bool:
    if any(map(str.isdigit, was + now)) or len(was) > 30:
        return False  # another id or version, not another spelling
    return SequenceMatcher(None, was, now).ratio() >= 0.85 or now.endswith((f":{was}", f"-{was}"))
