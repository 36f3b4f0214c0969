"""The difference that mattered between a command that failed and one that worked.

Advice is that difference, never the old command with its old arguments. Each rule below knows
one kind of difference; the first that sees its kind gives the remedy.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import is_viewer
from oncebitten.core.remedy import Remedy
from oncebitten.diagnose import signs
from oncebitten.diagnose.words import command_words, plain_words, without_numbers
from oncebitten.fixes.actions import Run, is_flag
from oncebitten.fixes.phrases import code, is_plain, listing, relative, variable, variables
from oncebitten.fixes.retries import job, prefix, renamed, resembles

#: They change what is printed, not what happens.
_COSMETIC = frozenset(
    ("-v", "-vv", "-q", "-count", "--color", "--no-color", "--quiet", "--silent", "--verbose")
)


@dataclass(frozen=True)
class Change:
    old: Run
    new: Run
    problem: Problem
    #: The folder in which the session began.
    root: str

    @property
    def gone(self) -> list[str]:
        return [word for word in self.old.arguments if word not in self.new.arguments]

    @property
    def added(self) -> list[str]:
        return [word for word in self.new.arguments if word not in self.old.arguments]

    @property
    def has_moved(self) -> bool:
        """A new `cd` counts even to the recorded folder: a client's record of that can lag."""
        has_new_cd = self.new.follows_cd and not self.old.follows_cd
        return self.old.folder != self.new.folder or (has_new_cd and self.problem.cause == "usage")

    def is_blamed(self, word: str) -> bool:
        """Whether the error names this word of the command."""
        names = {subject.strip("-./") for subject in self.problem.subjects}
        return word.strip("-./") in names or any(
            len(name) > 3 and "/" in word and (f"/{name}/" in f"/{word}/" or name.endswith(word))
            for name in names
        )

    def remedy(
        self, key: str, advice: str, needs: list[str], lacks: list[str] | None = None
    ) -> Remedy:
        return Remedy(
            key=key,
            advice=advice,
            needs=tuple(plain_words(" ".join(needs))),
            lacks=tuple(plain_words(" ".join(lacks or ()))),
            commands=(relative(self.new.part.text, self.root),),
        )


def remedy_of(change: Change) -> Remedy | None:
    for rule in _RULES:
        if remedy := rule(change):
            return remedy
    return None


def moved(change: Change) -> Remedy | None:
    """The same command, run from another folder."""
    old, new, root = change.old, change.new, change.root
    is_other_target = any(new.folder.rpartition("/")[2] not in word for word in change.gone)
    if not change.has_moved or is_other_target or not f"{new.folder}/".startswith(f"{root}/"):
        return None
    folder = relative(new.folder, root)
    if new.folder == root:
        return change.remedy("from: .", "Run it from the project root.", [old.tool])
    if not is_plain(folder) or is_viewer(old.stage):
        return None
    return change.remedy(f"from: {folder}", f"Run it from {code([folder])}.", [old.tool])


def _prefix_dropped(change: Change) -> Remedy | None:
    words = prefix(change.old, change.new)
    if not words or change.problem.cause not in ("usage", "setup"):
        return None
    advice = f"Drop the {code(words)} prefix, and run {code([change.new.tool])} directly."
    return change.remedy(f"drop prefix: {words[0]}", advice, words[:1])


def _prefix_added(change: Change) -> Remedy | None:
    if not (words := prefix(change.new, change.old)) or not all(map(is_plain, words)):
        return None
    advice = f"Run it as {code([*words, *change.old.program.split()])}."
    return change.remedy(f"add prefix: {' '.join(words)}", advice, [change.old.tool], words)


def _variable_set(change: Change) -> Remedy | None:
    before = {word.partition("=")[0] for word in change.old.assignments}
    new = variables(change.new, change.root)
    names = sorted(set(new) - before)
    if not names or len(names) > 3 or change.old.program != change.new.program:
        return None
    if change.problem.cause == "usage" and not any(map(change.is_blamed, names)):
        return None
    advice = f"Set {listing(variable(new[name]) for name in names)} for the command."
    settings = (new[name].replace(" ", ",") if _is_choice(new[name]) else name for name in names)
    remedy = change.remedy(f"set: {' '.join(settings)}", advice, [], names)
    remedy.commands = (" ".join([*new.values(), change.new.stage.text]),)
    return remedy


def _is_choice(assignment: str) -> bool:
    """Whether another value would be another fix. Any folder, port or size does as well as this."""
    value = assignment.partition("=")[2].strip("\"'")
    is_amount = value not in ("0", "1") and any(map(str.isdigit, value))
    return not (is_amount or any(char in value for char in "/$[."))


