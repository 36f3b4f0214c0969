"""The forms that tools share: `error: …`, `prog: …`, a line of a log."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.error_words import (
    MARKS,
    SYSTEM_ERRORS,
    is_advice,
    is_source,
    only_reports_failure,
    without_place,
)
from oncebitten.diagnose.rules.http import body_says
from oncebitten.diagnose.rules.rule import LABELLED, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

_FORM = regex(
    rf"(?P<mark>[{MARKS}]\ufe0f? {{0,3}})?"
    r"(?:(?:[\w./-]{1,100}(?: -m)?(?: [\w-]{1,30}){0,2}: |[a-z][\w.-]{1,40} (?=ERROR|FATAL))??"
    r"(?P<label>(?:(?i:(?:fatal |parse |usage )?error|fatal|critical|abort|failure|failed)"
    r"(?: ?\[[\w -]{1,40}\]| \([^)]{1,200}\))?(?::|!)|E:|\[(?i:error|fatal|emerg)\]:?"
    r"|(?:ERROR|FATAL|CRITICAL)(?:\[\d{4}\])?(?= )|error(?= [A-Z])) {0,9}){1,2}"
    r"|(?:\S{0,200}/)?(?P<program>[a-z][\w.+@-]{0,60}): {1,2}(?=\S))?"
    r"(?P<message>.*)"
)
_LOGGED = regex(r"\b(?:msg|message)\"?[=:] ?\"((?:[^\"\\]|\\.){1,600})")
# Whatever follows these is a list of what would have been right, and changes with the tool.
_TRAILERS = (". Available ", " (choose from", ". Did you mean", ". See '", ". Run '", "; see '")

_LABELS = (
    "error:",
    "Error:",
    "ERROR:",
    "fatal:",
    "Fatal:",
    "FATAL:",
    "FAILED:",
    "fatal error:",
    "E: ",
)
_COMPLAINTS = (
    "error: ", "error (", "cannot ", "can't ", "could not ", "Could not ", "unable to ",
    "failed to ", "invalid ", "illegal ", "unknown ", "unrecognized ", "bad option",
    "missing operand", "syntax error", "Unmatched ", "not in gzip",
)  # fmt: skip
# These open many a harmless line of a log, but not the first of a few.
_OPENINGS = ("failed to ", "Failed to ", "Could not connect", "Unable to ", "parse error: ")
_FEW_LINES = 8
# What leads from a mark under the source to its label, as miette draws it.
_POINTERS = ("`-- ", "╰── ")
# Before a colon these are a commit's type or a record's field.
_NO_PROGRAMS = (
    "fix", "feat", "chore", "docs", "test", "refactor", "name", "title", "description", "summary",
    "message", "reason", "status", "state", "result", "type", "expected", "actual", "got", "want",
)  # fmt: skip


def read_line(finding: Finding, lines: Lines) -> Finding:
    """Part a line's label or program from its message, and add the lines that complete it."""
    form = _FORM.match(without_place(finding.headline))
    finding.fields = form.groupdict("") if form else {}
    finding.message = finding.fields["message"]
    program = finding.fields["program"]
    if "." in program and finding.message.startswith("line "):
        finding.file = program
    elif program:
        finding.kind = program.rpartition("@")[2]
        if finding.kind.startswith(("python", "pip")):
            finding.kind = finding.kind.rstrip("0123456789.")
    if "level" in finding.message and (logged := _LOGGED.search(finding.message)):
        finding.message = logged[1].replace('\\"', '"')
    elif said := body_says(finding.message):
        finding.context = finding.message
        finding.message = finding.message.partition("{")[0] + said
    for trailer in _TRAILERS:
        finding.message = finding.message.partition(trailer)[0]
    _complete(finding, lines)
    return finding.demote() if only_reports_failure(finding.message) else finding


def _complete(finding: Finding, lines: Lines) -> None:
    below = list(lines.after(finding.index, 12))
    causes = _causes(below)
    pointed = [line.lstrip("^~ ") for line in below[:2] if line.startswith("^")]
    if causes:
        finding.context = finding.message
        finding.extend(causes[-1])
        finding.message = causes[-1]
    elif pointed and pointed[0]:
        finding.extend(pointed[0])
    elif below and _leads_on(finding) and not is_advice(below[0]):
        finding.extend(below[0])
    elif not finding.worded():
        _read_on(finding, lines)


