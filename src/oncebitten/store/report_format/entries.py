"""Read what an entry under the errors means: no error, an error with its fix, or a vain attempt."""

from __future__ import annotations

import re

from oncebitten.store.report_format.markdown import bare
from oncebitten.store.report_format.names import Value, says_nothing
from oncebitten.text.english import PROGRAMS, action_of

_MAX_READ_CHARS = 2000
_TROUBLE = r"(?:errors?|issues?|problems?|failures?|blockers?|exceptions?|incidents?|trouble)"
_ALL_WELL = re.compile(
    rf"\b(?:no|zero|0|without|not|\w+n't)\b.*\b{_TROUBLE}\b|^(?:there was )?(?:none|nothing)\b"
    r"|\b(?:smoothly|cleanly|went (?:well|fine)|all (?:good|clear|fine)|clean run|error-free)\b"
)
#: An error names something, so it has a word that is not among these.
_IDLE = re.compile(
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
_NEXT_DEED = re.compile(
    r"(?:[;,:.]| [-–—]| so| then| but) (?:(?:so|then|finally|i|we|had to) )*(`?[\w./-]+)(?! out of)"
)
_DOING = ("use", "used", "ran", "run")


def is_no_error(text: str) -> bool:
    """Whether it only says that nothing went wrong."""
    if says_nothing(text) or text.strip() == "0":
        return True
    said = text[:300].lower().replace("’", "'").strip(' \n*_`"()')
    first = re.split(r"[.;,!(–—]| - ", said)[0].strip()
    if _EXCEPTION.search(said):
        return False
    is_idle = all(_IDLE.fullmatch(word) for word in re.findall(r"[\w'-]+", first))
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
    """Empty if it tells of no fix, or ends with an attempt that failed."""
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
    # After "tried", a list of deeds is only a list of attempts.
    deeds = [] if last[0].endswith(("tried", "attempted")) else _NEXT_DEED.findall(rest)
    return text if _SUCCESS.search(rest) or any(map(_is_deed, deeds)) else ""


def _points_to_fix(arrow: re.Match[str]) -> bool:
    """Not in "main -> main", nor in a type."""
    tick, word, more = arrow.groups()
    is_retry = word.lower().rstrip(".") in ("retried", "reran", "re-ran")
    return is_retry or bool(more and _is_deed(tick + word))


def _is_deed(word: str) -> bool:
    is_command = word in PROGRAMS or word.startswith("`")
    return is_command or word.lower() in _DOING or action_of(word) not in ("", "wait", "skip")
