"""Turn an output's root finding into a problem: masked, classified and fingerprinted."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.blame import blamed
from oncebitten.diagnose.category import EXIT_CODES, settle
from oncebitten.diagnose.fingerprint import fingerprint
from oncebitten.diagnose.lines import split
from oncebitten.diagnose.normalise import extension, normalise
from oncebitten.diagnose.programs import names
from oncebitten.diagnose.rules.rule import DOUBTFUL, SUMMARY, Finding, Rule
from oncebitten.diagnose.search import findings
from oncebitten.diagnose.subjects import lift
from oncebitten.diagnose.wording import says_little
from oncebitten.model.diagnosis import Problem
from oncebitten.text.clean import shorten
from oncebitten.text.regex import regex

MAX_HEADLINE_CHARS = 200

_OUTSIDE = ("infra:network", "infra:resource", "api:auth", "api:ratelimit")
_ATTEMPTED = regex(r'(?<= )"[^"\s]{1,300}": (?!")')
_FILE_TOOLS = names(
    "cat, chmod, cp, du, find, head, ls, mkdir, mv, rm, rmdir, sed, shell, tail, touch"
)
_FILE_FAULT = regex(
    r"(?P<builtin>cd: )?(?:(?:cannot|can't|failed to) (?:create )?(?:regular )?[a-z]{1,12} )?"
    r"(?P<quote>'?)(?P<name>[^']{1,300})(?P=quote)(?: for reading)?(?P<fault>: [A-Z][a-z ]{1,40})"
)

_SILENT = Rule("silent", (), rank=DOUBTFUL, kind="exit", weak=True)
_REPORTED = Rule("reported", ())


def describe(output: str, program: str, exit_code: int | None) -> Problem:
    lines = split(output)
    found = findings(lines, program)
    root = found[0] if found else _silent(program, exit_code)
    said = [line for line in lines.bare if line]
    if exit_code is None and len(said) == 1 and root.rank < SUMMARY:
        # No process ran: a client's tool or a report gave this line as the error itself.
        root = Finding(_REPORTED, 0, said[0], {})
    files = blamed(found, lines) if found else ()
    meaning, *others = _meanings(root, exit_code)
    # An MCP tool is never wrapped, and its server's words mean nothing apart from it.
    error_class = program if program.startswith("mcp__") else root.kind
    template = _as_bsd(error_class, normalise(_cause(root.message, meaning), meaning.paths))
    suffix = _extension(root, meaning, files)
    subjects, masked = lift(root.message, root.subject)
    tags = [meaning.tag, *(other.category for other in others), "test" if root.test else ""]
    return Problem(
        headline=shorten(root.headline, MAX_HEADLINE_CHARS),
        error_class=error_class,
        template=template,
        fingerprint=fingerprint(error_class, template, suffix),
        extension=suffix,
        shape=f"{error_class}: {normalise(masked)}",
        subjects=subjects,
        files=files,
        category=meaning.category,
        tags=tuple(
            tag for tag in dict.fromkeys(tags) if tag not in ("", "other", meaning.category)
        ),
        cause=meaning.cause,
        weak=root.weak or says_little(template or error_class),
        rule=root.rule.name,
    )


def _cause(message: str, meaning: m.Meaning) -> str:
    """Of `can't fetch "x": 401`, the name is whatever happened to be asked for at the time."""
    is_outside = meaning.category in _OUTSIDE and meaning is not m.DNS
    return _ATTEMPTED.sub('"<NAME>": ', message) if is_outside and '": ' in message else message


def _as_bsd(error_class: str, template: str) -> str:
    """GNU's tools say what they tried, and quote the name. Those of macOS give it bare."""
    said = _FILE_FAULT.fullmatch(template) if error_class in _FILE_TOOLS else None
    return f"{said['builtin'] or ''}{said['name']}{said['fault']}" if said else template


def _silent(program: str, exit_code: int | None) -> Finding:
    outcome = f"exited with status {exit_code}" if exit_code else "failed"
    return Finding(_SILENT, 0, f"{program or 'command'} {outcome}", {})


def _meanings(root: Finding, exit_code: int | None) -> list[m.Meaning]:
    if root.meaning:
        return [settle(root.meaning, root.message)]
    worded = [] if root.rule is _SILENT else root.worded()
    if root.file and root.otherwise.cause == "code" and root.otherwise is not m.CRASH:
        # A compiler quotes the code, whose names may hold any words at all.
        worded = [meaning for meaning in worded if meaning in m.IN_SOURCE]
    if not worded and root.weak and exit_code in EXIT_CODES:
        return [EXIT_CODES[exit_code]]
    if worded[:1] == [m.SYNTAX] and not root.file and not root.rule.traced:
        # With no source file to blame, the text at fault was an argument.
        worded[0] = m.QUOTING
    return [settle(meaning, root.message) for meaning in worded or [root.otherwise]]


def _extension(root: Finding, meaning: m.Meaning, files: tuple[str, ...]) -> str:
    """Only a fault in the code has a triggering file; a test's name is its own identity."""
    if meaning.cause != "code" or root.kind == "test failed":
        return ""
    if root.rule.traced and root.extension not in (".js", ".java"):
        return root.extension
    return extension(root.file or next(iter(files), "")) or root.extension
