"""What the values of a report's fields mean: amounts, times, outcomes and errors."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from oncebitten.core.english import PROGRAMS, action_of
from oncebitten.core.errors import InputError
from oncebitten.core.moments import parse_moment
from oncebitten.ingest.reports.markdown import Value, bare, says_nothing

_MAX_VALUE_CHARS = 100
_REMARK = re.compile(r" ?\(.*|^(?:~|≈|about|approx\w*\.?|ca\.) ?")
#: As a program writes an amount. Most reports are a program's.
_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_NUMBER = re.compile(r"\+?([0-9][0-9.,'’_ ]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(
    r"[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*|[0-9]{1,2}(?:,[0-9]{2})+,[0-9]{3}"
)
_DOLLARS = re.compile(r"(?:us ?)?\$|usd|dollars?")
_SCALES = {"k": 1e3, "m": 1e6}
_OUTCOMES = {
    "partial": r"partial\w*|partly|incomplete",
    "failure": r"fail\w*|error|unsuccessful|aborted",
    "success": r"success\w*|succeeded|completed?|done|ok|pass(?:ed)?",
}
#: Hours from UTC. Those that several places use, such as CST and IST, are left out.
_ZONES = {
    "UTC": 0,
    "GMT": 0,
    "Z": 0,
    "UT": 0,
    "WET": 0,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "JST": 9,
}

_MAX_READ_CHARS = 2000
_TROUBLE = r"(?:errors?|issues?|problems?|failures?|blockers?|exceptions?|incidents?|trouble)"
_ALL_WELL = re.compile(
    rf"\b(?:no|zero|0|without|not|\w+n't)\b.*\b{_TROUBLE}\b|^(?:there was )?(?:none|nothing)\b"
    r"|\b(?:smoothly|cleanly|went (?:well|fine)|all (?:good|clear|fine)|clean run|error-free)\b"
)
#: Filler words. A real error names something, so it has a word that is not among these.
_FILLER_WORD = re.compile(
    rf"{_TROUBLE}|0|a|all|an[dy]|apparent|arose|are|at|been|blocking|came|clean(?:ly)?|clear"
    r"|completed?|critical|detected|did(?:n't)?|during|encounter(?:ed)?|error-free|everything"
    r"|execution|experienced|far|fine|finished|for|found|good|ha[ds]|happened|have|here|hit|i|in"
    r"|into|is|it|known|major|mention(?:ing)?|new|no|none|not|notable|note[dw]?|noteworthy|nothing"
    r"|observed|occurred|of|on|or|ran|real|really|report(?:ed)?|run|seen|serious|session"
    r"|significant|smoothly|so|special|successfully|task|the|there|this|throughout|time|to|today"
    r"|unexpected|unusual|up|was|we|well|went|were|while|with(?:out)?|work(?:ing)?|worth|wrong|zero"
)
_ALL_PASSED = re.compile(r"all (?:\d+ |the )?(?:tests|checks|steps|commands) (?:pass|succeed)\w*")
_EXCEPTION = re.compile(r"\b(?:but|except|however|apart|besides|other than|though)\b|error:")
_GAP = r"(?:[ \t]*[-–—>=→(\[|;,]{1,3}[ \t]*|(?<=[.!`])\s|\s)\s{0,8}"
_FIXED_BY = re.compile(
    rf"(?i)(?<!\bbe)(?<!\bbeen)(?<!\bnot)(?<!n't)(?<!\bis)(?<!\bare)(?<!\bwas)(?<!\s){_GAP}"
    r"(?:(?:which|this|it|and) )?(?:(?:I|we|was) )?"
    r"(?:fixed|resolved|solved|worked around)(?: it| this)? (?:by|with|via|after|using):? "
)
_LABEL = re.compile(
    r"(?<=\S)(?:[ \t]*[-–—>=→(\[|;,.]{1,3}[ \t]*(?i:(?:fix|fixed|resolved|solution|resolution"
    r"|workaround))| (?:Fix|FIX|Fixed|Resolved|Solution|Resolution|Workaround)): "
)
_ARROW = re.compile(r" (?:-{1,2}>|=>|→) (?=(`?)([\w./-]+)( [^\s(])?)")
_LEFT_OPEN = re.compile(
    r"(?i)(?: [-–—>→]{1,3} | \()(?:still )?(?:unresolved|unfixed|not (?:yet )?(?:fixed|resolved))"
    r"\)?\.?$"
)
_DENIAL = re.compile(
    r"(?i)\W*(?:false|no|n|0|not\b.*|un(?:re)?solved|unfixed|open|pending|failed|failing|blocked"
    r"|partial(?:ly)?)(?:\W*$| ?[,;(–—]| -)|\W*[❌✗✘]"
)
_VERDICT = re.compile(r"(?i)\W*(?:true|yes|resolved|fixed|solved)(?:\W*$| ?[,;:–—] ?| - )")
_UNSOLVED = re.compile(
    r"^\W*(?:(?:still |remains |left )?(?:un(?:re)?solved|unfixed|open|pending|failing|failed"
    r"|blocked|skipped|ignored|investigating|0|n)(?=\W*$| ?[,;:(–—]| -)|unresolved\b"
    r"|not (?:yet )?(?:found|known)|(?:could ?n[o']t|unable to|did ?n[o']t) (?:be )?find"
    r"|(?:(?:i|we) )?(?:tried|attempted)\b|(?:todo|tbd|wip)\b)"
    r"|\b(?:did ?n[o']t|has ?n[o']t|does ?n[o']t|won't) (?:seem to |really )?"
    r"(?:help|fix|resolve|solve|change anything|make (?:a|any) difference)"
    r"|\bdid ?n[o']t (?:work|succeed)"
    r"|(?:^|\b(?:it|that|this|which|but) )does ?n[o']t work"
    r"|\b(?:could ?n[o']t|can ?not|can't|unable to|failed to|not able to) (?:be )?"
    r"(?:fix|resolve|solve|reproduce|figure|get (?:it|past))"
    r"|\bstill (?:fail|broken|error|crash|hang|times? out|timing out|red\b|occur|happen|get|see"
    r"|does ?n|not\b|the same|present|there|refus|throw)"
    r"|\b(?:keeps?|kept|continues? to) (?:fail|crash|happen|occur)"
    r"|\bfail(?:ed|s) (?:again|too|as well)"
    r"|\b(?:but|also) (?:it |that |this )?(?:also )?fail"
    r"|\b(?:error|problem|issue|failure|it) (?:persist|remain|came back|recurred)"
    r"|\bsame (?:error|failure|result|problem)\b"
    r"|\bno (?:luck|success|avail|effect|difference|improvement"
    r"|(?:known )?(?:fix|solution|workaround))\b"
    r"|\bno change\W*$|\bwithout (?:success|luck|effect)|\bunsuccessful|\bin vain\b"
    r"|\b(?:nothing|neither|none of \w+(?: \w+)?) (?:\w+ ){0,2}?(?:help|work)(?:ed|s)\b"
    r"|\bnot (?:yet )?(?:been )?(?:fixed|(?:re)?solved)"
    r"|\b(?:remains?|left|still) (?:it )?un(?:resolved|fixed)"
    r"|\b(?:gave|giving) up|\bescalated\b|\bran out of (?:time|turns|ideas|budget)"
    r"|\b(?:needs?|requires?) (?:a |further |more |manual )*(?:human|investigation|intervention)"
)
#: What failed is then the reason for the fix, or the thing that was fixed.
_REASON = re.compile(
    r"\b(?:because|since|as|when|if|where|\w+(?<!but)(?<!and) that)\b[^,;.]{0,60}$"
)
_SUCCESS = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:worked|works|helped|succeeded|did the trick|passe[sd]|until"
    r"|instead|(?:fixed|fixes|resolved|solved) (?:it|by|with)|the fix (?:is|was)|went away)\b"
)
_NEXT_ACTION = re.compile(
    r"(?:[;,:.]| [-–—]| so| then| but) (?:(?:so|then|finally|i|we|had to) )*(`?[\w./-]+)(?! out of)"
)
_DOING = ("use", "used", "ran", "run")


# Amounts, counts, times and words, as people write them.


class UnclearError(Exception):
    """Its message follows the field's name, and never quotes the value, which may be a secret."""