def _relaunched(change: Change) -> Remedy | None:
    old, new = change.old, change.new
    fresh = [word for word in new.launcher if word not in old.launcher]
    if not fresh or not all(map(is_plain, new.launcher)) or change.problem.cause == "code":
        return None
    launcher = [relative(word, change.root) for word in new.launcher]
    if old.program == new.program:
        advice = f"Run it as {code([*launcher, *new.program.split()])}."
    elif launcher[-1] == "-m":
        advice = f"Run it as a module: {code([*launcher, new.words[len(launcher)]])}."
    else:
        return None
    return change.remedy(f"add prefix: {' '.join(launcher)}", advice, [old.tool], fresh)


def _empty_value_added(change: Change) -> Remedy | None:
    """BSD's `sed -i` wants a suffix, if only an empty one."""
    words = change.new.words
    if change.added != [""] or not is_flag(flag := words[words.index("") - 1]):
        return None
    advice = f"Give {code([flag])} an empty value: {code([change.new.tool, flag, chr(39) * 2])}."
    return change.remedy(f"empty: {flag}", advice, [change.old.tool, flag])


def _quoted(change: Change) -> Remedy | None:
    old, new = change.old, change.new
    starts = [{word[0] for word in run.stage.written if "`" in word} for run in (old, new)]
    if '"' in starts[0] and starts[1] == {"'"}:
        advice = "Put the text with backticks in single quotes; in double quotes they are run."
        return Remedy(key="single quotes", advice=advice, needs=("`",), sign=signs.BACKTICKS)
    written = dict(zip(new.words, new.stage.written, strict=True))
    for word in old.stage.written:
        if set(word) & set("*?[") and written.get(word, word) != word:
            advice = "Quote the argument with `*`, `?` or `[`, which the shell takes for a glob."
            return Remedy(key="quote glob", advice=advice, portable=True)
    for word in written:
        if (
            "(" in word
            and is_plain(word)
            and f" {word}" in old.stage.text
            and written[word] != word
        ):
            advice = "Quote the argument with parentheses, which the shell takes for syntax."
            return Remedy(key="quote parentheses", advice=advice, needs=("(",))
    return None


def _options_ended(change: Change) -> Remedy | None:
    """An operand that starts with a dash, marked as no flag."""
    for marker, word in pairwise(change.new.words):
        if marker in ("--", "-e") and marker in change.added and word.startswith("-"):
            advice = f"Put `{marker}` before the argument that starts with a dash."
            needs, sign = (change.old.tool,), signs.QUOTED_DASH
            return Remedy(key="end options", advice=advice, needs=needs, lacks=(marker,), sign=sign)
    return None


def _flag_replaced(change: Change) -> Remedy | None:
    """A flag that the error names is gone, perhaps for another."""
    old, new = change.old, change.new
    gone = command_words(" ".join(old.flags)) - command_words(" ".join(new.flags))
    flag = next((word for word in sorted(gone) if change.is_blamed(word)), None)
    if flag is None or not is_plain(flag) or not (old.program == new.program or prefix(new, old)):
        return None
    # A flag that stands before the subcommand is the tool's own.
    program = [old.tool] if old.words[1:2] == [flag] else old.program.split()
    others = [word for word in change.added if is_flag(word)]
    added = _with_values(others, change)
    # Where the arguments changed too, a new flag may have nothing to do with the old one.
    is_swap = len(others) == 1 and all(map(is_plain, added))
    if is_swap and (set(new.operands) <= {*old.operands, *added} or resembles(flag, others[0])):
        advice = f"Use {code([*program, *added])} in place of {code([flag])}."
        return change.remedy(f"swap: {flag} {others[0]}", advice, [*program, flag])
    return change.remedy(f"drop: {flag}", f"Run it without {code([flag])}.", [*program, flag])


def _item_replaced(change: Change) -> Remedy | None:
    """A value that the error names is gone from a list such as `--json a,b,c`."""
    if change.old.program != change.new.program:
        return None
    for was in (word for word in change.gone if "," in word):
        kept = {item for word in change.new.arguments for item in word.split(",")}
        for item in was.split(","):
            if item not in kept and is_plain(item) and change.is_blamed(item):
                program = change.old.program.split()
                fresh = sorted(kept - set(was.split(",")) - set(change.old.arguments))
                heir = next((other for other in fresh if resembles(item, other)), None)
                advice = f"Run {code(program)} without {code([item])}"
                advice += f"; use {code([heir])}." if heir else "."
                return change.remedy(f"drop: {item}", advice, [*program, item])
    return None


def _path_corrected(change: Change) -> Remedy | None:
    if (
        change.problem.cause != "usage"
        and change.problem.category != "runtime:import"
        and "missing-file" not in change.problem.tags
    ):
        return None
    old, new = change.old, change.new
    pairs = [(old.words[0], new.words[0])] if old.words[0] != new.words[0] else []
    pairs += [(was, now) for was in change.gone for now in change.added if change.is_blamed(was)]
    for was, now in pairs:
        if old.program == new.program and (remedy := corrected(was, now, change.root)):
            return remedy
    return None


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
    if not old_name.strip(".") or (was.startswith("/") and "/" not in now):
        return None
    # A file outside the project is missed by every guess at a folder inside it.
    is_outside = old_name == new_name and now.startswith(("/", "~")) and "." in old_name
    return Remedy(
        key=f"use: {now}",
        advice=f"Use {code([now])}" + ("." if is_outside else f" in place of {code([was])}."),
        needs=tuple(plain_words(old_name if is_outside else was.removeprefix("./"))),
        lacks=() if was.endswith(now) else tuple(plain_words(now)),
        sign=signs.missing_file(old_name),
    )


