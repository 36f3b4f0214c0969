"""Compilers and type checkers: a place in a source file, and what is wrong there."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import LABELLED, LIKELY, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:(\[]{1,300}(?:[(\[][^\s:]{1,200}\.\w{1,6})?)"
_PLACE = r"(?::\d{1,7}(?::\d{1,5})?|\(\d{1,7}(?:,\d{1,5}){0,3}\))"
# The suggestion depends on what else is in scope; the project is MSBuild's.
_TRAILERS = ("; did you mean", ". Did you mean", " [/", " [C:\\")


def file_below(finding: Finding, lines: Lines) -> str:
    """The file that rustc, ruff and their like point at on the next line."""
    below = next(lines.after(finding.index, 1), "")
    return below[3:].strip().partition(":")[0] if below.startswith(("-->", "┌─")) else ""


def _diagnostic(finding: Finding, lines: Lines) -> Finding | None:
    if finding.file.endswith("_test.go"):
        return None
    for trailer in _TRAILERS:
        finding.message = finding.message.partition(trailer)[0]
    code = finding.kind
    if finding.file.endswith((".py", ".pyi")):
        finding.otherwise = m.TYPE
    elif code.startswith("TS"):
        is_unused = code.startswith("TS6")
        is_syntax = len(code) == len("TS1005") and code.startswith(("TS1", "TS17"))
        finding.otherwise = m.LINT if is_unused else m.SYNTAX if is_syntax else m.TYPE
    if finding.message == "cannot find symbol":
        named = (line for line in lines.after(finding.index, 4) if "symbol:" in line)
        finding.extend(next(named, "").partition("symbol:")[2].strip())
    return finding


def _rust(finding: Finding, lines: Lines) -> Finding | None:
    finding.file = file_below(finding, lines)
    if finding.message == "mismatched types":
        marks = (line.rpartition("^ ")[2] for line in lines.after(finding.index, 12))
        finding.extend(next((mark for mark in marks if mark.startswith("expected ")), ""))
    return finding if finding.file or finding.fields["kind"] else None


def _go(finding: Finding, lines: Lines) -> Finding | None:
    """Read without an expression, since every search of Go source gets this far."""
    place, _, message = finding.headline.removeprefix("vet: ").partition(": ")
    file, _, position = place.partition(".go:")
    if not position.replace(":", "").isdigit() or " " in file or not message[:1].strip():
        return None
    text, _, linter = message.rpartition(" (")
    is_lint = (
        linter.endswith(")") and linter[:-1].isalnum() and linter.islower() and len(linter) > 3
    )
    if ":" not in position and not (is_lint and "issues:" in lines.text):
        return None
    finding.file, finding.message = f"{file}.go", text if is_lint else message
    if is_lint and linter != "typecheck)":
        finding.kind = linter[:-1]
        finding.meaning = m.FORMAT if "formatted" in text or "-ed" in text else m.LINT
    elif message.startswith("could not import") and "(-: #" in message:
        finding.demote()
    return finding


def _interpreted(finding: Finding, lines: Lines) -> Finding:
    """Perl words its warnings as it does its errors."""
    if not finding.headline.startswith(("PHP ", "Parse", "Fatal", "Can't locate", "syntax error")):
        finding.proof, finding.rank = "never", LABELLED
    finding.is_last_word = True
    return finding


def _cmake(finding: Finding, lines: Lines) -> Finding:
    return finding if finding.message else finding.extend(lines.sentence(finding.index + 1))


def _leading_on(finding: Finding, lines: Lines) -> Finding:
    below = next(lines.after(finding.index, 1), "")
    return finding.extend(below) if finding.message.endswith(":") else finding


def _bundler(finding: Finding, lines: Lines) -> Finding:
    finding.file = next(lines.after(finding.index, 2), "").partition(":")[0]
    return finding


RULES = (
    Rule("compiler.go", (".go:",), otherwise=m.BUILD, proof="always", read=_go),
    Rule(
        "compiler.error",
        (": error", " - error", ": fatal error", ": ERROR: "),
        rf"{FILE}{_PLACE}(?::| -| :) (?:fatal )?(?:error|ERROR)"
        r"(?: (?P<kind>[A-Z]{1,4}\d{3,5})|\[(?P<kind2>[\w-]{1,40})\])?:? (?P<message>.+)",
        otherwise=m.BUILD,
        proof="always",
        read=_diagnostic,
    ),
    Rule(
        "compiler.jvm",
        (".java:[", ".kt:", ".kts:"),
        r"(?:\[ERROR\]|e:) (?:file://)?(?P<file>\S{1,300}\.\w{2,4}):"
        r"(?:\[[\d,]{1,12}\]|[\d:]{1,12}| \([\d, ]{1,12}\):) (?:error: )?(?P<message>.+)",
        otherwise=m.BUILD,
        proof="always",
        read=_diagnostic,
    ),
    Rule(
        "compiler.rust",
        ("\nerror[", "\nerror: "),
        r"error(?:\[(?P<kind>[\w-]{1,40})\])?: (?P<message>.+)",
        otherwise=m.BUILD,
        proof="always",
        read=_rust,
    ),
    Rule(
        "compiler.project",
        ("error TS", "error MSB", "error NU", "error NETSDK", "error CS"),
        r"(?:\S{1,300} : )?error (?P<kind>[A-Z]{2,6}\d{3,5}): (?P<message>[^\[]+)",
        otherwise=m.ENVIRONMENT,
        proof="always",
    ),
    Rule(
        "compiler.deno",
        (" [ERROR]: ",),
        r"(?P<kind>TS\d{4,5}) \[ERROR\]: (?P<message>.+)",
        otherwise=m.TYPE,
        proof="always",
    ),
    Rule(
        "compiler.esbuild",
        ("\n✘ [ERROR] ",),
        r"✘ \[ERROR\] (?P<message>.+)",
        otherwise=m.BUILD,
        proof="always",
        read=_bundler,
    ),
    Rule(
        "compiler.linker",
        ("undefined reference to", "multiple definition of", ": cannot find -l"),
        r"[^\"']{1,600}: (?P<message>(?:undefined reference to|multiple definition of) \S{1,200}'"
        r"|cannot find -l[\w+.-]{1,60})",
        kind="linker",
        otherwise=m.BUILD,
    ),
    Rule(
        "compiler.make",
        (": *** ",),
        r"(?:g?make(?:\[\d{1,2}\])?|(?P<file>\S{1,300}):\d{1,6}): \*\*\* (?!\[|Waiting)"
        r"(?P<message>.+?)(?:\.  Stop\.)?$",
        kind="make",
        otherwise=m.BUILD,
        proof="always",
    ),
    Rule(
        "compiler.cmake",
        ("\nCMake Error",),
        r"CMake Error(?: at \S{1,300} \(\w{1,60}\)| in \S{1,300})?: ?(?P<message>.*)",
        kind="cmake",
        otherwise=m.BUILD,
        proof="always",
        read=_cmake,
    ),
    Rule(
        "compiler.perl-php",
        (".php on line ", ".pl line ", "-e line ", ".pm line "),
        r"(?:PHP )?(?:Parse|Fatal) error: {1,2}(?!Uncaught)(?P<message>.+) in "
        r"(?P<file>\S{1,300}) on line"
        r"|(?P<message2>[A-Za-z].+?)(?: \(@INC .*\))? at (?P<file2>\S{1,300}) line \d{1,6}[.,]",
        read=_interpreted,
    ),
    Rule(
        "compiler.place",
        tuple(f"{digit}: " for digit in range(10)),
        rf"{FILE}:\d{{1,7}}:\d{{1,5}}: (?!(?i:warning|note|info|help))(?P<message>\S.*)",
        rank=LIKELY + 8,
        otherwise=m.LINT,
        proof="never",
        read=_leading_on,
    ),
)
