"""Turn an output's root finding into a problem: masked, classified and fingerprinted."""

from __future__ import annotations

from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import names
from oncebitten.core.regex import regex
from oncebitten.core.text import shorten
from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.category import EXIT_CODES, settle
from oncebitten.diagnose.error_words import says_little
from oncebitten.diagnose.fingerprint import fingerprint
from oncebitten.diagnose.lines import split
from oncebitten.diagnose.normalise import extension, is_path, is_source_file, normalise
from oncebitten.diagnose.rules.rule import DOUBTFUL, SUMMARY, Finding, Rule
from oncebitten.diagnose.search import findings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

    from oncebitten.diagnose.lines import Lines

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

MAX_SUBJECTS = 6
NAME = "<NAME>"
_CANDIDATE = regex(
    r"option -- '?(?P<letter>\w)'?"
    r"|(?<![\w\\])['\"`‘“](?P<quoted>[^'\"`‘’“”]{1,200})['\"`’”](?!\w)"
    r"|(?P<word>[^\s'\"`‘’“”(),;]{1,400})"
)

MAX_FILES = 10
_TRACE_LINES = 60
_FRAME = regex(
    r"File \"([^\"]{1,300})\", line"
    r"|(?:^|[\s(])(?:file://)?((?:[A-Za-z]:)?[^\s:()'\"]{1,300}\.\w{1,6})(?::\d|:line \d|\(\d)"
)
_LIBRARIES = (
    "site-packages", "node_modules", "/lib/python", "/pkg/mod/", "/src/runtime/", "/src/testing/",
    "/.cargo/", "/rustc/", "/gems/", "/usr/include/", "<internal:",
)  # fmt: skip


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
    worded = [] if root.rule is _SILENT else list(root.worded())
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


# The names that a message is about: its modules, commands, flags, fields and paths.


def lift(message: str, known: str = "") -> tuple[tuple[str, ...], str]:
    """A message's subjects, and the message with a mask in the place of each.

    `known` is a subject that a rule has picked out already.
    """
    subjects = [known] if known else []
    if " " in known or "=" in known:
        message = message.replace(known, NAME)

    def mask(match: Match[str]) -> str:
        if match["letter"]:
            subjects.append(f"-{match['letter']}")
            return f"option -- {NAME}"
        name = match["quoted"] or match["word"].rstrip(".:?")
        is_last = match.end() == len(message) and message[: match.start()].endswith(": ")
        if name.startswith("<") or not any(char.isalpha() for char in name):
            return match[0]
        if match["quoted"] or name == known or is_last or _is_name(name):
            subjects.append(name)
            return match[0].replace(name, NAME)
        return match[0]

    masked = _CANDIDATE.sub(mask, message)
    return tuple(dict.fromkeys(subjects))[:MAX_SUBJECTS], masked


def _is_name(word: str) -> bool:
    """Whether a word is a flag, a path or an identifier rather than English."""
    is_camel = word[0].islower() and not word.islower()
    return word.startswith("-") or is_path(word) or "_" in word or "." in word or is_camel


# The source files that an error is laid at.


def blamed(found: list[Finding], lines: Lines) -> tuple[str, ...]:
    """The files of the root error and of its like, the most to blame first."""
    root = found[0]
    files = [root.file]
    if root.rule.traced or root.test:
        files += _traced(root.index, lines)
    files += [other.file for other in found if other.rule is (root.test or root).rule]
    own = (file for file in files if is_path(file) and not any(part in file for part in _LIBRARIES))
    return tuple(dict.fromkeys(own))[:MAX_FILES]


def _traced(index: int, lines: Lines) -> list[str]:
    """Nearest first: whether a trace stands above its error or below, that is innermost first."""
    near = range(max(0, index - _TRACE_LINES), min(len(lines.bare), index + _TRACE_LINES))
    texts = (lines.bare[i] for i in sorted(near, key=lambda i: abs(i - index)))
    frames = (_FRAME.search(text) for text in texts if "." in text)
    files = (frame[1] or frame[2] for frame in frames if frame)
    return [file for file in files if is_source_file(file)]
