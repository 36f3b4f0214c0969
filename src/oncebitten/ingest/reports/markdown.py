"""The fields of a report that is plain Markdown, or YAML with mistakes in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from textwrap import dedent
from typing import Any

#: Text, a list of values, a table of them by name, or None for what could not be read.
Value = Any
ERRORS = "errors_encountered"
_SPELLINGS = {
    "task_id": (),
    "agent": ("agentname",),
    "project": ("projectname",),
    "work_type": (),
    "outcome": ("status", "result"),
    "finished_at": ("finished", "completedat", "completed", "endedat", "timestamp", "date"),
    "cost": ("costusd", "totalcost", "totalcostusd"),
    "tokens": ("totaltokens", "tokensused"),
    "turns": ("numturns", "turnsused"),
    "tools_used": ("tools",),
    "files_modified": ("fileschanged", "modifiedfiles", "changedfiles"),
    "transcript": ("transcriptpath",),
    ERRORS: ("errors", "errorencountered"),
    "task": (),
    "session_id": (),
    "client": (),
    "model": (),
    "started_at": ("started",),
    "hit_turn_limit": (),
}
_PARTS = {
    "error": ("message", "symptom", "errormessage"),
    "command": ("cmd", "failedcommand"),
    "solution": ("fix", "resolution", "workaround", "fixedby", "resolvedby"),
    "resolved": ("fixed", "solved", "isresolved"),
}
_FIELD_OF, _PART_OF = (
    {one: name for name, others in table.items() for one in (name.replace("_", ""), *others)}
    for table in (_SPELLINGS, _PARTS)
)
_NOT_LETTERS = re.compile("[^a-z]+")
_LABEL = re.compile(r"[\w.$/]{1,100}(?: ?\[\w{1,40}\])?: ")
_NOTHING = re.compile(
    r"(?:n/?a|nil|null|~|tbd|todo|unknown|false|no|not applicable|(?:none|nothing)"
    r"(?: (?:encountered|found|needed|reported|so far|worked|yet))?"
    r"|no (?:errors?|issues?|problems?|files?|tools?)(?: were)?"
    r"(?: (?:changed|encountered|found|modified|occurred|reported|used))?)"
    r"(?:$| ?[,;(–—]| -)|$",
    re.IGNORECASE,
)

FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*([\w+-]*)[ \t]*$")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_BULLET = re.compile(r"([ \t]*)(?:[-*+•]|\d{1,3}[.)])(?:[ \t]+(?:\[[ xX]\] )?|$)(.*)")
_LABELLED = re.compile(
    r"(\*\*|__|[*_`]|)([A-Za-z][\w ()$-]{0,40}?)(?:\1[ \t]*:|:\1)[ \t]*(.*)", re.DOTALL
)
_BOLD_LINE = re.compile(r"(?:\*\*|__)([^*]{1,40})(?:\*\*|__)")
#: Another field, or another part of an error, on the same line.
_NEXT_LABEL = re.compile(r"[ \t|·,;–—-]{1,8}(?=\*\*[A-Za-z][\w ]{0,40}(?::\*\*|\*\*:))")
_RULE = re.compile(r"[ \t]*(?:[-=*_][ \t]*){3,}$|[ |:]*-[ |:-]*\|[ |:-]*$")
_CELLS = re.compile(r"(?<!\\)\|")
_BLOCK_STYLE = re.compile(r"[|>][-+0-9]{0,2}")
_CODE = re.compile(r"(`+)(?!`) ?((?:(?!\1).)+?) ?\1|\*\*([^*]+)\*\*", re.DOTALL)
_LISTS = ("tools_used", "files_modified", ERRORS)


# The names of a report's fields, and their other spellings.


def field_named(label: str) -> str:
    """The field that a label names, or an empty string."""
    return _FIELD_OF.get(_letters(label[:60]), "")


def is_own_name(label: str) -> bool:
    """Whether it is a field's name, and not another word for it."""
    return _letters(label[:60]) == field_named(label).replace("_", "")


def part_named(label: str) -> str:
    """Which part of an error it names, if any."""
    return _PART_OF.get(_letters(label[:60]), "")


def labelled_error(label: str, text: str) -> str:
    """The error in `label: text`. Many an error begins with "Error:" itself."""
    is_its_own = label in ("Error", "ERROR") and text and not _LABEL.match(text)
    return f"{label}: {text}" if is_its_own else text


def says_nothing(text: str) -> bool:
    return bool(_NOTHING.match(text[:200].strip(" \t\n*_`\"'()[].!?-–—")))


@lru_cache(maxsize=1024)
def _letters(label: str) -> str:
    return _NOT_LETTERS.sub("", label.lower())


# Read the fields from Markdown.