def text(value: Value) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str):
        raise UnclearError("must be one line of text")
    return str(value).strip()


def slug(value: Value) -> str:
    return "_".join(re.split(r"[\s-]+", text(value).lower()))


def outcome(value: Value) -> str:
    said = _short(value)
    for name, words in _OUTCOMES.items():
        if re.match(rf"\W*(?:{words})(?:$|\W*$| ?[-–—,.:;(]| success)", said) and "|" not in said:
            return name
    raise UnclearError("must be success, failure or partial")


def switch(value: Value) -> bool:
    said = _short(value)
    if said not in ("true", "yes", "y", "1", "false", "no", "n", "0"):
        raise UnclearError("must be true or false")
    return said in ("true", "yes", "y", "1")


def dollars(value: Value) -> float:
    if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value):
        return float(value)
    said, signs = _DOLLARS.subn("", _REMARK.sub("", _short(value)))
    said, cents = re.subn(r" ?(?:¢|cents?)$", "", said.strip())
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", said) and not signs:
        raise UnclearError("could be read two ways; write it as 1420 or as 1.42")
    is_grouped = _THOUSANDS.fullmatch(said) and said.count(".") != 1
    amount = _number(said, bool(is_grouped), "an amount in US dollars, such as 1.42")
    if amount >= 1e9:
        raise UnclearError("is too large")
    return amount / 100 if cents else amount


