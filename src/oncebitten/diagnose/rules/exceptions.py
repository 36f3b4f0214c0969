"""Uncaught exceptions and panics, in any language."""

from __future__ import annotations

import builtins

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.error_words import is_source, only_reports_failure
from oncebitten.diagnose.rules.rule import EXACT, LABELLED, LIKELY, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

_LEAD = (
    r"(?:E {3,40}|(?:error: )?Uncaught (?:\(in promise\) )?|Unhandled exception\. "
    r"|Exception in thread \"[^\"]{1,100}\" |(?:PHP )?Fatal error: {1,2}Uncaught "
    r"|(?P<cause>Caused by: |\[cause\]: |cause: |---> ))?"
)
_CLASS = r"(?P<package>(?:\w{1,60}[.\\]){0,9})(?P<kind>(?:[A-Z]\w{0,80})?(?:Error|Exception))"
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_JAVASCRIPT_WORDS = ("Cannot ", " is not a ", "Unexpected ", "undefined", "Invalid ", "Maximum ")
# What the runtime adds to a message: a guess at the fix, or the place.
_TRAILERS = (". Did you mean", " (most likely due", " in /")


def _exception(finding: Finding, lines: Lines) -> Finding | None:
    is_cause = bool(finding.fields.get("cause"))
    is_plain = not is_cause and "Uncaught" not in finding.headline
    if is_source(finding.headline.removesuffix(" {")) or (finding.kind == "Error" and is_plain):
        return None
    if lines.is_indented(finding.index):
        finding.proof = "never"
    if finding.kind == "Error":
        finding.kind = "error"
    finding.headline = finding.headline.removeprefix("E   ").strip()
    for trailer in _TRAILERS:
        finding.message = finding.message.partition(trailer)[0]
    if finding.message.endswith((":", "[")) or "validation error" in finding.message:
        detail = _detail(finding, lines)
        finding.headline, finding.message = (
            finding.headline.rstrip(" ["),
            finding.message.rstrip("["),
        )
        finding.extend(detail)
    _tell_language(finding)
    if finding.kind == "CalledProcessError" or only_reports_failure(finding.message, named=True):
        return finding.demote()
    return _place_in_chain(finding, lines, is_cause)


def _detail(finding: Finding, lines: Lines) -> str:
    """What a validator says on the lines below: Zod's first message, or pydantic's field."""
    below = list(lines.after(finding.index, 16))
    if finding.message.endswith("["):
        said = (line.partition('"message": ')[2] for line in below)
        return next(filter(None, said), "").strip('",')
    count = 2 if "validation error" in finding.message else 1
    return " ".join(below[:count]).partition(" [type=")[0]


def _tell_language(finding: Finding) -> None:
    """So that an exception has one fingerprint with its stack trace and without it."""
    kind, message = finding.kind, finding.message
    shared = kind in ("TypeError", "SyntaxError") and any(w in message for w in _JAVASCRIPT_WORDS)
    if shared or kind in ("ReferenceError", "RangeError"):
        finding.extension, finding.otherwise = ".js", m.CRASH
    elif finding.fields.get("package", "").startswith("java."):
        finding.extension, finding.otherwise = ".java", m.CRASH
    elif hasattr(builtins, kind):
        finding.extension, finding.otherwise = ".py", m.CRASH
    if kind == "KeyError" and message.isupper():
        finding.meaning = m.MISSING_SETTING
    elif message.endswith((" is not defined", " is not a function")):
        finding.meaning, finding.subject = (
            m.TYPE,
            message.partition(" is not ")[0].rpartition(" ")[2].strip("'"),
        )


def _place_in_chain(finding: Finding, lines: Lines, is_cause: bool) -> Finding:
    """Python prints causes first, others last. The last is what `tail` keeps, so it wins unless
    it means nothing and an earlier one does."""
    superseded = next(lines.after(finding.index, 3), "").startswith(_CHAINED)
    finding.is_last_word = True
    if is_cause:
        finding.rank += 1
    elif superseded:
        is_outside = any(meaning.cause != "code" for meaning in finding.worded()[:1])
        finding.rank = EXACT - 1 if is_outside else LIKELY
    elif lines.holding(_CHAINED) and not finding.worded():
        finding.rank = EXACT - 2
    return finding


def _traceback(finding: Finding, lines: Lines) -> Finding | None:
    """Whatever ends a traceback is the exception, though its name may not say so."""
    last = min(finding.index + 400, len(lines.bare))
    depth = lines.depth(finding.index)
    ends = (i for i in range(finding.index + 1, last) if lines.bare[i] and lines.depth(i) <= depth)
    end = next(ends, None)
    return (None if end is None else _RAISED.find(lines, end)) or finding.demote()


def _rust_panic(finding: Finding, lines: Lines) -> Finding:
    if not finding.message:
        finding.extend(next(lines.after(finding.index, 1), ""))
    return finding


_RAISED = Rule(
    "exception",
    (),
    r"(?P<package>(?:\w{1,60}\.){0,9})(?P<kind>[A-Za-z_]\w{1,80})(?:: (?P<message>.*)|$)",
    traced=True,
    read=_exception,
)

RULES = (
    Rule("exception", ("\nTraceback (most recent call last):",), traced=True, read=_traceback),
    Rule(
        "exception",
        ("Error: ", "Exception: ", "Error [", "Exception\n", "Error\n", "Exception ("),
        rf"{_LEAD}{_CLASS}(?: \[\w{{1,60}}\]| \([\w-]{{1,20}}\))?(?:: (?P<message>.+)|$)",
        traced=True,
        read=_exception,
    ),
    Rule(
        "exception.ruby",
        (":in ",),
        r"(?P<file>\S{1,300}):\d{1,6}:in [`'][^']{1,200}': (?P<message>.+) "
        r"\((?P<kind>[A-Z][\w:]{1,100})\)$",
        otherwise=m.CRASH,
    ),
    Rule(
        "exception.elixir",
        ("\n** (",),
        r"\*\* \((?P<kind>[\w.]{1,100})\) (?P<message>.+)",
        otherwise=m.CRASH,
        traced=True,
    ),
    Rule(
        "panic.go",
        ("\npanic: ",),
        r"panic: (?P<message>.+?)(?: \[recovered.*)?$",
        kind="panic",
        otherwise=m.CRASH,
        proof="always",
        traced=True,
    ),
    Rule(
        "panic.rust",
        (" panicked at ",),
        r"thread '[^']{1,200}'(?: \(\d{1,9}\))? panicked at (?:'(?P<message>.+)', )?"
        r"(?P<file>[^\s:]{1,300}):\d",
        kind="panic",
        otherwise=m.CRASH,
        read=_rust_panic,
    ),
    Rule(
        "exception.node-heap",
        ("JavaScript heap out of memory",),
        r"FATAL ERROR: ",
        says="JavaScript heap out of memory",
        meaning=m.MEMORY,
    ),
    Rule(
        "exception.native",
        ("\nwhat(): ", "Sanitizer: ", "\nWARNING: DATA RACE", ": Assertion `"),
        r"what\(\): +(?P<message>.+)"
        r"|==\d{1,9}==ERROR: (?P<kind>\w{1,30}): (?P<message2>[\w-]{1,60})"
        r"|WARNING: (?P<message3>DATA RACE)|.{1,400}: (?P<message4>Assertion `.+' failed)",
        rank=LABELLED + 5,
        otherwise=m.CRASH,
        traced=True,
    ),
)
