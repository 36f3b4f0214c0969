"""bash, zsh, dash, PowerShell and cmd. Each error is reworded as bash would put it."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import EXACT, LABELLED, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

_SHELL = (
    r"(?:(?:\S{0,200}/)?-?(?:ba|z|da|k|a)?sh|\(eval\)|\S{1,200}\.(?:ba|z)?sh"
    r"|(?=\S{0,200}/)\S{1,200}(?=: line \d|: \d{1,6}: ))"
    r"(?:: eval|: -c)?(?::(?P<builtin>[a-z.]{1,10}))?(?:: line \d{1,6}|: ?\d{1,6})?: "
)
_NOT_FOUND = "{subject}: command not found"
_NO_FILE = "No such file or directory"
# zsh puts these before the name, and in lower case.
_REASONS = ("no such file or directory", "permission denied", "not a directory", "is a directory")
_UNCLOSED = ("unexpected EOF while looking", "unmatched ", "Syntax error: Unterminated quoted")
#: PowerShell's commands and aliases, by the program that does their job.
_CMDLETS = {
    **dict.fromkeys(("set-location", "push-location", "sl"), "cd"),
    **dict.fromkeys(("get-content", "gc", "type"), "cat"),
    **dict.fromkeys(("get-childitem", "gci", "dir"), "ls"),
    **dict.fromkeys(("remove-item", "del"), "rm"),
    **dict.fromkeys(("copy-item", "copy"), "cp"),
    **dict.fromkeys(("move-item", "move"), "mv"),
}
_SYNTAX = ("syntax error", "parse error", "bad substitution", "bad pattern", "event not found")


def _as_bash(finding: Finding, lines: Lines) -> Finding | None:
    message, builtin = finding.message, finding.fields["builtin"]
    first, _, rest = message.partition(": ")
    if first.lower() == "warning":
        return None
    if first in _REASONS:
        finding.subject, message = rest, f"{rest}: {first.capitalize()}"
    elif rest.startswith("can't cd to "):
        finding.subject = rest.removeprefix("can't cd to ")
        message = f"cd: {finding.subject}: {_NO_FILE}"
    elif rest.startswith(("parameter not set", "unbound variable")):
        finding.subject, message = first, f"{first}: unbound variable"
    elif message.startswith(_UNCLOSED):
        finding.meaning, message = m.QUOTING, "unclosed quote"
    elif any(words in message.lower() for words in _SYNTAX):
        finding.meaning = m.QUOTING
    elif message.endswith(_NO_FILE):
        finding.subject = message.split(": ")[-2]
    finding.message = f"{builtin}: {message}" if builtin else message
    return finding


def _missing_script(finding: Finding, lines: Lines) -> Finding:
    """dash says "not found" of a path too, where bash and zsh say that there is no such file."""
    if "/" in finding.subject:
        finding.message, finding.meaning = f"{finding.subject}: {_NO_FILE}", m.MISSING_FILE
    return finding


def _missing_path(finding: Finding, lines: Lines) -> Finding:
    """PowerShell names the whole path, however little of it was typed."""
    program = _CMDLETS.get(finding.kind.lower(), finding.kind)
    finding.kind, finding.message = program, f"'{finding.subject}': {_NO_FILE}"
    if program == "cd":
        finding.kind, finding.message = "shell", f"cd: {finding.message}"
    return finding


def _glob(finding: Finding, lines: Lines) -> Finding:
    """A flag or a query string needs quotes; a real glob needs files. Which one is no matter."""
    word = finding.subject
    if word.startswith("-"):
        finding.message += word.partition("=")[0]
    else:
        finding.message += "<URL>" if "=" in word.partition("?")[2] else "<GLOB>"
    return finding


RULES = (
    Rule(
        "shell.command-not-found",
        ("command not found", ": not found\n"),
        rf"(?:{_SHELL}|[\w./-]{{1,200}}:(?: line | )?\d{{1,6}}: |sudo: )"
        r"(?:command not found: (?P<subject>\S+)"
        r"|(?:exec: |eval: )?(?P<subject2>\S{1,200}): (?:command )?not found)$",
        kind="shell",
        says=_NOT_FOUND,
        meaning=m.MISSING_COMMAND,
        proof="always",
        read=_missing_script,
    ),
    Rule(
        "shell.launcher-not-found",
        ("env: ", "\nmake", "\nxargs: ", "failed to run command", "Failed to spawn"),
        r"(?:(?:/usr/bin/)?env: |make(?:\[\d{1,2}\])?: |xargs: |\w{1,9}: failed to run command )"
        r"['‘]?(?P<subject>[\w.+-]{1,80})['’]?: (?:No such file or directory|Command not found)$"
        r"|error: Failed to spawn: `(?P<subject2>[\w.+-]{1,80})`",
        kind="shell",
        says=_NOT_FOUND,
        meaning=m.MISSING_COMMAND,
        # make names a makefile that it can't find in the same words.
        read=lambda found, _: None if found.subject.endswith(("akefile", ".mk")) else found,
    ),
    Rule(
        "shell.windows-not-found",
        ("is not recognized as",),
        r"(?:\S{1,200} ?: )?(?:The term )?'(?P<subject>[^']{1,200})' is not recognized as",
        kind="shell",
        says=_NOT_FOUND,
        meaning=m.MISSING_COMMAND,
        proof="always",
    ),
    Rule(
        "shell.fish-not-found",
        ("\nfish: Unknown command",),
        r"fish: Unknown command:? '?(?P<subject>[^\s']{1,200})",
        kind="shell",
        says=_NOT_FOUND,
        meaning=m.MISSING_COMMAND,
        proof="always",
    ),
    Rule(
        "shell.no-match",
        ("no matches found: ",),
        rf"{_SHELL}no matches found: (?P<subject>.+)",
        # The command never ran, so the rest of its pipeline fails only for want of input.
        rank=EXACT + 1,
        kind="shell",
        says="no matches found: ",
        meaning=m.USAGE,
        proof="always",
        read=_glob,
    ),
    Rule(
        "shell.signal",
        (" Killed", "\nKilled", "Segmentation fault", "segmentation fault", "(core dumped)"),
        rf"(?:{_SHELL} {{0,9}}\d{{0,9}} ?)?"
        r"(?P<message>Killed|[Ss]egmentation fault|Aborted|Bus error|Illegal instruction)"
        r"(?:$|: \d| \(core|  )",
        rank=LABELLED,
        kind="signal",
        otherwise=m.MEMORY,
        weak=True,
    ),
    Rule(
        "shell.error",
        ("sh: ", "\nzsh:", "\n(eval):", ": line "),
        rf"{_SHELL}(?P<message>(?!line \d)\S.*)",
        kind="shell",
        otherwise=m.USAGE,
        read=_as_bash,
    ),
    Rule(
        "shell.powershell-syntax",
        ("is not a valid statement separator",),
        r"The token '(?P<subject>[^']{1,9})'",
        kind="shell",
        meaning=m.QUOTING,
        proof="always",
    ),
    Rule(
        "shell.powershell-path",
        (": Cannot find path '",),
        r"(?P<kind>[\w-]{1,60}) ?: Cannot find path '(?P<subject>.{1,400})' because",
        meaning=m.MISSING_FILE,
        read=_missing_path,
    ),
    Rule(
        "shell.powershell",
        ("Item : ", "Item: ", "Location : ", "Content : ", "Request : ", "Method : ", "Module : "),
        r"(?P<kind>[A-Z][a-z]{1,12}-[A-Z]\w{1,40}) ?: (?P<message>.+)",
        otherwise=m.USAGE,
    ),
)