def fields(lines: Sequence[str], *, only_marked: bool = False) -> list[tuple[str, Value]]:
    """`only_marked` leaves out a `name: value` that is not in bold, which may be mere prose."""
    found: list[tuple[str, str, list[str]]] = []
    given: set[str] = set()
    # The lines of the field that is open, and the level of its heading, if it has one.
    block: list[str] | None = None
    level = 0
    for line, is_code in _with_code(lines):
        heading = None if is_code else _HEADING.fullmatch(line)
        is_in_errors = block is not None and field_named(found[-1][0]) == ERRORS
        is_nested = is_code or (is_in_errors and line[:1] in (" ", "\t", "|"))
        named = [] if is_nested else _named(heading[2] if heading else line, bool(heading))
        may_be_prose = only_marked or (is_in_errors and level)
        if named and (named[0][2] or not (may_be_prose or field_named(named[0][0]) in given)):
            for label, text, _ in named:
                block = []
                given.add(field_named(label))
                found.append((label, text, block))
            level = len(heading[1]) if heading else 0
        elif block is None:
            continue
        elif heading and is_in_errors and 0 < level < len(heading[1]):
            block.append(line)
        elif heading or (not level and not is_code and _ends_a_field(line, found[-1])):
            block = None
        else:
            block.append(line)
    return [(label, value_of(label, text, block)) for label, text, block in found]


def value_of(label: str, text: str, block: Sequence[str]) -> Value:
    """Parse a field's value from the rest of its line and the lines after it."""
    name = field_named(label)
    if name == ERRORS:
        if text.startswith("[") and (text == "[" or text[1] in "]\"'{["):
            return _flow_errors(" ".join((text, *block)))
        first = [] if not text or _BLOCK_STYLE.fullmatch(text) else [f"- {text}"]
        return errors_in([*first, *block])
    rest = [line.strip() for line in block if line.strip() and not _is_ornament(line)]
    items = [bullet[2] for line in rest if (bullet := _BULLET.fullmatch(line))]
    if name in _LISTS:
        return list(map(_first_code, items)) if items and not text else ", ".join([text, *rest])
    if text and not _BLOCK_STYLE.fullmatch(text):
        return bare(text)
    return bare(" ".join(rest) if name == "task" else next(iter(items or rest), ""))


def bare(text: str) -> str:
    """Strip the quotes, backticks or bold that surround the whole text."""
    text = text.strip()
    if len(text) > 1 and text[0] + text[-1] in ('""', "“”", "‘’"):
        try:
            return str(json.loads(text, strict=False))
        except ValueError:
            return text if '"' in text[1:-1] else text[1:-1]
    if len(text) > 1 and text[0] == text[-1] == "'" and "'" not in text[1:-1].replace("''", ""):
        return text[1:-1].replace("''", "'")
    if text[:1] == '"' and text.count('"') == 1:  # still being written
        return text[1:]
    whole = _CODE.fullmatch(text) if text[:1] in ("`", "*") and len(text) < 10_000 else None
    return bare(whole[2] or whole[3]) if whole else text


def errors_in(lines: Sequence[str]) -> list[dict[str, str]]:
    """Parse errors from a list, a table or sub-headings, each with an error's parts under it."""
    if sum(line.startswith("|") for line in lines) > 1:
        return _table([line for line in lines if line.startswith("|") and not _RULE.match(line)])
    items = _Items(is_list=any(_BULLET.fullmatch(one) or _HEADING.match(one) for one in lines))
    for line, is_code in _with_code(lines):
        items.add(line, is_code)
    return [{part: _joined(text) for part, text in item.items()} for item in items.found]