def _read_on(finding: Finding, lines: Lines) -> None:
    """A title or a place may be all that the line gives, with the cause indented below it."""
    is_bare = " " not in finding.message
    labels = (line.lstrip(":·│ ") for line in lines.after(finding.index, 12) if is_bare)
    if label := next((line for line in labels if line.startswith(_POINTERS)), ""):
        finding.extend(label.partition(" ")[2])
        return
    below = range(finding.index + 1, min(finding.index + 4, len(lines.bare)))
    for index in below:
        line = lines.bare[index]
        is_deeper = lines.depth(index) > lines.depth(finding.index)
        if not line or not is_deeper or is_source(line) or is_advice(line):
            return
        if not line.endswith(":"):
            if is_bare:
                finding.extend(line)
                finding.message = line
            else:
                finding.context += f" {line}"
            return


def _causes(below: list[str]) -> list[str]:
    """The chain that Rust programs print under an error, outermost first."""
    if not below or not below[0].startswith(("Caused by:", "├─▶", "╰─▶")):
        return []
    causes = []
    for above, line in zip(["", *below], below, strict=False):
        number, _, rest = line.partition(": ")
        if line.startswith(("Caused by: ", "├─▶", "╰─▶")):
            causes.append(line.removeprefix("Caused by:").lstrip("├╰─▶ "))
        elif causes and number.isdigit():
            causes.append(rest)
        elif above == "Caused by:":
            causes.append(rest if number.isdigit() else line)
    return causes


def _leads_on(finding: Finding) -> bool:
    message = finding.message
    if not message or "required arguments were not" in message:
        return True
    return message.endswith(":") and "following" not in message and not finding.worded()


def _error(finding: Finding, lines: Lines) -> Finding | None:
    if is_source(finding.headline):
        return None
    read_line(finding, lines)
    line, program = lines.bare[finding.index], finding.fields["program"]
    if not finding.fields["label"]:
        is_signed = bool(program) and program not in _NO_PROGRAMS
        is_plain = is_signed or line.lower().endswith(SYSTEM_ERRORS)
        is_terse = line.startswith(_OPENINGS) and lines.text.count("\n") <= _FEW_LINES
        if is_advice(line) or not (is_plain or (is_terse and lines.is_first(finding.index))):
            return None
        if not is_plain:
            finding.rank = min(finding.rank, LABELLED - 3)
    return _no_proof_if_logged(finding, lines)


def _no_proof_if_logged(finding: Finding, lines: Lines) -> Finding:
    printed = lines.printed[finding.index].lstrip("[")
    if lines.is_indented(finding.index) or printed[:2].isdigit():
        finding.proof = "never"
    return finding


def _flag(finding: Finding, lines: Lines) -> Finding:
    """The first flag that a parser stumbles on is the cause; its value and the rest are not."""
    if finding.fields["label"]:
        finding.kind = "error"
    return finding


RULES = (
    Rule(
        "usage.flag",
        ("nknown flag", "nknown option", "nrecognized ", "but not defined", "nknown shorthand"),
        r"(?:(?:\S{0,200}/)?(?P<kind>(?!error|fatal)[a-z_][\w.-]{0,40})(?: -m \w{1,30})?: )?"
        r"(?P<label>(?i:error|fatal): )?(?P<words>(?i:(?:unknown|unrecognized) (?:shorthand )?"
        r"(?:flag|option|argument)s?|flag provided but not defined):?) "
        r"['`‘\"]?(?P<subject>-{0,2}\w[\w-]*)",
        rank=LABELLED + 5,
        says="{words} {subject}",
        meaning=m.USAGE,
        read=_flag,
    ),
    Rule(
        "usage.bare",
        ("\nUnknown JSON field", " arg(s), ", "\nunknown command ", "\nrequired flag(s) "),
        r"Unknown|accepts |requires |unknown|required",
        rank=LABELLED + 5,
        meaning=m.USAGE,
    ),
    Rule(
        "python.no-script",
        (": can't open file ",),
        r".{0,300}?[Pp]ython[\d.]{0,8}(?:\.exe)?: (?P<message>can't open file .+)",
        rank=LABELLED,
        kind="python",
        read=_no_proof_if_logged,
    ),
    Rule(
        "error",
        (
            *(f"\n{opening}" for opening in _LABELS + _OPENINGS),
            *(f": {complaint}" for complaint in _COMPLAINTS),
            # Without the first letter, which C writes in upper case and Go in lower.
            *(error[3:] for error in SYSTEM_ERRORS),
            "\nError [",
            "\nmise ERROR ",
            "\nsed: ",
            "is not a git command",
        ),
        rank=LABELLED,
        read=_error,
    ),
)