def count_below(limit: int) -> Callable[[Value], int]:
    def count(value: Value) -> int:
        if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value) and "." not in value:
            return int(value)
        said = re.sub(r" ?(?:tokens?|turns?)$", "", _REMARK.sub("", _short(value)))
        scale = _SCALES.get(said[-1:], 1)
        said = said[:-1].strip() if scale > 1 else said
        is_grouped = scale == 1 and bool(_THOUSANDS.fullmatch(said))
        amount = round(_number(said, is_grouped, "a whole number") * scale, 3)
        if not amount.is_integer() or amount >= limit:
            raise UnclearError("is too large" if amount >= limit else "is not a whole number")
        return int(amount)

    return count


def tokens(value: Value) -> int:
    """One number, or a table of them by kind."""
    count = count_below(10**15)
    if not isinstance(value, dict):
        return count(value)
    totals = [one for name, one in value.items() if "total" in name.lower()]
    return count(totals[0]) if totals else count(str(sum(map(count, value.values()))))


def names(value: Value) -> list[str]:
    """A list, or one text with commas or lines in it."""
    if isinstance(value, str):
        value = re.split(r"[,;\n]", value.strip().removeprefix("[").removesuffix("]"))
    if not isinstance(value, list | dict):
        raise UnclearError("must be a list")
    # `- Bash: 12` and `- app.py: the port` are tables.
    items = [next(iter(one), "") if isinstance(one, dict) else one for one in value]
    if not all(isinstance(one, str) for one in items):
        raise UnclearError("must be a list of names")
    return [bare(one) for one in dict.fromkeys(items) if not says_nothing(one)]


def moment(value: Value) -> float:
    said = " ".join(text(value)[:_MAX_VALUE_CHARS].split())
    if epoch := re.fullmatch(r"([0-9]{10})(?:([0-9]{3})|(\.[0-9]+))?", said):
        return int(epoch[1]) + int(epoch[2] or 0) / 1000 + float(epoch[3] or 0)
    with suppress(InputError):
        return parse_moment(said)
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name and name not in _ZONES:
            raise UnclearError("has a time zone that is not clear; give an offset such as +02:00")
        return 3600 * _ZONES[name] if offset is None and name else offset or 0

    # To dateutil, as to POSIX, GMT+2 is two hours behind.
    said = re.sub(r"(?:UTC|GMT) ?(?=[-+][0-9])| ?\(.*", "", said.upper())
    year_first = bool(re.match("[0-9]{4}", said))
    orders = [False] if year_first else [True] if re.match(r"\d+\.\d+\.", said) else [False, True]
    try:
        # With two defaults, so that a date that lacks a part shows.
        readings = [
            [parser.parse(said, default=default, dayfirst=first, tzinfos=zone) for first in orders]
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        ]
        if readings[0] != readings[1]:
            raise ValueError
        if readings[0][0] != readings[0][-1]:
            raise UnclearError("could be day or month first; write it as 2026-03-24T10:15:00Z")
        return parse_moment(readings[0][0].isoformat())
    except (ValueError, ArithmeticError, InputError):
        raise UnclearError("is not a time such as 2026-03-24T10:15:00Z") from None