class _Items:
    def __init__(self, *, is_list: bool) -> None:
        self.found: list[dict[str, list[str]]] = []
        self._is_list = is_list
        self._indent: int | None = None
        #: The part that further lines belong to, and the indent of its label.
        self._open: list[str] | None = None
        self._open_at = 0
        #: The error is only a heading so far, which a later line may replace.
        self._is_titled = False

    def add(self, line: str, is_code: bool) -> None:
        indent = len(line) - len(line.lstrip())
        is_block = self._open and _BLOCK_STYLE.fullmatch(self._open[0]) and indent > self._open_at
        if is_code or (is_block and self._open):
            self._add_code(line)
        elif heading := _HEADING.fullmatch(line):
            self._indent = -1
            self._start(re.sub(r"^(?:Error )?\d{1,3}(?:[.:)] ?|$)", "", heading[2]), 0)
            self._is_titled = True
        elif line.strip() and not _RULE.match(line):
            bullet = _BULLET.fullmatch(line)
            text = bullet[2] if bullet else line.strip()
            if bullet and self._indent is None:
                self._indent = indent
            is_outer = indent <= (self._indent or 0) if bullet else not self._is_list
            first, *others = _NEXT_LABEL.split(text)
            self._add_text(first, len(line) - len(text), is_outer, is_free=not (bullet or indent))
            for other in others:
                self._add_text(other, indent, is_outer=False, is_free=False)

    def _add_code(self, line: str) -> None:
        if FENCE.match(line):
            if self._is_titled and self._open is self.found[-1].get("error"):
                self._open, self._is_titled = [], False
                self.found[-1]["error"] = self._open
            elif not self.found:
                self._start("", 0)
        elif self._open is not None:
            self._open.append(line)

    def _add_text(self, text: str, indent: int, is_outer: bool, is_free: bool) -> None:
        labelled = _LABELLED.fullmatch(text)
        part = part_named(labelled[2]) if labelled else ""
        item = self.found[-1] if self.found else None
        is_replacing = part == "error" and self._is_titled
        if labelled and part and item is not None and (part not in item or is_replacing):
            self._set(item, labelled, indent)
        elif is_outer or part == "error":
            self._start(text, indent)
        elif self._is_titled:
            return
        elif is_free or (labelled and (labelled[1] or self._open is not (item or {}).get("error"))):
            self._open = None  # a remark, or a part that is not read
        elif self._open is not None:
            self._open.append(text)

    def _start(self, text: str, indent: int) -> None:
        self.found.append({})
        self._is_titled = False
        labelled = _LABELLED.fullmatch(text)
        if labelled and part_named(labelled[2]):
            self._set(self.found[-1], labelled, indent)
        else:
            self._open = self.found[-1]["error"] = [text]
            self._open_at = indent - 1

    def _set(self, item: dict[str, list[str]], labelled: re.Match[str], indent: int) -> None:
        mark, label, text = labelled.groups()
        part = part_named(label)
        if part == "error":
            self._is_titled = False
            if not (mark or bare(text) != text or _BLOCK_STYLE.fullmatch(text)):
                text = labelled_error(label, text)
        self._open = item[part] = [text]
        self._open_at = indent


def _joined(lines: list[str]) -> str:
    first, *rest = lines or [""]
    if _BLOCK_STYLE.fullmatch(first):
        return dedent("\n".join(rest)).strip()
    return bare("\n".join((bare(first) if first[-1:] == "`" else first, dedent("\n".join(rest)))))


def _flow_errors(text: str) -> list[str] | None:
    """Parse the quoted errors in a bracketed list, which may not be closed yet."""
    quoted = re.findall(r'"(?:[^"\\]|\\.)*+"', text)
    return None if "{" in text[:3] or text[1:2] == "[" else list(map(bare, quoted))


def _table(rows: Sequence[str]) -> list[dict[str, str]]:
    head, *body = map(_cells, rows)
    parts = list(map(part_named, head))
    if "error" not in parts:
        return [{}]
    return [{p: bare(cell) for p, cell in zip(parts, row, strict=False) if p} for row in body]


def _cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _CELLS.split(row.strip().strip("|"))]


def _with_code(lines: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is a fence or inside one."""
    opening = ""
    for line in lines:
        fence = FENCE.match(line)
        yield line, bool(opening or fence)
        if fence and not opening:
            opening = fence[1]
        elif fence and fence[1].startswith(opening) and not fence[2]:
            opening = ""


def _named(line: str, is_heading: bool) -> list[tuple[str, str, bool]]:
    """The fields that a line gives: each one's name, its text, and whether it stands out."""
    line = line.strip().removeprefix("> ")
    if line.startswith("|"):
        label, text, *_ = *_cells(line), ""
        return [(label, text, True)] if field_named(label) else []
    bullet = _BULLET.fullmatch(line)
    found = []
    for piece in _NEXT_LABEL.split(bullet[2] if bullet else line):
        if (labelled := _LABELLED.fullmatch(piece)) and field_named(labelled[2]):
            found.append((labelled[2], labelled[3], is_heading or bool(labelled[1])))
        elif (is_heading or _BOLD_LINE.fullmatch(piece)) and field_named(piece):
            found.append((piece, "", True))
    return found


def _ends_a_field(line: str, field: tuple[str, str, list[str]]) -> bool:
    """Whether the line ends a field that has no heading, by being no part of its list."""
    if field[1]:
        return not line.strip() or line[:1] not in " \t"
    is_listed = line[:1] in ("", " ", "\t", "|") or _BULLET.fullmatch(line)
    return not is_listed and any(one.strip() for one in field[2])


def _is_ornament(line: str) -> bool:
    return bool(_RULE.match(line) or FENCE.match(line))


def _first_code(item: str) -> str:
    """The code or bold text that starts an item, such as the name in "`app.py`: the port"."""
    code = _CODE.match(item[:1000])
    return (code[2] or code[3]) if code else item
