"""What a piece of advice tells its reader to use, as against what it warns of or only shows."""

from __future__ import annotations

import re

from oncebitten.diagnose.programs import names

_EXAMPLE = re.compile(r"(?:\bas in `|\bfor this: `|\bfor example\b|\be\.g\.|\bsuch as\b).*")
_TOKEN = re.compile(r"`|[^\s`]+")
#: What follows is the wrong thing, or is to be made or removed.
_MUTING = names(
    "avoid, create, created, delete, deleted, don't, don’t, drop, dropped, instead, mkdir, move,"
    "moved, mv, never, no, not, place, rather, remove, removed, rename, renamed, replace,"
    "replaced, replaces, rm, rmdir, stop, tee, touch, uninstall, unlink, without"
)
#: "Replace this with that", "move this to there".
_TURNING = {
    "with": names("replace, replaced"),
    "to": names("move, moved, rename, renamed"),
}
#: What came before is no more.
_DISOWNING = names(
    "broken, deleted, deprecated, doesn't, doesn’t, gone, isn't, isn’t, longer, missing, moved,"
    "obsolete, removed, renamed, replaced, wrong"
)
_BREAKS = names("&&, ||, |, ;, —, but, then")
_OUTPUT = names(">, >>, 2>, -o, --out, --outfile, --output")


def advised_clauses(advice: str) -> list[list[str]]:
    """The words of each command and clause. A lone word in backticks keeps them."""
    found: list[list[str]] = []
    for clause in _clauses(_EXAMPLE.sub("", advice)):
        kept: list[str] = []
        muted_by = ""
        for before, word in zip(["", *clause], clause, strict=False):
            lower = word.lower()
            if lower in _DISOWNING or f"{before} {lower}" in ("is not", "does not"):
                kept.clear()
            if muted_by in _TURNING.get(lower, ()):
                muted_by = ""
            elif lower in _MUTING:
                muted_by = muted_by or lower
            elif not muted_by and before not in _OUTPUT and not word.startswith(">"):
                kept.append(word)
                if word[0] != "-" and {"cp", "ln"} & set(kept[:-1]):
                    muted_by = "cp"  # the rest is the copy
        found += [kept] if kept else []
    return found


def _clauses(text: str) -> list[list[str]]:
    found: list[list[str]] = [[]]
    tokens, is_code = _TOKEN.findall(text.replace("\n", " ; ")), False
    for at, token in enumerate(tokens):
        if token == "`":
            is_code = not is_code
            continue
        word = token.lstrip("\"'“‘(").rstrip("\"'”’),;" if is_code else "\"'”’),;.:!?")
        if word and token not in _BREAKS:
            is_lone = is_code and tokens[at - 1] == "`" and tokens[at + 1 : at + 2] == ["`"]
            found[-1].append(f"`{word}`" if is_lone else word)
        if token in _BREAKS or token[-1] in (";" if is_code else ",;.:!?"):
            found.append([])
    return found