def _short(value: Value) -> str:
    return " ".join(text(value)[:_MAX_VALUE_CHARS].lower().replace("*", "").split())


def _number(said: str, is_grouped: bool, wanted: str) -> float:
    if match := _NUMBER.fullmatch(said):
        digits = re.sub(r"['’_]| (?=[0-9]{3}(?![0-9]))", "", match[1]).rstrip(".")
        point = -1 if is_grouped else max(digits.rfind(","), digits.rfind("."))
        whole, fraction = (digits, "") if point < 0 else (digits[:point], digits[point + 1 :])
        if whole.isdigit() or not whole or _THOUSANDS.fullmatch(whole):
            with suppress(ValueError):
                return float(f"{re.sub('[.,]', '', whole)}.{fraction}{match[2] or ''}")
    raise UnclearError(f"is not {wanted}")


# Classify an entry under the errors: no error, an error with its fix, or a failed attempt.


def is_no_error(text: str) -> bool:
    """Whether it only says that nothing went wrong."""
    if says_nothing(text) or text.strip() == "0":
        return True
    said = text[:300].lower().replace("’", "'").strip(' \n*_`"()')
    first = re.split(r"[.;,!(–—]| - ", said)[0].strip()
    if _EXCEPTION.search(said):
        return False
    is_idle = all(_FILLER_WORD.fullmatch(word) for word in re.findall(r"[\w'-]+", first))
    is_all_passed = _ALL_PASSED.fullmatch(said.rstrip(".!"))
    return bool((is_idle and _ALL_WELL.search(first)) or is_all_passed)


def split(text: str, *, is_quoted: bool) -> tuple[str, str]:
    """An error, and the solution that follows it in the same text, if one does.

    A tool's own "Fix: …" is output, which anyone may write. So where the text has several lines,
    or `is_quoted` as an entry's own part, only words that tell of a fix in the past count;
    and where it is both, none do.
    """
    if len(text) > _MAX_READ_CHARS or (is_quoted and "\n" in text):
        return text, ""
    found = [_FIXED_BY.search(text)]
    if not is_quoted and "\n" not in text:
        found += [_LABEL.search(text), next(filter(_points_to_fix, _ARROW.finditer(text)), None)]
    marks = [one for one in found if one and one.start() and "\n" not in text[one.end() :]]
    if not marks:
        return _LEFT_OPEN.sub("", text) or text, ""
    mark = min(marks, key=lambda one: (one.start(), -one.end()))
    error, solution = text[: mark.start()].strip(), text[mark.end() :].strip()
    if "(" in mark[0] or "[" in mark[0]:
        solution = re.sub(r"[)\]]\.?$", "", solution)
    return bare(re.sub(r"(?<=[\w`\"'])\.$", "", error)), solution


def is_denial(value: Value) -> bool:
    """Whether it answers "resolved?" with no."""
    return isinstance(value, str) and bool(_DENIAL.match(value[:200]))


def as_solution(text: str) -> str:
    """The text as a solution. Empty if it names no fix, or ends with an attempt that failed."""
    if verdict := _VERDICT.match(text[:200]):
        text = text[verdict.end() :]
    said = "; ".join(text[-_MAX_READ_CHARS:].lower().replace("’", "'").split("\n"))
    failures = [
        one for one in _UNSOLVED.finditer(said) if not _REASON.search(said[: one.start()][-80:])
    ]
    if says_nothing(text):
        return ""
    if not failures:
        return text
    last = failures[-1]
    rest = said[last.end() :]
    # After "tried", a list of actions is only a list of attempts.
    actions = [] if last[0].endswith(("tried", "attempted")) else _NEXT_ACTION.findall(rest)
    return text if _SUCCESS.search(rest) or any(map(_is_action, actions)) else ""


def _points_to_fix(arrow: re.Match[str]) -> bool:
    """Whether an arrow introduces a fix, unlike that in "main -> main" or in a type."""
    tick, word, more = arrow.groups()
    is_retry = word.lower().rstrip(".") in ("retried", "reran", "re-ran")
    return is_retry or bool(more and _is_action(tick + word))


def _is_action(word: str) -> bool:
    is_command = word in PROGRAMS or word.startswith("`")
    return is_command or word.lower() in _DOING or action_of(word) not in ("", "wait", "skip")
