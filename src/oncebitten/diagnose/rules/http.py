"""HTTP clients, and the bodies in which servers say what was wrong."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import LABELLED, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

_TEXT = r"\": ?\"((?:[^\"\\\n]|\\.){1,400})"
_MESSAGE = regex(rf"\"(?:message|msg|detail|error_description|errorMessage|reason){_TEXT}")
_ERROR = regex(rf"\"error{_TEXT}")


def body_says(text: str) -> str:
    """The message of the first JSON error body in a text, which may be cut short."""
    match = '":' in text and (_MESSAGE.search(text) or _ERROR.search(text))
    return match[1].replace('\\"', '"').replace("\\n", " ") if match else ""


def _status(finding: Finding, lines: Lines) -> Finding:
    """One status is one error whichever line reports it, told apart by what the body says."""
    finding.kind, finding.message = "http", f"HTTP {finding.fields['status']}"
    finding.extend(body_says(lines.text))
    return finding


def _body(finding: Finding, lines: Lines) -> Finding | None:
    said = body_says("\n".join(lines.bare[finding.index : finding.index + 8]))
    if not said:
        return None
    finding.context = finding.headline
    finding.headline = finding.message = said
    return finding


RULES = (
    Rule(
        "http.status",
        ("returned error: ", ": ERROR 4", ": ERROR 5", "\nERROR 4", "\nERROR 5"),
        r".{0,100}?curl: \(22\) .{1,40}error: (?P<status>\d{3})|ERROR (?P<status2>[45]\d\d): ",
        read=_status,
    ),
    Rule(
        "http.status",
        ("HTTP/1", "HTTP/2", "HTTP/3"),
        r"(?:< )?HTTP/[\d.]{1,3} (?P<status>[45]\d\d)\b",
        rank=LABELLED + 5,
        proof="never",
        read=_status,
    ),
    Rule(
        "http.curl",
        ("curl: (",),
        # The progress meter may leave its last figures in front.
        r"[\d\s:.kM-]{0,100}curl: \(\d{1,3}\) (?P<message>.+)",
        kind="curl",
        read=lambda found, _: found.demote() if "(23)" in found.headline else found,
    ),
    Rule(
        "http.gh",
        ("(HTTP 4", "(HTTP 5", "\nHTTP 4", "\nHTTP 5"),
        r"(?:.{0,900}\})?gh: (?P<text>.+) \(HTTP (?P<status>\d{3})\)$"
        r"|HTTP (?P<status2>\d{3}): (?P<text2>.+?)(?: \(http\S{1,500}\))?$",
        kind="http",
        says="HTTP {status}: {text}",
    ),
    Rule(
        "http.graphql",
        ("\nGraphQL: ",),
        r"GraphQL: (?P<message>.+?)(?: \([\w.]{1,100}\))?$",
        kind="GraphQL",
        otherwise=m.INVALID,
    ),
    Rule(
        "http.body",
        ('"error":', '"errors":', '{"detail":', '{"message":'),
        r"\{|\"errors?\":",
        rank=LABELLED - 2,
        proof="never",
        read=_body,
    ),
)