def _is_misspelt(was: str, now: str) -> bool:
    if any(map(str.isdigit, was + now)):
        return False  # another id or version, not another spelling
    return SequenceMatcher(None, was, now).ratio() >= 0.85 or now.endswith((f":{was}", f"-{was}"))


def _name_replaced(change: Change) -> Remedy | None:
    if change.old.program != change.new.program:
        return None
    if not (names := renamed(change.old, change.new, change.problem)):
        return None
    was, now = names
    advice = f"Use {code([now])} in place of {code([was])}."
    remedy = change.remedy(f"use: {now}", advice, [change.old.tool, was])
    remedy.tentative = True  # the agent may simply have turned to something else
    return remedy


def _operand_dropped(change: Change) -> Remedy | None:
    blamed = [word for word in change.gone if change.is_blamed(word) and is_plain(word)]
    if not blamed or change.added or is_viewer(change.old.stage) or not change.new.operands:
        return None
    word, program = relative(blamed[0], change.root), change.old.program.split()
    advice = f"Run {code(program)} without {code([word])}."
    return change.remedy(f"drop: {word}", advice, [*program, word])


def _flag_added(change: Change) -> Remedy | None:
    old, new = change.old, change.new
    flags = list(dict.fromkeys(w for w in change.added if is_flag(w) and w not in _COSMETIC))
    lost = [word for word in change.gone if word not in _COSMETIC]
    if not flags or len(flags) > 2 or old.program != new.program:
        return None
    added, program = _with_values(flags, change), old.program.split()
    if len(lost) > 1 or not all(map(is_flag, lost)) or not all(map(is_plain, added + lost)):
        return None
    advice = f"Use {code(added)} in place of {code(lost)}." if lost else f"Add {code(added)}."
    return change.remedy(f"add: {' '.join(sorted(flags))}", advice, [*program, *lost], flags)


def _address_reshaped(change: Change) -> Remedy | None:
    """An API path with another structure: the same ids, arranged differently."""
    if change.old.program != change.new.program or is_viewer(change.old.stage):
        return None
    for was in map(without_numbers, change.gone):
        for now in map(without_numbers, change.added):
            if (
                was != now
                and "/N" in was
                and is_plain(was)
                and is_plain(now)
                and resembles(was, now)
            ):
                program = change.old.program.split()
                advice = f"Use {code([*program, now])} in place of {code([was])}."
                return change.remedy(f"use: {now.partition('?')[0]}", advice, [*program, was])
    return None


def _program_replaced(change: Change) -> Remedy | None:
    old, new = change.old, change.new
    if old.program == new.program:
        return None
    was_refused = change.problem.cause == "usage" or change.is_blamed(old.tool)
    if job(old) and not was_refused and set(new.operands) - {*old.operands, "/dev/null"}:
        return None  # it checks less, or something else
    if job(old) != job(new) and not was_refused and not old.operands:
        return None
    was, now = old.program.split(), [*new.launcher, *new.program.split()]
    start = len(new.launcher) + 1
    if old.words[1:] == new.words[start:]:
        shown = code(relative(word, change.root) for word in new.words[:start])
        return change.remedy(
            f"use: {new.tool}", f"Use {shown} in place of {code(was[:1])}.", was[:1]
        )
    if " ".join(old.words).replace("-", " ") == " ".join(new.words).replace("-", " "):
        was, now = was[:1], now[:2]
    advice = f"Use {code(now)} in place of {code(was)}"
    shown = code(without_numbers(relative(word, change.root)) for word in new.stage.written)
    advice += "." if new.arguments in ([], old.arguments) else f", as in {shown}."
    return change.remedy(f"use: {new.program}", advice, was)


def _with_values(flags: list[str], change: Change) -> list[str]:
    """The flags as written, each with its value if that is new too."""
    found: list[str] = []
    follows_flag = False
    for word in change.new.words:
        is_wanted = word.partition("=")[0] in flags
        if is_wanted or (follows_flag and word in change.added and not is_flag(word)):
            found.append(relative(word, change.root))
        follows_flag = is_wanted and "=" not in word
    return found


_RULES: tuple[Callable[[Change], Remedy | None], ...] = (
    _prefix_dropped,
    _options_ended,
    _flag_replaced,
    _prefix_added,
    _variable_set,
    _relaunched,
    _empty_value_added,
    _item_replaced,
    _quoted,
    _address_reshaped,
    _path_corrected,
    _name_replaced,
    _operand_dropped,
    _flag_added,
    _program_replaced,
)
