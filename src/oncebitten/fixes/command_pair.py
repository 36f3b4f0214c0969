"""Line a failed command up with a later one, so that they can be compared."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import base_name, is_plumbing, is_viewer, names
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import Stage
from oncebitten.diagnose.words import is_blamed, plain_words
from oncebitten.fixes.actions import Run, is_flag
from oncebitten.fixes.wording import quotable, relative

#: They change what is printed, not what happens.
COSMETIC = names(
    "-q, -v, -vv, -count, --color, --jq, --no-color, --no-pager, --nocapture, --quiet, --silent,"
    "--verbose"
)
#: After one of these, a program's name is what is acted on, and not what is started.
_ACTS_ON = names(
    "add, build, get, i, info, install, list, ls, remove, search, show, uninstall, view, why"
)
_TEMPORARY_FILE = re.compile(r"/(?:private/)?(?:tmp|var)/\S{1,400}\.\w{1,5}$")
_MAX_HEAD_WORDS = 8
MAX_FLAGS = 3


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
class CommandPair:
    """A command that failed, and a later one."""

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
                # In `mise x hk -- hk`, the first only says what to fetch.
                after = (
                    new.index("--") if "--" in new and name[0] in new[new.index("--") :][:2] else 0
                )
                at = old.index(name[0]), new.index(name[0], after if name[0] not in new[:1] else 0)
                if _starts(self.old, at[0]) and _starts(self.new, at[1]):
                    return at
        return None

    @cached_property
    def inner(self) -> tuple[Run, Run]:
        """The two commands from that name on."""
        was, now = self.anchor or (0, 0)
        return from_word(self.old, was), from_word(self.new, now)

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


def difference(
    weight: Weight, key: str, needs: list[str], lacks: list[str], **fields: Any
) -> Difference:
    wanted, unwanted = (plain_words(" ".join(words).replace("…", " ")) for words in (needs, lacks))
    unwanted = [] if set(unwanted) <= set(wanted) else unwanted
    remedy = Remedy(key=key, advice="", needs=tuple(wanted), lacks=tuple(unwanted), **fields)
    return Difference(weight, remedy)


def _first_names(run: Run) -> list[str]:
    return [base_name(word) for word in run.words[:_MAX_HEAD_WORDS]]


def _starts(run: Run, at: int) -> bool:
    """Whether the words before this one can be what starts it."""
    head = run.words[:at]
    if at <= len(run.launcher):
        return True
    is_wrapper = not (is_viewer(from_word(run, 0, 1).stage) or is_plumbing(base_name(head[0])))
    return is_wrapper and _ACTS_ON.isdisjoint(head) and head[0] not in ("git", "gh")


def from_word(run: Run, start: int, end: int | None = None) -> Run:
    if not start and end is None:
        return run
    stage = Stage()
    stage.words, stage.written = run.words[start:end], run.stage.written[start:end]
    return replace(run, stage=stage)
